"""The upper bound against known information, and the independence that makes it valid."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from slicebound.information.variational import reference_density, upper_bound
from slicebound.information.variational.reference import Mixture
from slicebound.models.posterior import Posterior


def gaussian_channel(d, nats, runs, rng):
    """Standard normal means, with the noise that leaves `nats` of information about them."""
    means = rng.standard_normal((runs, d))
    return Posterior(means, np.full((runs, d), np.expm1(2 * nats / d) ** -0.5), 0 * means)


def correlated(runs, d, rng):
    factor = np.tril(rng.standard_normal((runs, d, d)), -1) / 3 + np.eye(d) / 2
    return Posterior(
        *(rng.standard_normal((runs, d)), factor), np.zeros((runs, d)), np.full(runs, 3)
    )


@pytest.mark.parametrize(("d", "nats"), [(1, 0.5), (3, 20), (20, 7)])
def test_it_is_close_above_the_truth(d, nats):
    rng = np.random.default_rng(0)
    bound = upper_bound(gaussian_channel(d, nats, 500, rng), rng)
    assert nats - 4 * bound.stderr < bound.value < 1.05 * nats + 4 * bound.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("d", "runs"), [(2, 10), (40, 20), (5, 200)])
def test_its_mean_is_never_below_the_truth_however_few_the_runs(d, runs):
    rng = np.random.default_rng(0)
    values = [upper_bound(gaussian_channel(d, 6, runs, rng), rng).value for _ in range(100)]
    assert np.mean(values) > 6 - 3 * stats.sem(values)


def test_separate_modes_cost_their_entropy_and_not_their_distance():
    rng = np.random.default_rng(0)
    shapes = correlated(8, 4, rng)
    posterior = replace(shapes, mean=100 * shapes.mean)[rng.integers(8, size=300)]
    bound = upper_bound(posterior, rng)
    assert np.log(8) - 4 * bound.stderr < bound.value < np.log(8) + 0.15


def test_a_stray_run_pays_little_more_than_its_divergence_from_the_prior():
    means = np.zeros((100, 30))
    means[7] = 1
    posterior = Posterior(means, np.full(means.shape, 0.01), 0 * means, np.ones(100))
    paid = stats.norm.logpdf(means[7]).sum() - reference_density(posterior, means[:, None])[7, 0]
    assert paid < 6


@pytest.mark.parametrize("run", [0, 13, 39])
def test_a_run_s_reference_law_does_not_depend_on_that_run(run):
    rng = np.random.default_rng(0)
    posterior, points = correlated(40, 3, rng), rng.standard_normal((40, 4, 3))
    before = reference_density(posterior, points)
    posterior.mean[run] += 2
    posterior.factor[run] *= 3
    points[run, 1:] -= 1
    unchanged = reference_density(posterior, points)[:, 0] == before[:, 0]
    assert unchanged[run]
    assert unchanged.sum() <= 4


@pytest.mark.parametrize("diagonal", [False, True])
def test_the_reference_law_integrates_to_one(diagonal, monkeypatch):
    rng = np.random.default_rng(0)
    posterior = correlated(10, 2, rng)
    if diagonal:
        monkeypatch.setattr("slicebound.information.variational.reference.MOST_DENSE", 1)
        posterior = replace(posterior, factor=rng.uniform(0.4, 1, (10, 2)))
    axis = np.arange(-16, 16, 0.4)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    density = reference_density(posterior, np.broadcast_to(grid, (10, *grid.shape)))
    np.testing.assert_allclose(np.exp(density).sum(axis=1) * 0.4**2, 1, atol=2e-3)


def test_densities_equal_scipy_s():
    rng = np.random.default_rng(0)
    posterior, noise = correlated(3, 4, rng), rng.standard_normal((3, 5, 4))
    points, means, covariances = posterior.points(noise), posterior.mean, posterior.covariance()
    laws = list(map(stats.multivariate_normal, means, covariances))
    own = [law.logpdf(drawn) for law, drawn in zip(laws, points, strict=True)]
    np.testing.assert_allclose(posterior.log_density(noise), own)
    mixed = np.log(np.mean([law.pdf(points[0]) for law in laws], axis=0))
    np.testing.assert_allclose(Mixture(means, covariances).log_density(points[0]), mixed)
    student = stats.multivariate_t(means[0], covariances[0], df=7).logpdf(points[1])
    np.testing.assert_allclose(
        Mixture(means[:1], covariances[:1], 7).log_density(points[1]), student
    )


@pytest.mark.parametrize(
    ("part", "place", "value"),
    [("mean", (3, 0), np.nan), ("factor", (3, 1, 0), np.inf), ("factor", (3, 1, 1), 0)],
)
def test_a_diverged_or_collapsed_run_makes_it_infinite(part, place, value):
    rng = np.random.default_rng(0)
    posterior = correlated(12, 2, rng)
    getattr(posterior, part)[place] = value
    assert upper_bound(posterior, rng).value == np.inf


def test_identical_runs_reveal_nothing_and_nearly_exact_ones_still_get_a_bound():
    rng = np.random.default_rng(0)
    assert upper_bound(correlated(1, 3, rng)[[0] * 50], rng).value == pytest.approx(0, abs=0.05)
    bound = upper_bound(gaussian_channel(30, 600, 12, rng), rng)
    assert 600 - 4 * bound.stderr < bound.value < 1.05 * 600
