"""A small version of config/calibration.yaml, and the critic's gradient."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from support import random_subspace

from slicebound.data import finite
from slicebound.data.synthetic import gaussian_mean, two_gaussians
from slicebound.information import crossfit, ksg
from slicebound.information.crossfit import critic as crossfit_critic
from slicebound.information.crossfit import error as crossfit_error
from slicebound.information.ensemble import Ensemble, by_index
from slicebound.models import logistic, mean
from slicebound.records import Estimate
from slicebound.seeding import Streams
from slicebound.training.learners import mean as mean_trainer
from slicebound.training.learners import newton
from slicebound.training.task import Task


def ensemble(source, model, trainer, d, n, runs=500, seed=0):
    streams, subspace = Streams(seed, d, n, 0), random_subspace(model.size, d)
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
    assert not any([result.pooled_saturated, *result.saturated])


@pytest.mark.parametrize("n", [2, 3, 5])
def test_several_nats_are_not_lost_to_one_rare_fresh_point(n):
    result = run(gaussian(20, n, dim=20, runs=200))
    assert_within(result, 10 * np.log(n / (n - 1)), 1 / 3)
    assert all([result.pooled_saturated, *result.saturated])


def test_one_memorized_point_saturates_a_small_pooled_estimate():
    base = gaussian(5, 10, runs=200)
    first = base.subspace.projection.reduce(base.samples.x[:, 0])
    result = run(replace(base, coordinates=first))
    assert result.pooled.value < crossfit.SATURATED_NATS
    assert result.pooled_saturated
    assert result.saturated[0]


@pytest.mark.parametrize(("d", "n", "flag"), [(1, 1, True), (20, 2, True), (20, 100, False)])
def test_ksg_reports_saturation(d, n, flag):
    assert ksg.estimate_ensemble(gaussian(d, n, dim=d), 1, lambda _: None, 3).saturated == [flag]


@pytest.mark.parametrize(("folds", "fitted"), [(2, 20), (2, 5), (4, 20)])
def test_noise_inflation_matches_a_simulated_quadratic_objective(folds, fitted):
    runs, draws = 40, 20_000
    scored_by, fitted_on = np.arange(runs) % folds, np.zeros((folds, runs), bool)
    for fold in range(folds):
        fitted_on[fold, np.flatnonzero(scored_by != fold)[-fitted:]] = True
    gradients = np.random.default_rng(0).standard_normal((draws, runs))
    errors = (gradients @ fitted_on.T / fitted)[:, scored_by]
    true = (gradients * errors - errors**2 / 2).mean(axis=1).var()
    visible = (errors**2).mean() / runs
    # A quadratic form's kurtosis is at most 15, so its variance is known to 2.6%.
    assert crossfit_error.noise_inflation(scored_by, fitted_on) == pytest.approx(
        true / visible, rel=0.1
    )


def test_the_error_matches_the_scatter_between_replications(monkeypatch):
    # With two folds, the scatter between runs alone gives the control 2/3 of its error.
    monkeypatch.setattr(crossfit, "FOUR_FOLD_PAIRS", 0)
    rows = np.random.default_rng(0).standard_normal((40, 2))
    source = finite.Table({"x": rows, "y": np.zeros(40, int), "class_names": [0]})
    results = [
        run(ensemble(source, mean.Mean(2), mean_trainer, 2, 60, 80, seed)) for seed in range(120)
    ]
    for estimates in ([r.pooled for r in results], [r.pooled_control for r in results]):
        values, errors = np.array([(one.value, one.stderr) for one in estimates]).T
        # The scatter of 120 values is known to about 8%.
        assert values.std(ddof=1) / np.sqrt(np.mean(errors**2)) == pytest.approx(1, abs=0.25)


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

    def fake(owner, index, control):
        assert (owner.samples is base.samples) != control
        return Estimate(100 * (not control) + index, 1.0)

    result = by_index(base, 11, lambda _: None, fake)
    assert [one.value for one in result.by_index] == list(range(100, 111))
    assert [one.value for one in result.controls] == [*range(8), 3.5, 3.5, 3.5]
