"""The compiled gradients against autograd, at the paper's shapes and at awkward ones."""

import numpy as np
import pytest
import torch
from support import generators, in_new_interpreter

from slicebound.information.mine.critics import Critics
from slicebound.models import mlp
from slicebound.training.gradients import MlpGradient, general_gradient

TOLERANCE = {torch.float32: 1e-5, torch.float64: 1e-12}


def normal(dtype, *shape):
    return torch.tensor(np.random.default_rng(shape).standard_normal(shape), dtype=dtype)


def network(widths, batch, dtype):
    model = mlp.build(widths[:1], widths[-1], widths[1:-1])
    weights = np.stack([model.initial_weights(rng) for rng in generators(4)])
    # Inputs far from 0, like Iris's, leave many units off for the whole batch.
    x = normal(dtype, 4, batch, widths[0]) + 3
    y = torch.tensor(np.random.default_rng(0).integers(widths[-1], size=(4, batch)))
    return model, torch.tensor(weights, dtype=dtype), x, y


@pytest.mark.usefixtures("each_register_width")
@pytest.mark.parametrize(
    ("widths", "batch", "dtype"),
    [
        ((4, 100, 100, 3), 36, torch.float32),
        ((19, 33, 21, 18), 67, torch.float64),
        ((1, 1, 2), 1, torch.float32),
    ],
)
def test_a_networks_gradient(widths, batch, dtype):
    model, weights, x, y = network(widths, batch, dtype)
    # One member with every unit off, between two whose scratch values must not leak.
    weights[1] = -weights[1].abs()
    gradient = MlpGradient(model.widths)
    gradient.by_kernel(-weights, x, y)
    expected = general_gradient(model, x.double())(weights.double(), x.double(), y)
    np.testing.assert_allclose(gradient.by_kernel(weights, x, y), expected, atol=TOLERANCE[dtype])


def test_huge_logits_are_fine_and_a_diverged_member_spoils_only_itself():
    model, weights, x, y = network((4, 100, 100, 3), 36, torch.float32)
    weights[0] *= 100
    weights[1, 7] = torch.nan
    actual = MlpGradient(model.widths).by_kernel(weights, x, y)
    assert actual.isfinite().all(dim=1).tolist() == [True, False, True, True]
    for ours, expected in zip(actual, general_gradient(model, x)(weights, x, y), strict=True):
        if expected.isfinite().all():
            assert (ours - expected).abs().max() < 1e-5 * expected.abs().max()


@pytest.mark.usefixtures("each_register_width")
@pytest.mark.parametrize(
    ("d", "q", "hidden", "batch", "scale", "dtype"),
    [
        (10, 8, 100, 52, 1, torch.float32),
        (21, 1, 37, 19, 1e4, torch.float64),
        (1, 2, 1, 1, 1, torch.float32),
    ],
)
def test_a_critics_gradient(d, q, hidden, batch, scale, dtype):
    x, y = scale * normal(dtype, 3, batch, d), normal(dtype, 3, 2 * batch, q)
    critics = Critics(generators(3), d, q, hidden, x)
    critics.gradient_by_kernel(x, y, None)

    parameters = critics.parameters.double().requires_grad_()
    inputs = torch.cat([x.repeat(1, 2, 1), y], dim=2).double()
    scores = ((inputs @ parameters[:, :-1]).relu() * parameters[:, -1:]).sum(dim=2)
    (scores[:, batch:].logsumexp(dim=1) - scores[:, :batch].mean(dim=1)).sum().backward()
    np.testing.assert_allclose(critics.gradient, parameters.grad, atol=TOLERANCE[dtype] * scale**2)


def test_a_constant_added_to_a_critics_scores_has_no_gradient():
    x, y = normal(torch.float32, 3, 19, 2), torch.ones(3, 38, 1)
    critics = Critics(generators(3), 2, 1, 5, x)
    critics.on_x[:, :, 0], critics.on_y[:, :, 0], critics.output[:, :, 0] = 0, 1e5, 1
    critics.gradient_by_kernel(x, y, None)
    assert critics.y_slot[:, :, 0].abs().max() < 1e-5


@pytest.mark.parametrize(
    ("widths", "batch", "dtype", "path"),
    [
        ((4, 256, 3), 256, torch.float32, "by_kernel"),
        ((4, 257, 3), 8, torch.float32, "by_products"),
        ((4, 8, 3), 257, torch.float32, "by_products"),
        ((4,) * 10, 8, torch.float32, "by_products"),
        ((4, 8, 3), 8, torch.float16, "by_products"),
    ],
)
def test_only_small_networks_go_to_the_kernel(widths, batch, dtype, path, monkeypatch):
    for name in ("by_kernel", "by_products"):
        monkeypatch.setattr(MlpGradient, name, lambda *_, name=name: name)
    model, *arguments = network(widths, batch, dtype)
    assert MlpGradient(model.widths)(*arguments) == path


def test_the_compiler_is_not_loaded_until_a_kernel_is_needed():
    code = (
        "import sys, slicebound.training.descent, slicebound.information.mine; print(*sys.modules)"
    )
    loaded = in_new_interpreter(code).split()
    assert "torch" in loaded
    assert "llvmlite" not in loaded
