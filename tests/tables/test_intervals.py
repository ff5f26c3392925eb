"""Interval widths by hand, and coverage when runs are nested in projections."""

import numpy as np
import pytest
from scipy import stats

from slicebound.tables.intervals import Interval, jackknife, over_projections, over_runs

TRIALS = 1000
# Four standard errors of a coverage measured at 95%.
SLACK = 4 * np.sqrt(0.95 * 0.05 / TRIALS)


def ends(interval):
    return interval.low, interval.high


def mean_by_jackknife(values):
    return jackknife(lambda sums: sums[0] / sums[1], np.stack([values, np.ones_like(values)], -1))


both_methods = pytest.mark.parametrize("method", [over_runs, mean_by_jackknife])


@both_methods
def test_distinct_projections_give_students_interval_over_their_means(method):
    values = np.array([[0.0, 0.2], [1.0, 1.2], [5.0, 5.2]])
    wanted = stats.ttest_1samp([0.1, 1.1, 5.1], 0).confidence_interval()
    assert ends(method(values)) == pytest.approx(tuple(wanted))


@both_methods
def test_one_projection_gives_students_interval_over_its_runs(method):
    values = np.array([[1.0, 2.0, 4.0, 9.0]])
    wanted = stats.ttest_1samp(values[0], 0).confidence_interval()
    assert ends(method(values)) == pytest.approx(tuple(wanted))


@both_methods
def test_one_run_gives_no_interval(method):
    interval = method(np.array([[0.25]]))
    assert interval.value == 0.25
    assert np.isnan(ends(interval)).all()


def test_projections_that_agree_by_chance_keep_the_error_of_their_runs():
    half = 1.959964 * np.sqrt(0.3**2 + 0.4**2) / 2
    interval = over_projections(np.array([1.0, 1.0]), np.array([0.3, 0.4]))
    assert ends(interval) == pytest.approx((1 - half, 1 + half))


def test_an_infinite_value_stays_infinite():
    assert over_runs(np.array([[1, np.inf], [1, 2]])) == Interval(np.inf, np.inf, np.inf)


@both_methods
@pytest.mark.parametrize(
    ("projections", "between", "most"), [(4, 3, 0.95), (10, 1, 0.95), (1, 0, 0.95), (4, 0, 1)]
)
def test_coverage(method, projections, between, most):
    """Without any scatter between projections, taking the wider interval is conservative."""
    rng = np.random.default_rng(0)
    values = between * rng.standard_normal((TRIALS, projections, 1))
    values = values + rng.standard_normal((TRIALS, projections, 12))
    coverage = np.mean([interval.low <= 0 <= interval.high for interval in map(method, values)])
    assert 0.95 - SLACK <= coverage <= most + SLACK


def test_jackknife_covers_a_nonlinear_statistic_of_nested_counts():
    rng = np.random.default_rng(0)
    errors = rng.binomial(30, rng.uniform(0.1, 0.3, (TRIALS, 6, 1)), (TRIALS, 6, 25))
    intervals = [
        jackknife(lambda sums: np.log(sums[0] / sums[1]), counts)
        for counts in np.stack([errors, 30 - errors], axis=-1)
    ]
    coverage = np.mean([one.low <= np.log(0.2 / 0.8) <= one.high for one in intervals])
    assert coverage == pytest.approx(0.95, abs=SLACK)
