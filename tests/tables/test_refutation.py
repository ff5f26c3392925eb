"""`refuted`: that it is raised, and how rarely by chance."""

import numpy as np
import pytest
from scipy import stats

from slicebound.claims.flags import FALSE_ALARM, is_refuted
from slicebound.tables.refutation import mean_is_refuted


@pytest.mark.parametrize("size", [1, 10, 170, 1024])
@pytest.mark.parametrize("risk", [0.001, 0.035, 0.5, 0.9])
def test_a_certificate_that_equals_the_risk_is_almost_never_refuted(size, risk):
    errors = np.arange(size + 1)
    refuted = [is_refuted(risk, count / size, size) for count in errors]
    assert stats.binom.pmf(errors, size, risk) @ refuted <= FALSE_ALARM


@pytest.mark.parametrize(
    ("test_risk", "size", "refuted"),
    [
        (0.48, 20, True),
        (0.07, 100, False),
        (0.07, 1024, True),
        (0.036, np.inf, True),
        (0.035, np.inf, False),
        (np.nan, 0, False),
        (0.0, 10**6, False),
    ],
)
def test_a_test_error_refutes_a_certificate_of_three_and_a_half_percent(test_risk, size, refuted):
    assert is_refuted(0.035, test_risk, size) == refuted


@pytest.mark.parametrize("sign", [1, -1])
def test_a_bound_that_equals_a_skewed_mean_is_refuted_in_under_a_hundredth_of_trials(sign):
    gaps = sign * (np.random.default_rng(0).chisquare(4, (3000, 2, 16)) - 4)
    assert np.mean([mean_is_refuted(0, one) for one in gaps]) < 0.01
    assert np.mean([mean_is_refuted(-4, one) for one in gaps[:100]]) > 0.9
