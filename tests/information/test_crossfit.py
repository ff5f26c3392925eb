"""A small version of config/calibration.yaml, and the critic's gradient."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from support import random_subspace

from slicebound.data import finite, gaussian_mean, two_gaussians
from slicebound.information import crossfit, crossfit_critic
from slicebound.information.ensemble import Ensemble, by_index
from slicebound.models import logistic, mean
from slicebound.records import Estimate
from slicebound.seeding import Streams
from slicebound.training import mean as mean_trainer
from slicebound.training import newton
from slicebound.training.task import Task


def ensemble(source, model, trainer, d, n, runs=500):
    streams, subspace = Streams(0, d, n, 0), random_subspace(model.size, d)
    samples = source.draw(streams.each("sample", range(runs)), n)
    trained = trainer.train(Task(model, subspace, samples, []))
    return Ensemble(trained.coordinates, samples, model, source, subspace, streams)


def gaussian(d, n, sigma=1.0, dim=10, runs=500):
    return ensemble(gaussian_mean.build(0, n, dim, sigma), mean.Mean(dim), mean_trainer, d, n, runs)


def run(ensemble):
    return crossfit.estimate_ensemble(ensemble, ensemble.samples.shape[1], lambda _: None, 64)


def assert_within(result, truth, share):
    """At least `share` of the truth and at most all of it, and nothing on independent pairs."""
    slack = 3.5 * result.pooled.stderr
    assert share * truth - slack <= result.pooled.value <= truth + slack
    assert slack < 0.3 * truth
    assert result.pooled_control.value <= 3.5 * result.pooled_control.stderr


@pytest.mark.parametrize(
    ("d", "n", "sigma", "share"),
    [(2, 20, 1.0, 0.9), (10, 40, 1e6, 0.9), (10, 30, [1, 1] + [0.2] * 8, 0.8)],
)
def test_gaussian_mean(d, n, sigma, share):
    result = run(gaussian(d, n, sigma))
    assert_within(result, d / 2 * np.log(n / (n - 1)), share)
    assert np.mean([one.value for one in result.by_index]) == pytest.approx(result.pooled.value)


@pytest.mark.parametrize("n", [2, 3, 5])
def test_several_nats_are_not_lost_to_one_rare_fresh_point(n):
    assert_within(run(gaussian(20, n, dim=20)), 10 * np.log(n / (n - 1)), 1 / 3)


def test_the_estimate_levels_off_at_the_logarithm_of_the_fresh_points():
    # The truth is 69 nats.
    pooled = run(gaussian(200, 2, dim=200, runs=200)).pooled
    assert pooled.value == pytest.approx(np.log(128), abs=1)


def test_logistic_regression_is_near_its_asymptotic_value():
    source = two_gaussians.build(0, 100, 20, 1, 2)
    pooled = run(ensemble(source, logistic.Logistic(20, 1e-3), newton, 2, 100)).pooled
    assert abs(pooled.value - 0.01) < 0.002 + 3.5 * pooled.stderr


def test_a_learner_that_memorizes_a_table_reaches_the_ceiling():
    # The mean of one-hot rows gives their counts, so I(W′; Z_J) = E log(N·count/n).
    rows, n = 6, 4
    source = finite.Table({"x": np.eye(rows), "y": np.zeros(rows, int), "class_names": [0]})
    others = np.array([125, 75, 15, 1]) / 216
    truth = others @ np.log(rows * np.arange(1, 5) / n)
    assert_within(run(ensemble(source, mean.Mean(rows), mean_trainer, rows, n)), truth, 0.9)


def test_only_the_index_that_is_used_shows_information():
    base = gaussian(3, 5, dim=3)
    noisy = base.samples.x[:, 0] + np.random.default_rng(0).standard_normal((500, 3))
    first, *others = run(replace(base, coordinates=noisy)).by_index
    assert first.value > 3.5 * first.stderr
    assert all(one.value < 3.5 * one.stderr for one in others)


@pytest.mark.parametrize("fault", ["some diverged", "all diverged", "all equal"])
def test_degenerate_ensembles_give_finite_values(fault):
    base = gaussian(2, 10, runs=32)
    weights = np.zeros_like(base.coordinates) if fault == "all equal" else base.coordinates.copy()
    weights[: {"some diverged": 5, "all diverged": 32, "all equal": 0}[fault]] = np.nan
    pooled = run(replace(base, coordinates=weights)).pooled
    assert np.isfinite([pooled.value, pooled.stderr]).all()


def test_critic_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    features = rng.standard_normal((3, 4, 6))
    examples = crossfit_critic.Examples(features, *rng.dirichlet(np.ones(6), (2, 4)))
    start = rng.standard_normal(3 + 4 * crossfit_critic.HIDDEN) / 2
    objective = crossfit_critic.objective_and_gradient
    numeric = approx_fprime(start, lambda parameters: objective(parameters, examples)[0])
    np.testing.assert_allclose(objective(start, examples)[1], numeric, atol=1e-6)


def test_controls_run_on_eight_indices_and_their_mean_serves_the_rest():
    base = gaussian(2, 12, runs=8)

    def fake(pairs):
        assert all((owner.samples is base.samples) != control for owner, _, control in pairs)
        return [Estimate(100 * (not control) + index, 1.0) for _, index, control in pairs]

    result = by_index(base, 11, fake)
    assert [one.value for one in result.by_index] == list(range(100, 111))
    assert [one.value for one in result.controls] == [*range(8), 3.5, 3.5, 3.5]
