"""The posterior learner against a plain one: one module, autograd, and an explicit precision."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import generators, iris_table, random_subspace
from torch import nn

from slicebound.models import convnet, mlp
from slicebound.models.network import Network
from slicebound.models.posterior import Posterior
from slicebound.records import Points
from slicebound.seeding import Streams
from slicebound.training.gradients import choose_gradient, general_gradient
from slicebound.training.learners.posterior import descent as posterior_descent
from slicebound.training.learners.posterior import state as posterior_state
from slicebound.training.learners.posterior.descent import PosteriorLoop, learn_posterior
from slicebound.training.learners.posterior.learner import REFRESH_STEPS, PosteriorTerms
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task

MODEL = mlp.build((4,), 3, [7, 5])
RECIPE = Recipe(epochs=8, batch_size=8, learning_rate=0.6, schedule="cosine")
FULL, DIAGONAL = PosteriorTerms("full", 1.5, 0.7), PosteriorTerms("diagonal", 1.5, 0.7)
SHARED = Streams(0, 6, 21, 0)


def task(runs=3, model=MODEL, samples=None, d=6, **changes):
    samples = samples or iris_table().draw(generators(runs, seed=1), 21)
    offset = model.initial_weights(np.random.default_rng(0)).astype(float)
    subspace = random_subspace(model.size, d, offset=offset)
    return replace(Task(model, subspace, samples, generators(runs), shared=SHARED), **changes)


def learned(task, terms=FULL, recipe=RECIPE, **options):
    return Posterior.stored_in(learn_posterior(task, recipe, terms, **options).extras)


def plain(task, terms, run):
    d, s, rows, rng = (
        task.subspace.d,
        terms.prior_scale,
        task.samples.rows[run],
        SHARED.one("posterior"),
    )
    steps = RECIPE.epochs * math.ceil(len(rows) / RECIPE.batch_size)
    mean = s * rng.standard_normal(d) * posterior_descent.START_SCALE
    noise = rng.standard_normal((steps, d), np.float32)
    precision = np.eye(d) / (posterior_state.START_SPREAD * s) ** 2
    theta, module = task.subspace.projection.expand(np.eye(d)), task.model.factory().double()

    def slope(point, batch):
        weights = torch.tensor(task.subspace.offset + point @ theta)
        nn.utils.vector_to_parameters(weights, module.parameters())
        x, y = (torch.tensor(v[batch]) for v in (task.samples.pool_x, task.samples.pool_y))
        loss = nn.functional.cross_entropy(module(x), y)
        parts = torch.autograd.grad(loss, list(module.parameters()))
        return theta @ torch.cat([part.flatten() for part in parts]).numpy()

    def shortened(vector, longest):
        return vector * min(1, longest / math.sqrt(vector @ np.linalg.solve(precision, vector)))

    orders = [task.generators[run].permutation(rows) for _ in range(RECIPE.epochs)]
    batches = [order[at : at + 8] for order in orders for at in range(0, len(rows), 8)]
    squares = 0
    for step, batch in enumerate(batches):
        cosine = (1 + math.cos(math.pi * step / steps)) / 2
        weight = len(rows) / terms.kl_weight
        weight *= posterior_state.FIRST_WEIGHT ** max(0, 1 - 2 * step / steps)
        shift = np.linalg.cholesky(np.linalg.inv(precision)) @ noise[step]
        above, below = (weight * slope(mean + sign * shift, batch) for sign in (1, -1))
        total = shortened((above + below) / 2 + mean / s**2, posterior_state.LONGEST_GRADIENT)
        mean = mean - RECIPE.learning_rate * cosine * np.linalg.solve(precision, total)
        y = shortened((above - below) / 2, math.sqrt(posterior_state.LARGEST_CURVATURE * d))
        squares += np.outer(y, y) if terms.covariance == "full" else np.diag(y**2)
        if (step + 1) % REFRESH_STEPS == 0:
            share = cosine * min(
                posterior_state.MOST_FORGETTING, posterior_state.FORGETTING / steps**0.5
            )
            precision += share * (np.eye(d) / s**2 + squares / REFRESH_STEPS - precision)
            squares = 0
    return mean, np.linalg.cholesky(np.linalg.inv(precision))


def assert_matches_plain(make_task, terms, **options):
    fast = learned(make_task(), terms, dtype=torch.float64, **options)
    for run in range(len(fast)):
        mean, factor = plain(make_task(), terms, run)
        np.testing.assert_allclose(fast.mean[run], mean, atol=1e-8)
        expected = np.diag(factor) if fast.is_diagonal else factor
        np.testing.assert_allclose(fast.factor[run], expected, atol=1e-8)


@pytest.mark.parametrize("gradient", [choose_gradient, general_gradient])
@pytest.mark.parametrize("terms", [FULL, DIAGONAL])
def test_ensemble_equals_one_at_a_time(terms, gradient):
    assert_matches_plain(task, terms, gradient=gradient)


@pytest.mark.parametrize("one_at_a_time", [False, True])
def test_any_network(one_at_a_time):
    model, rng = convnet.build((1, 6, 6), 3, [2, 3], 3, 2), np.random.default_rng(0)
    model.one_at_a_time = one_at_a_time
    samples = Points.of(rng.standard_normal((2, 9, 1, 6, 6)), rng.integers(3, size=(2, 9)))
    assert_matches_plain(lambda: task(2, model, samples), FULL)


def test_on_a_quadratic_loss_it_finds_the_bayesian_posterior():
    # Least squares with unit noise. The first input is 0, so its weight must stay at the prior.
    rng, n = np.random.default_rng(0), 200
    x = rng.standard_normal((n, 4)) @ np.triu(np.ones((4, 4))) * [0, 1, 1, 1]
    y = x @ [0, 1, -1, 0.5] + rng.standard_normal(n)
    model = Network(lambda: nn.Linear(4, 1, bias=False), (4,))
    given = task(1, model, Points.of(x[None], y[None]), d=4)
    found = learned(given, PosteriorTerms("full", 2.0), replace(RECIPE, epochs=1000, batch_size=n))
    design = given.subspace.projection.reduce(x)
    precision = design.T @ design + np.eye(4) / 4
    error = found.mean[0] - np.linalg.solve(precision, design.T @ (y - x @ given.subspace.offset))
    assert error @ precision @ error < 1e-3
    # The last few hundred draws decide the covariance, so its eigenvalues err by about a tenth.
    ratios = np.linalg.eigvals(precision @ found.covariance()[0]).real
    np.testing.assert_allclose(ratios, 1, atol=0.35)


def test_a_run_depends_neither_on_the_other_runs_nor_on_its_shard():
    short = replace(RECIPE, epochs=2)
    many, whole = learn_posterior(task(160), short, FULL), task(160)
    for part in (slice(0, 51), slice(100, 160)):
        shard = replace(whole, samples=whole.samples[part], generators=whole.generators[part])
        few = learn_posterior(shard, short, FULL)
        assert np.array_equal(few.coordinates, many.coordinates[part])
        assert np.array_equal(few.extras["factor"], many.extras["factor"][part])


def test_only_the_sample_and_the_draw_are_a_run_s_own():
    same = iris_table().table[np.tile(np.arange(0, 150, 7), (200, 1))]
    recipe = replace(RECIPE, batch_size=64, epochs=10)
    trained = learn_posterior(task(200, samples=same), recipe, FULL)
    found = Posterior.stored_in(trained.extras)
    assert np.ptp(found.mean, axis=0).max() < 1e-4
    assert np.ptp(found.factor, axis=0).max() < 1e-4
    white = np.linalg.solve(found.factor, (trained.coordinates - found.mean)[..., None])[..., 0]
    np.testing.assert_allclose(white, found.noise, atol=1e-4)
    np.testing.assert_allclose(white.T @ white / 200, np.eye(6), atol=0.4)
    # No setting of the training, and no sample, changes ε.
    assert np.array_equal(learned(task(3), DIAGONAL).noise, found.noise[:3])


@pytest.mark.parametrize("terms", [FULL, DIAGONAL])
def test_one_diverging_member_leaves_the_others_alone(terms):
    clean = iris_table().draw(generators(3, seed=1), 21)
    x = clean.x
    x[1] *= 1e38
    poisoned = learn_posterior(task(samples=Points.of(x, clean.y)), RECIPE, terms).coordinates
    assert np.isfinite(poisoned).all(axis=1).tolist() == [True, False, True]
    assert np.array_equal(poisoned[::2], learn_posterior(task(), RECIPE, terms).coordinates[::2])


@pytest.mark.parametrize("gradient", [choose_gradient, general_gradient])
@pytest.mark.parametrize("terms", [FULL, DIAGONAL])
def test_the_loop_stays_on_its_device(terms, gradient):
    # A meta tensor has no values, so reading one back, or mixing in a CPU tensor, fails.
    recipe = replace(RECIPE, epochs=2)
    loop = PosteriorLoop(task(device="meta"), recipe, torch.float32, gradient, terms, 1.0)
    state = loop.run(range(3), 3)
    assert state.coordinates.device.type == state.extras["factor"].device.type == "meta"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("terms", [FULL, DIAGONAL])
def test_cuda_agrees_with_the_cpu(terms):
    cpu, cuda = (learned(task(device=name), terms, dtype=torch.float64) for name in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda.draw(), cpu.draw(), atol=1e-6)
