"""The kernels for a dense Θ against NumPy, and in the training loop."""

import numpy as np
import pytest
import torch
from support import generators, iris_table, random_subspace

from slicebound.kernels import availability
from slicebound.kernels.theta import ArrangedTheta
from slicebound.models import mlp
from slicebound.seeding import Streams
from slicebound.training.descent import Loop, descend
from slicebound.training.gradients import choose_gradient
from slicebound.training.learners.posterior.descent import learn_posterior
from slicebound.training.learners.posterior.learner import PosteriorTerms
from slicebound.training.parameters import KernelSubspace
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task

MODEL = mlp.build((4,), 3, [48, 40])


@pytest.mark.usefixtures("registers_by_seed")
@pytest.mark.parametrize("seed", range(8))
def test_products_of_whole_numbers_are_exact(seed):
    rng, dtype = np.random.default_rng(seed), [np.float32, np.float64][seed // 4]
    members, size, d = rng.integers(1, [30, 3000, 257]) if seed else (1, 192, 1)
    shapes = (size, d), (members, d), (members, size), size
    theta, coordinates, weights, offset = (rng.integers(-9, 10, s).astype(dtype) for s in shapes)
    arranged = ArrangedTheta(theta)
    assert np.array_equal(arranged.expand(coordinates), coordinates @ theta.T)
    assert np.array_equal(arranged.expand(coordinates, offset), coordinates @ theta.T + offset)
    assert np.array_equal(arranged.reduce(weights), weights @ theta)


def task(runs, offset=False):
    start = MODEL.initial_weights(np.random.default_rng(0)) if offset else None
    samples = iris_table().draw(generators(runs, seed=1), 16)
    subspace = random_subspace(MODEL.size, 6, offset=start)
    return Task(MODEL, subspace, samples, generators(runs), shared=Streams(0, 6, 16, 0))


@pytest.mark.parametrize(
    "learn",
    [
        lambda: descend(task(7), Recipe(3, 8, 0.05, penalty=1.0), torch.float64),
        lambda: learn_posterior(task(7, True), Recipe(6, 8, 0.5), PosteriorTerms(), torch.float64),
    ],
    ids=["near the subspace", "posterior"],
)
def test_a_padded_chunk_trains_as_without_kernels(learn):
    loop = Loop(task(7), Recipe(1, 8, 0.1), torch.float64, choose_gradient)
    assert loop.chunk_size() == 10
    assert isinstance(loop.subspace, KernelSubspace)
    compiled = learn().coordinates
    with availability.allowed(False):
        np.testing.assert_allclose(compiled, learn().coordinates, atol=1e-8)


def test_a_run_does_not_depend_on_how_many_others_there_are():
    few, many = (descend(task(runs), Recipe(3, 8, 0.05)).coordinates for runs in (51, 130))
    assert np.array_equal(few, many[:51])
