"""The fast paths for stacks of known layers, against one plain module at a time."""

import copy

import numpy as np
import pytest
import torch
from support import generators, random_subspace
from torch import nn

from slicebound.kernels import availability
from slicebound.kernels.stack.outputs import stack_outputs, suits_stack_kernel
from slicebound.models import convnet
from slicebound.models.network import Network
from slicebound.records import Points
from slicebound.training.descent import descend
from slicebound.training.gradients import StackGradient
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task

MEMBERS = 3


def seeds(quick, slow):
    later = (pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, quick + slow))
    return [*range(quick), *later]


def random_convnet(rng):
    shape = tuple(rng.integers(1, [4, 40, 40]).tolist())[rng.integers(2) :]
    channels = rng.integers(1, 20, rng.integers(1, 4)).tolist()
    kernel, pool = int(rng.choice([1, 3, 3, 5, 7, 31])), int(rng.integers(1, 9))
    return convnet.build(shape, int(rng.choice([1, 2, 10])), channels, kernel, pool)


def random_sequential(rng):
    def pair(low, high):
        return tuple(rng.integers(low, high + 1, 2).tolist())

    def count(most):
        return int(rng.integers(1, most + 1))

    def convolution(channels):
        geometry = pair(1, 4), pair(1, 3), pair(0, 3), pair(1, 2)
        return nn.Conv2d(channels, count(12), *geometry, bias=rng.random() < 0.8)

    shape = (count(3), *pair(4, 24))
    layers, x = [], torch.zeros(1, *shape)
    makers = [
        convolution,
        convolution,
        lambda channels: nn.Conv2d(channels, count(9), 3, padding="same", dilation=count(2)),
        lambda _: nn.MaxPool2d(pair(2, 3), pair(1, 3), pair(0, 1)),
        lambda _: nn.AvgPool2d(pair(1, 3), pair(1, 3)),
        lambda _: nn.AdaptiveAvgPool2d(pair(1, 6)),
    ]
    for _ in range(count(4)):
        layer = rng.choice(makers if min(x.shape[2:]) >= 7 else makers[2::3])(x.shape[1])
        layers.append(nn.Sequential(layer, nn.ReLU()) if rng.random() < 0.6 else layer)
        x = layer(x)
    layers.append(nn.Flatten())
    width, has_weights = x.numel(), bool(list(nn.Sequential(*layers).parameters()))
    for _ in range(count(3) - has_weights):
        layers.append(nn.Linear(width, width := count(30), bias=rng.random() < 0.8))
        layers.append(nn.ReLU(inplace=True) if rng.random() < 0.6 else nn.Identity())
    return Network(lambda: copy.deepcopy(nn.Sequential(*layers)), shape)


def problem(model, rng, batch, dtype=torch.float64):
    spreads = [np.full(one.numel(), one[1:].numel() ** -0.5) for one in model.shapes.values()]
    weights = rng.standard_normal((MEMBERS, model.size)) * np.concatenate(spreads)
    x, outputs = rng.standard_normal((MEMBERS, batch, *model.input_shape)), model.stack.outputs
    y = torch.tensor(rng.integers(max(2, outputs), size=(MEMBERS, batch)))
    weights, x = (torch.tensor(one, dtype=dtype) for one in (weights, x))
    return weights, x, y if outputs > 1 else y.to(dtype)


def plain(model, weights, x, y):
    """One member's outputs and gradient, in double precision."""
    module = model.factory().double()
    nn.utils.vector_to_parameters(weights.double(), module.parameters())
    outputs = module(x.double())
    if y.is_floating_point():
        loss = (outputs[:, 0] - y).square().mean() / 2
    else:
        loss = nn.functional.cross_entropy(outputs, y)
    parts = torch.autograd.grad(loss, list(module.parameters()))
    return outputs.detach(), torch.cat([part.flatten() for part in parts])


def assert_both_paths_are_plain(model, weights, x, y, tolerance=1e-11, members=range(MEMBERS)):
    expected = {member: plain(model, weights[member], x[member], y[member]) for member in members}
    for kernels in (True, False):
        with availability.allowed(kernels):
            assert suits_stack_kernel(model.stack, weights) == kernels
            gradient = StackGradient(model.stack)(weights, x, y)
            outputs = stack_outputs(model.stack, weights, x)
        for member, pair in expected.items():
            for ours, theirs in zip((outputs[member], gradient[member]), pair, strict=True):
                np.testing.assert_allclose(
                    ours, theirs, atol=tolerance * theirs.abs().max(), rtol=0
                )


@pytest.mark.usefixtures("registers_by_seed")
@pytest.mark.parametrize("make", [random_convnet, random_sequential])
@pytest.mark.parametrize("seed", seeds(2, 18))
def test_random_shapes(make, seed):
    rng = np.random.default_rng(seed)
    model = make(rng)
    assert_both_paths_are_plain(model, *problem(model, rng, rng.integers(1, 40)))


@pytest.mark.usefixtures("registers_by_seed")
@pytest.mark.parametrize("seed", seeds(1, 3))
def test_single_precision_at_the_default_shape(seed):
    model, rng = convnet.build((28, 28), 10, [8, 16], 3, 4), np.random.default_rng(seed)
    assert_both_paths_are_plain(model, *problem(model, rng, 17, torch.float32), tolerance=1e-5)


def with_max_pooling():
    first = [nn.Conv2d(1, 2, 1), nn.MaxPool2d(3, 2, 1), nn.Conv2d(2, 3, 3, padding=1), nn.ReLU()]
    return Network(lambda: nn.Sequential(*first, nn.Flatten(), nn.Linear(27, 4)), (1, 6, 6))


def test_a_tied_maximum_gives_its_gradient_to_the_first_pixel():
    layers = [nn.Conv2d(1, 1, 2), nn.MaxPool2d(2), nn.Flatten()]
    model, rng = Network(lambda: nn.Sequential(*layers), (1, 5, 5)), np.random.default_rng(0)
    weights, x, y = problem(model, rng, 9)
    # Different patches of zeros and ones then have equal sums.
    assert_both_paths_are_plain(model, torch.ones_like(weights), (x > 0).double(), y)


def test_a_diverged_member_is_seen_and_spoils_no_other():
    model = with_max_pooling()
    weights, x, y = problem(model, np.random.default_rng(0), 11)
    weights[0, 0], x[1, 3, 0, 0, 0] = torch.inf, torch.nan
    assert_both_paths_are_plain(model, weights, x, y, members=[2])
    for kernels in (True, False):
        with availability.allowed(kernels):
            finite = stack_outputs(model.stack, weights, x).isfinite().all(dim=2)
            gradient = StackGradient(model.stack)(weights, x, y)
        assert finite.sum(dim=1).tolist() == [0, 10, 11]
        assert gradient.isfinite().all(dim=1).tolist() == [False, False, True]


@pytest.mark.parametrize("kernels", [True, False])
def test_a_run_does_not_depend_on_its_shard(kernels):
    """Shards start at multiples of 500, so a run always has the same place in a chunk of 100."""
    model, rng = convnet.build((6, 6), 3, [2, 3], 3, 2), np.random.default_rng(0)
    samples = Points.of(rng.standard_normal((160, 11, 6, 6)), rng.integers(3, size=(160, 11)))

    def trained(runs):
        task = Task(model, random_subspace(model.size, 9), samples[runs], generators(160)[runs])
        with availability.allowed(kernels):
            return descend(task, Recipe(2, 8, 0.1)).coordinates

    parts = [trained(slice(51)), trained(slice(100, 160))]
    assert np.array_equal(np.delete(trained(slice(160)), range(51, 100), 0), np.vstack(parts))


def test_a_kernels_scores_depend_on_no_other_member_or_point():
    model, rng = convnet.build((6, 6), 3, [2, 3], 3, 2), np.random.default_rng(0)
    table = Points.of(rng.standard_normal((50, 6, 6)), np.zeros(50, int))
    weights, rows = rng.standard_normal((7, model.size)), rng.integers(50, size=(2, 13))
    whole = model.logits(weights, table)[:, 3:5]
    expected = np.take_along_axis(whole, rows[None], axis=2)
    assert np.array_equal(model.logits(weights[3:5], table[rows]), expected)


@pytest.mark.parametrize(
    ("side", "channels", "suits"),
    [(28, [256], True), (28, [257], False), (28, [1] * 32, False), (512, [8], False)],
)
def test_large_convnets_are_left_to_torch(side, channels, suits):
    stack = convnet.build((side, side), 2, channels, 1, 1).stack
    assert suits_stack_kernel(stack, torch.empty(0)) == suits


@pytest.mark.parametrize("pooling", [nn.AvgPool2d, nn.MaxPool2d])
@pytest.mark.parametrize(("window", "suits"), [(3, True), (31, False)])
def test_widely_overlapping_windows_are_left_to_torch(pooling, window, suits):
    layers = [nn.Conv2d(1, 2, 1), pooling(window, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    stack = Network(lambda: nn.Sequential(*layers), (1, 128, 128)).stack
    assert suits_stack_kernel(stack, torch.empty(0)) == suits
