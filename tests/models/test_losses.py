"""Batched losses against each member's own torch module."""

import numpy as np
import pytest
import torch
from support import generators, iris_table

from slicebound.data.synthetic import gaussian_mean, linear_regression, two_gaussians
from slicebound.losses.ramp import Ramp
from slicebound.losses.squared import Squared
from slicebound.losses.zero_one import ZeroOne
from slicebound.models import linear, logistic, mean, mlp, network


def test_the_papers_network_has_10903_parameters():
    assert mlp.build((4,), 3, [100, 100]).size == 10903


@pytest.mark.parametrize("working_set", [network.WORKING_SET, 200])
def test_network_losses(monkeypatch, working_set):
    monkeypatch.setattr(network, "WORKING_SET", working_set)
    model, points = mlp.build((4,), 3, [6]), iris_table().draw(generators(5), 11)
    weights = np.random.default_rng(0).standard_normal((5, model.size)) / 2
    for run in range(5):
        logits = model.module(weights[run])(torch.tensor(points.x[run]).float()).detach()
        y = torch.tensor(points.y[run])
        entropy = torch.nn.functional.cross_entropy(logits, y, reduction="none")
        lead = [
            row[k] - max(np.delete(row, k))
            for row, k in zip(logits.numpy(), y.numpy(), strict=True)
        ]
        for given in (points, points[run]):
            np.testing.assert_allclose(
                model.training_losses(weights, given)[run], entropy, atol=1e-5
            )
            assert (
                ZeroOne().values(model, weights, given)[run].tolist()
                == (logits.argmax(1) != y).tolist()
            )
            ramp = np.clip(1 - np.array(lead) / 4, 0, 1)
            np.testing.assert_allclose(Ramp(4).values(model, weights, given)[run], ramp, atol=1e-5)


def test_a_diverged_network_is_wrong_everywhere():
    model, points = mlp.build((4,), 3, [6]), iris_table().table
    weights = np.full((1, model.size), np.nan)
    assert [loss.values(model, weights, points).min() for loss in (ZeroOne(), Ramp())] == [1, 1]


def test_mlp_initialization_has_the_range_of_torchs():
    model = mlp.build((4,), 3, [100])
    ours = np.stack([model.initial_weights(rng) for rng in generators(400)])
    torchs = np.stack([network.Network.initial_weights(model, rng) for rng in generators(400)])
    # The largest of 400 uniform draws is within 5% of its limit but for a chance of 1e-9.
    np.testing.assert_allclose(np.abs(ours).max(axis=0), np.abs(torchs).max(axis=0), rtol=0.06)


def test_layer_norms():
    model = mlp.build((4,), 3, [6])
    weights = np.random.default_rng(0).standard_normal((1, model.size))
    layers = [layer for layer in model.module(weights[0]) if isinstance(layer, torch.nn.Linear)]
    spectral, bias = model.layer_norms(weights)
    assert spectral[0] == pytest.approx([torch.linalg.svdvals(k.weight)[0].item() for k in layers])
    assert bias[0] == pytest.approx([k.bias.norm().item() for k in layers])


@pytest.mark.parametrize(
    ("source", "model"),
    [
        (gaussian_mean.build(0, 50, 3, [1, 2, 0.5]), mean.Mean(3)),
        (linear_regression.build(0, 50, 3, 0.7), linear.Linear(3)),
        (two_gaussians.build(0, 50, 3, 0.8, 1.5), logistic.Logistic(3, 1e-3)),
    ],
)
def test_closed_form_risks_match_simulation_and_the_module(source, model):
    weights = np.random.default_rng(0).standard_normal((3, model.size))
    points = source.draw(generators(800), 50).flatten()
    losses = (ZeroOne() if source.classes else Squared()).values(model, weights, points)
    error = losses.std(axis=1) / np.sqrt(losses.shape[1])
    assert (np.abs(losses.mean(axis=1) - source.linear_risk(weights)) < 4.5 * error).all()

    out = model.module(weights[0])(torch.tensor(points.x)).detach().numpy()
    if source.classes:
        expected = (out[:, 0] > 0) != points.y
        smooth = np.logaddexp(0, out[:, 0]) - points.y * out[:, 0]
        np.testing.assert_allclose(model.training_losses(weights, points)[0], smooth, atol=1e-12)
    else:
        target = points.x if isinstance(model, mean.Mean) else points.y[:, None]
        expected = ((out - target) ** 2).sum(axis=1)
    np.testing.assert_allclose(losses[0], expected, atol=1e-10)
