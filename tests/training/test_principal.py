"""Posteriors in principal axes: their densities, their training, and their certificates."""

import numpy as np
import pytest
import torch
from scipy.linalg import block_diag
from scipy.stats import binom, multivariate_normal, norm
from support import generators, random_subspace

from slicebound.bounds import kl_inverse, pac_bayes
from slicebound.models import mlp
from slicebound.models.posterior import Posterior
from slicebound.projections.subspace import Subspace
from slicebound.records import Points
from slicebound.seeding import Streams
from slicebound.training.learners.posterior import learner as posterior
from slicebound.training.learners.principal import learner as principal
from slicebound.training.learners.principal.axes import OfInputs, completed
from slicebound.training.learners.principal.descent import slope_ratio
from slicebound.training.task import Task

MEAN = np.array([1.0, 0.5, 0.0])


def sample(runs, n, seed=0):
    """Two equally likely classes, N(±MEAN, I)."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=(runs, n))
    return (rng.standard_normal((runs, n, 3)) + (2 * y[..., None] - 1) * MEAN).astype("f"), y


def true_risk(weights):
    slope, bias = weights[:, 3:6] - weights[:, :3], weights[:, 7] - weights[:, 6]
    margins = np.array([slope @ MEAN + bias, slope @ MEAN - bias])
    return norm.cdf(-margins / np.linalg.norm(slope, axis=1)).mean(axis=0)


def learn(x, y, d=None, covariance="principal", epochs=60, offset=None, **terms):
    model = mlp.build(x.shape[2:], 2 if y.dtype.kind == "i" else 1, [])
    subspace = Subspace("identity", {}, model.size, model.size, offset)
    subspace = random_subspace(model.size, d) if d else subspace
    learner = (principal if covariance == "principal" else posterior).build(
        {"covariance": covariance} | terms,
        epochs=epochs,
        batch_size=1024,
        learning_rate=0.6,
        schedule="cosine",
    )
    points = Points.of(x, y)
    trained = learner.train(
        Task(model, subspace, points, generators(len(x)), shared=Streams(0, 0, 0, 0))
    )
    weights = subspace.weights(trained.coordinates)
    return trained, weights, (model.outputs(weights, points).argmax(axis=0) != y).mean(axis=1)


def test_densities_agree_with_scipy_for_axes_that_are_not_even_orthogonal():
    rng = np.random.default_rng(0)
    mean, noise, spreads = *rng.standard_normal((2, 1, 6)), rng.uniform(0.5, 2, (1, 6))
    axes, turns = rng.standard_normal((1, 3, 3)), rng.standard_normal((1, 2, 2, 2))
    q = Posterior(mean, spreads, noise, np.array([0.7]), axes, turns)
    # Each class has two weights and a bias, and the biases come last.
    blocks = block_diag(*(axes[0] @ block_diag(turn, 1) for turn in turns[0]))
    factor = blocks[[0, 1, 3, 4, 2, 5]] * spreads
    draw = mean[0] + factor @ noise[0]
    assert q.draw()[0] == pytest.approx(draw)
    assert q.covariance()[0] == pytest.approx(factor @ factor.T)
    log_q = multivariate_normal(mean[0], factor @ factor.T).logpdf(draw)
    assert q.log_ratio()[0] == pytest.approx(log_q - norm(0, 0.7).logpdf(draw).sum())


def test_a_narrow_posterior_pays_for_its_unrounded_draw():
    ones = np.ones((1, 50), np.float32)
    q = Posterior(ones, 1e-12 * ones, np.full((1, 50), 2.0), np.ones(1))
    assert np.array_equal(q.draw().astype(np.float32), ones)
    assert q.log_ratio()[0] == pytest.approx(50 * (12 * np.log(10) - 2 + 0.5))
    assert Posterior(ones, 0 * ones, ones, np.ones(1)).log_ratio()[0] == np.inf


def test_training_sees_the_outputs_that_the_stored_posterior_gives(monkeypatch):
    monkeypatch.setattr("slicebound.training.learners.principal.axes.LEARNED_AXES", 3)
    monkeypatch.setattr("slicebound.training.learners.principal.limits.TURNED_AXES", 2)
    torch.manual_seed(0)
    x = torch.nn.functional.pad(torch.randn(2, 30, 4), (0, 1), value=1)
    axes, means, spreads = OfInputs(x, 3), torch.randn(2, 3, 3), torch.rand(2, 3, 3)
    axes.turn(torch.rand(2, 30, 3))
    mean, variance = axes.outputs(torch.arange(30).expand(2, -1), means, spreads**2)
    arrays = (*completed(axes, means, spreads), np.zeros((2, 15)), None)
    q = Posterior(*arrays, axes.axes.numpy(), axes.turns.numpy())
    model = mlp.build((4,), 3, [])
    for run in range(2):
        slopes = model.outputs(np.eye(15), Points.of(x[run, :, :4].numpy(), np.zeros(30, int)))
        assert np.einsum("cjm,j->mc", slopes, q.mean[run]) == pytest.approx(mean[run], abs=1e-4)
        exact = np.einsum("cjm,jk,ckm->mc", slopes, q.covariance()[run], slopes)
        assert exact == pytest.approx(variance[run], abs=1e-4)


@pytest.mark.parametrize("n", [10, 1000, 10**7])
def test_the_ratio_of_slopes_is_that_at_the_certificate_itself(n):
    errors, nats = (one.ravel() for one in np.meshgrid(np.linspace(0, 1, 21), [0, 30, 1e4, 1e30]))
    p = errors.clip(0.5 / n, 1 - 0.5 / n)
    bound = kl_inverse(p, (nats + 15) / n)
    with np.errstate(divide="ignore"):
        expected = (1 / np.log(bound * (1 - p) / (p * (1 - bound)))).clip(0.1, 3)
    np.testing.assert_allclose(slope_ratio(errors, nats, n), expected, rtol=1e-6)


def test_the_weight_of_kl_is_the_ratio_of_the_bounds_slopes():
    p, budget, step = 0.1, 0.02, 1e-6
    rises = [kl_inverse(p + a, budget + b) - kl_inverse(p, budget) for a, b in np.eye(2) * step]
    ratio = slope_ratio(np.array([p]), np.array([budget * 10**9]), 10**9)
    assert ratio[0] == pytest.approx(rises[1] / rises[0], rel=1e-3)


@pytest.mark.parametrize(
    ("covariance", "d"), [("principal", None), ("principal", 6), ("full", 6), ("diagonal", 6)]
)
def test_certificates_cover_a_known_risk_and_are_not_vacuous(covariance, d):
    runs, n, delta = 200, 200, 0.2
    trained, weights, errors = learn(*sample(runs, n), d, covariance)
    ratios = trained.extras["log_ratio"]
    bounds = np.array([pac_bayes(*run, n, delta) for run in zip(errors, ratios, strict=True)])
    assert (true_risk(weights) > bounds).sum() <= binom.isf(1e-4, runs, delta)
    assert np.median(bounds) < 0.4
    # The training error alone is no bound, so this test can tell.
    assert (true_risk(weights) > errors).sum() > binom.isf(1e-4, runs, delta)


def test_the_draw_is_independent_of_training():
    """Only then is the mean of the ratios the posteriors' mean KL."""
    q = Posterior.stored_in(learn(*sample(200, 50))[0].extras)
    relative = q.covariance() / q.prior_scale[0] ** 2
    lengths = np.einsum("rii->r", relative) + (q.mean**2).sum(axis=1) / q.prior_scale[0] ** 2
    excess = q.log_ratio() - (lengths - 8 - np.linalg.slogdet(relative)[1]) / 2
    assert abs(excess.mean()) < 4 * excess.std() / np.sqrt(200)


def test_a_run_does_not_depend_on_the_others():
    x, y = sample(3, 40)
    together, alone = (learn(x[:runs], y[:runs], epochs=5)[1][0] for runs in (3, 1))
    assert together == pytest.approx(alone, abs=1e-3)


def test_a_regression_finds_the_exact_bayesian_posterior():
    rng = np.random.default_rng(0)
    x = (rng.standard_normal((1, 30, 3)) * [2, 1, 0.2]).astype("f")
    y, offset = x @ MEAN + 1 + rng.standard_normal((1, 30)), np.float32([0.3, 0, 0, -0.2])
    trained, *_ = learn(x, y, epochs=400, offset=offset, prior_scale=0.5)
    q, design = Posterior.stored_in(trained.extras), np.c_[x[0], np.ones(30)]
    covariance = np.linalg.inv(design.T @ design + np.eye(4) / 0.5**2)
    assert q.covariance()[0] == pytest.approx(covariance, abs=1e-4)
    assert q.mean[0] == pytest.approx(covariance @ design.T @ (y[0] - design @ offset), abs=1e-3)
