"""The batched trainer against one torch module at a time, with torch's own optimizers."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import generators, iris_table, random_subspace
from torch import nn

from slicebound.models import convnet, mlp
from slicebound.models.network import Network
from slicebound.projections import kronecker
from slicebound.projections.subspace import Subspace
from slicebound.records import Points
from slicebound.training.descent import Loop, Recipe, descend
from slicebound.training.gradients import MlpGradient, choose_gradient, general_gradient
from slicebound.training.quantizer import RANGES
from slicebound.training.task import Task

MODEL = mlp.build((4,), 3, [7, 7, 5])
BASE = Recipe(epochs=6, batch_size=8, learning_rate=0.05)
CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def task(runs=3, model=MODEL, subspace=None, samples=None, device="cpu"):
    samples = samples or iris_table().draw(generators(runs, seed=1), 21)
    subspace = subspace or random_subspace(model.size, 6)
    return Task(model, subspace, samples, generators(runs), device)


def plain(task, recipe, run):
    rng, model = task.generators[run], task.model
    theta = torch.tensor(task.subspace.projection.expand(np.eye(task.subspace.d)).T)
    if task.subspace.offset is None:
        offset, start = 0, torch.tensor(model.initial_weights(rng)).double() @ theta
    else:
        offset, start = torch.tensor(task.subspace.offset), torch.zeros(theta.shape[1]).double()
    a, r = nn.Parameter(start), nn.Parameter(torch.zeros(model.size).double())
    groups = [
        {"params": [a], "lr": recipe.learning_rate, "weight_decay": recipe.weight_decay},
        {"params": [r], "lr": recipe.residual_learning_rate},
    ]
    if recipe.optimizer == "adam":
        optimizer = torch.optim.Adam(groups, foreach=False)
    else:
        optimizer = torch.optim.SGD(groups, momentum=recipe.momentum)
    rows = task.samples.rows[run]
    steps = recipe.epochs * math.ceil(len(rows) / recipe.batch_size)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    module, grid = model.factory().double(), recipe.quantizer
    reach = grid and grid["range"]
    free_epochs = grid and max(
        recipe.epochs - grid["epochs"], recipe.epochs / 3 * (reach == "auto")
    )

    def nearest(values, reach):
        centers = torch.linspace(-1, 1, 2 * grid["levels"] + 1).double()[1::2] * reach
        return centers[(values[:, None] - centers).abs().argmin(dim=1)]

    def settled(reach):
        if reach != "auto":
            return reach
        return min(RANGES, key=lambda one: (nearest(a, one) - a).norm())

    for epoch in range(recipe.epochs):
        for batch in torch.tensor(rng.permutation(rows)).split(recipe.batch_size):
            used = a
            if grid and epoch >= free_epochs:
                reach = settled(reach)
                a.data.clamp_(-reach, reach)
                used = a + (nearest(a, reach) - a).detach()
            weights, loss = offset + theta @ used, 0
            if recipe.penalty is not None:
                across = r - theta @ (theta.T @ r)
                weights, loss = weights + across, recipe.penalty * across.square().sum()
            pieces = weights.split([p.numel() for p in module.parameters()])
            named = {
                k: v.view_as(p) for (k, p), v in zip(module.named_parameters(), pieces, strict=True)
            }
            x, y = (
                torch.tensor(v[batch.numpy()]) for v in (task.samples.pool_x, task.samples.pool_y)
            )
            loss = loss + nn.functional.cross_entropy(
                torch.func.functional_call(module, named, x), y
            )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            r.data -= theta @ (theta.T @ r.data)
            if recipe.schedule == "cosine":
                cosine.step()
    return (nearest(a, settled(reach)) if grid else a).detach().numpy(), r.detach().numpy()


def assert_matches_plain(make_task, recipe, **options):
    trained = descend(make_task(), recipe, torch.float64, **options)
    for run, coordinates in enumerate(trained.coordinates):
        expected, residual = plain(make_task(), recipe, run)
        np.testing.assert_allclose(coordinates, expected, atol=1e-7)
        if recipe.penalty is not None:
            assert np.abs(residual).max() > 1e-3
            np.testing.assert_allclose(trained.residual[run], residual, atol=1e-7)


def by_products(model, like):
    return MlpGradient(model.widths).by_products


@pytest.mark.parametrize("gradient", [choose_gradient, by_products, general_gradient])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"optimizer": "sgd", "momentum": 0.8, "weight_decay": 0.1, "schedule": "cosine"},
        {"weight_decay": 0.1, "batch_size": 64},
        {"penalty": 3.0, "residual_learning_rate": 0.003},
        {"quantizer": {"levels": 8, "range": 0.5, "epochs": 3}},
    ],
)
def test_ensemble_equals_one_at_a_time(changes, gradient):
    assert_matches_plain(task, replace(BASE, **changes), gradient=gradient)


@pytest.mark.parametrize("epochs", [3, BASE.epochs])
def test_each_run_trains_through_a_grid_fitted_to_itself(epochs):
    quantizer = {"levels": 8, "range": "auto", "epochs": epochs}
    assert_matches_plain(task, replace(BASE, quantizer=quantizer))


def test_a_single_step_still_ends_on_a_fitted_grid():
    quantizer = {"levels": 2, "range": "auto", "epochs": 1}
    recipe = replace(BASE, epochs=1, batch_size=64, quantizer=quantizer)
    assert_matches_plain(task, recipe)


def test_offset_kronecker_and_full_subspaces():
    rng, size = np.random.default_rng(0), MODEL.size
    offset = MODEL.initial_weights(rng).astype(float)
    for subspace in (
        Subspace("kronecker", kronecker.sample(rng, size, 9), size, 9, offset),
        Subspace("identity", {}, size, size),
    ):
        assert_matches_plain(lambda chosen=subspace: task(2, subspace=chosen), BASE)


@pytest.mark.parametrize(
    "model", [convnet.build((1, 6, 6), 3, [2, 3], 3, 2), mlp.build((1, 6, 6), 3, [])]
)
def test_image_models(model):
    rng = np.random.default_rng(0)
    samples = Points.of(rng.standard_normal((2, 9, 1, 6, 6)), rng.integers(3, size=(2, 9)))
    assert_matches_plain(lambda: task(2, model, samples=samples), replace(BASE, epochs=2))


def test_a_run_does_not_depend_on_how_many_others_there_are():
    few, many = (descend(task(runs), BASE).coordinates for runs in (51, 130))
    assert np.array_equal(few, many[:51])
    assert len(np.unique(many, axis=0)) == 130


@pytest.mark.parametrize(("runs", "chunk"), [(1, 1), (3, 5), (32, 50), (500, 100)])
def test_a_small_ensemble_is_not_padded_to_a_full_chunk(runs, chunk):
    assert Loop(task(runs), BASE, torch.float32, choose_gradient).chunk_size() == chunk


def test_dropout_is_active_seeded_and_different_for_each_member():
    def train(rate):
        model = Network(lambda: nn.Sequential(nn.Dropout(rate), nn.Linear(4, 3)), (4,))
        same = iris_table().table[np.zeros((2, 1), int)]
        subspace = random_subspace(model.size, 4, offset=np.zeros(model.size))
        return descend(task(2, model, subspace, same), BASE).coordinates

    assert np.array_equal(train(0.5), train(0.5))
    assert np.allclose(*train(0.0), atol=1e-6)
    assert not np.allclose(*train(0.5), atol=1e-3)


def test_one_diverging_member_leaves_the_others_alone():
    clean = iris_table().draw(generators(3, seed=1), 21)
    x = clean.x
    x[1] *= 1e38
    poisoned = descend(task(samples=Points.of(x, clean.y)), BASE).coordinates
    assert np.isfinite(poisoned).all(axis=1).tolist() == [True, False, True]
    assert np.array_equal(poisoned[[0, 2]], descend(task(), BASE).coordinates[[0, 2]])


@pytest.mark.parametrize("gradient", [choose_gradient, general_gradient])
@pytest.mark.parametrize(
    "changes",
    [
        {"penalty": 1.0},
        {"optimizer": "sgd", "quantizer": {"levels": 4, "range": 1, "epochs": 1}},
        {"quantizer": {"levels": 4, "range": "auto", "epochs": 1}},
    ],
)
def test_the_loop_stays_on_its_device(changes, gradient):
    # A meta tensor has no values, so reading one back, or mixing in a CPU tensor, fails.
    recipe = replace(BASE, epochs=1, **changes)
    state = Loop(task(device="meta"), recipe, torch.float32, gradient).run(range(3), 3)
    assert state.coordinates.device.type == "meta"


@CUDA
@pytest.mark.parametrize("gradient", [choose_gradient, general_gradient])
def test_cuda_agrees_with_the_cpu(gradient):
    cpu = descend(task(), BASE, torch.float64, general_gradient)
    cuda = descend(task(device="cuda"), BASE, torch.float64, gradient)
    np.testing.assert_allclose(cuda.coordinates, cpu.coordinates, atol=1e-6)
