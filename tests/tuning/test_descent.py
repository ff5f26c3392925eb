"""The learner of a pretrained model, against plain torch."""

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import expit
from support import generators, random_subspace

from slicebound.records import Points
from slicebound.training.quantizer import Grid
from slicebound.training.task import Task
from slicebound.tuning import descent, learner, network, newton
from slicebound.tuning.fixing import Fixing

TEXTS = ["red cat", "a dog was blue", "cat", "it was green green", "dog dog"]


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_steps_are_those_of_torch(optimizer, bases):
    model = network.build((), 2, str(bases["bert"]), "{text} {mask}", None, False, ["bad", "good"])
    x, y = model.tokenizer(TEXTS), np.array([0, 1, 0, 1, 1])
    subspace = random_subspace(model.size, 6)
    settings = {"epochs": 4, "batch_size": 5, "learning_rate": 0.1, "weight_decay": 0.01}
    task = Task(model, subspace, Points.of(x, y)[None], generators(1))
    found = learner.build(None, optimizer=optimizer, **settings).train(task).coordinates[0]

    own, theta = torch.zeros(6, dtype=torch.float64, requires_grad=True), subspace.factors["theta"]
    plain = torch.optim.Adam([own], 0.1, weight_decay=0.01)
    if optimizer == "sgd":
        plain = torch.optim.SGD([own], 0.1, momentum=0.9, weight_decay=0.01)
    for _ in range(4):
        plain.zero_grad()
        logits = torch.cat([model.run(torch.tensor(theta) @ own, row[None]) for row in x])
        torch.nn.functional.cross_entropy(logits, torch.tensor(y)).backward()
        plain.step()
    np.testing.assert_allclose(found, own.detach(), rtol=1e-3)


def test_an_epoch_has_each_row_once_in_batches_of_like_length():
    counts = np.random.default_rng(0).integers(1, 50, 1000)
    x = np.where(np.arange(50) < counts[:, None], 7, -1)
    batches = descent._batches(Points.of(x, counts), 16, np.random.default_rng(1))
    epoch = [next(batches) for _ in range(63)]
    assert sorted(np.concatenate([one.rows for one in epoch])) == [*range(1000)]
    assert sum(one.y.max() * len(one.y) for one in epoch) < 1.1 * counts.sum()


@pytest.mark.parametrize("steps", [1, 2, 7, 50])
@pytest.mark.parametrize("grid", [Grid(5, "auto"), Grid(3, 2.0)])
def test_fixing_ends_on_the_grid_with_the_largest_coordinates(steps, grid):
    start = np.random.default_rng(steps).standard_normal(40)
    coordinates, free, reach = start.copy(), np.ones(40, bool), np.zeros(1)
    for step in range(1, steps + 1):
        Fixing(grid, 6, 2 / 3).apply(coordinates, free, reach, step / steps)
    assert not free.any()
    assert np.array_equal(grid.rounded(coordinates), coordinates)
    assert {*np.flatnonzero(coordinates)} == {*np.argsort(-np.abs(start))[:6]}


def test_newton_finds_the_least_of_a_logistic_loss():
    rng = np.random.default_rng(0)
    slopes = rng.standard_normal((50, 4)) + 0.5
    coordinates, free, quadratic = (
        np.zeros(4),
        np.array([True, True, False, True]),
        np.zeros((5, 4)),
    )
    coordinates[2] = 0.3
    for number in range(300):
        odds = slopes @ coordinates
        found = np.logaddexp(0, -odds), -expit(-odds)[:, None] * slopes
        newton.step(coordinates, free, quadratic, *found, number, ridge=1e-6)
    best = minimize(
        lambda own: np.logaddexp(0, -slopes @ np.insert(own, 2, 0.3)).sum(), np.zeros(3)
    )
    np.testing.assert_allclose(coordinates, np.insert(best.x, 2, 0.3), atol=1e-3)


def test_the_others_make_up_for_a_coordinate_that_is_set_to_0():
    """Against trying each coordinate, and solving for the others afresh."""
    rng = np.random.default_rng(1)
    design, start = rng.standard_normal((7, 6)), rng.standard_normal(6)
    kept = [*range(6)]
    while len(kept) > 3:
        options = [[one for one in kept if one != left_out] for left_out in kept]
        kept = min(options, key=lambda own: np.linalg.lstsq(design[:, own], design @ start)[1][0])
    coordinates, free, inverse = start.copy(), np.ones(6, bool), np.linalg.inv(design.T @ design)
    Fixing(Grid(5, "auto"), 3, 2 / 3).apply(coordinates, free, np.zeros(1), 2 / 3, inverse)
    assert np.flatnonzero(coordinates).tolist() == kept
    np.testing.assert_allclose(
        coordinates[kept], np.linalg.lstsq(design[:, kept], design @ start)[0]
    )
