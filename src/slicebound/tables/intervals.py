"""95% intervals that respect the nesting of runs within projections."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from slicebound.records import Array

JACKKNIFE_GROUPS = 20
# With fewer runs than this for each subspace, their scatter is itself too uncertain to go by.
FEWEST_RUNS = 30


@dataclass(frozen=True)
class Interval:
    value: float
    low: float = np.nan
    high: float = np.nan

    def map(self, increasing: Callable[[float], float]) -> "Interval":
        ends = (self.value, self.low, self.high)
        return Interval(*(end if np.isnan(end) else float(increasing(end)) for end in ends))

    def clip(self, low: float, high: float = np.inf) -> "Interval":
        return self.map(lambda end: min(max(end, low), high))


def over_projections(values: Array, errors: Array, freedom: float = np.inf) -> Interval:
    """The mean of one value for each Θ, each with a standard error from its runs.

    The draws of Θ are the independent units, so this is Student's interval over them. It is
    widened to the runs' own error where a few Θ happen to agree more closely than that allows.
    With one Θ only the runs' error is left, and the interval is conditional on that Θ.
    """
    count, mean = len(values), float(np.mean(values))
    if not np.isfinite(mean):
        return Interval(mean, mean, mean)
    between = np.std(values, ddof=1) / np.sqrt(count) if count > 1 else np.nan
    within = np.sqrt(np.mean(np.square(errors)) / count)
    return _around(mean, (between, count - 1), (within, freedom))


def over_runs(values: Array) -> Interval:
    """The mean of values (projection, run)."""
    projections, runs = values.shape
    return over_projections(values.mean(axis=1), standard_errors(values), projections * (runs - 1))


def standard_errors(values: Array) -> Array:
    """Of each projection's mean over its runs; NaN from a single run."""
    runs = values.shape[1]
    if runs == 1:
        return np.full(len(values), np.nan)
    with np.errstate(invalid="ignore"):
        return values.std(axis=1, ddof=1) / np.sqrt(runs)


def jackknife(statistic: Callable[[Array], float], counts: Array) -> Interval:
    """A statistic of counts (projection, run, ...), summed over both leading axes.

    Projections are left out in turn, and so are groups of runs; the wider interval is kept.
    """
    total, by_run = counts.sum(axis=(0, 1)), counts.sum(axis=0)
    groups = np.array_split(by_run, min(JACKKNIFE_GROUPS, len(by_run)))
    errors = []
    for units in (counts.sum(axis=1), [group.sum(axis=0) for group in groups]):
        if len(units) > 1:
            without = [statistic(total - unit) for unit in units]
            errors.append((np.std(without) * np.sqrt(len(units) - 1), len(units) - 1))
    return _around(statistic(total), *errors)


def widening(values: int, projections: int) -> float:
    """By how much each of several 95% intervals must grow, so that all hold together.

    It is Bonferroni's correction to Student's interval over the projections, t(1 − 0.025/values)
    over t(0.975). An interval that came from the runs needs less.
    """
    freedom = projections - 1 or JACKKNIFE_GROUPS - 1
    return float(stdtrit(freedom, 1 - 0.025 / values) / stdtrit(freedom, 0.975))


def _around(value: float, *errors: tuple[float, float]) -> Interval:
    """The widest of Student's intervals for these (standard error, degrees of freedom)."""
    widths = [error * stdtrit(min(freedom, 1e9), 0.975) for error, freedom in errors]
    half = float(np.fmax.reduce([np.nan, *widths]))
    return Interval(value, value - half, value + half)
