"""Whether the held-out data contradicts a guarantee by more than chance explains."""

import numpy as np
from scipy.special import ndtri, stdtrit

from slicebound.claims.flags import FALSE_ALARM, ROUNDING
from slicebound.records import Array

# With fewer runs, their scatter says too little about the error of their mean.
FEWEST_RUNS = 30


def widened(value: float, high: float) -> float:
    """The upper end of a bound's 95% interval, if it has one, moved out to the test's own level."""
    if not high > value:
        return value
    return value + (high - value) * ndtri(1 - FALSE_ALARM) / ndtri(0.975)


def mean_is_refuted(bound: float, measured: Array) -> bool:
    """Whether values (projection, run) are too high for an upper bound on their expectation.

    It is a one-sided Student test, with the projections held fixed as they are in the bound.
    """
    projections, runs = measured.shape
    freedom = projections * (runs - 1)
    if freedom < FEWEST_RUNS or not np.isfinite(measured).all():
        return False
    error = np.sqrt(measured.var(axis=1, ddof=1).mean() / measured.size)
    return bool(measured.mean() - stdtrit(freedom, 1 - FALSE_ALARM) * error > bound + ROUNDING)
