"""Limits on the mean of independent values, each wrong with a chance of at most δ′.

They take log δ′, since δ′ = δ·exp(−nats) underflows. Choose between the binary and the betting
limit by what the values can be, and never by what they turned out to be.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import betainccinv, gammaln

from slicebound.records import Array

# SciPy's quantiles err low from about 560 nats on, which would make a false limit.
SCIPY_NATS = 100
# Halving a range this often exhausts a double.
BISECTIONS = 60
# Each bet suits one standard deviation, as a share of the largest that the range allows.
SPREADS = np.arange(1, 65) / 64 * 1.25
KNOTS = 1024


def binary_upper(ones: float, size: int, log_delta: float) -> float:
    """Clopper and Pearson's limit for k `ones` among m values that can only be 0 or 1.

    It is the p at which Binomial(m, p) is at most k with the chance δ′, or 1 if k = m.
    """
    _check_chance(log_delta)
    if not 0 <= ones <= size < math.inf:
        raise ValueError("The count must lie between 0 and the number of rows.")
    if ones == size:
        return 1.0
    if log_delta > -SCIPY_NATS:
        return float(betainccinv(ones + 1, size - ones, math.exp(log_delta)))
    k = np.arange(math.ceil(ones) + 1)
    log_ways = gammaln(size + 1) - gammaln(k + 1) - gammaln(size - k + 1)

    def is_ruled_out(p: float) -> bool:
        return _log_sum(log_ways + k * math.log(p) + (size - k) * math.log1p(-p)) <= log_delta

    return _least(is_ruled_out, ones / size, 1)


def binary_lower(ones: int, size: int, log_delta: float) -> float:
    return 1 - binary_upper(size - ones, size, log_delta)


def betting_upper(values: Array, log_delta: float, most: float, least: float = -math.inf) -> float:
    """A limit for `values` (m,) in [A, B] = [`least`, `most`], which gains from a small variance.

    If the mean is μ, then for any stake λ in [0, 1] that does not depend on the values,

        M(μ) = Π_i (1 − λ + λ(B − X_i)/(B − μ))

    has the mean 1, and so has an average over several stakes. By Markov's inequality it seldom
    reaches 1/δ′. It rises with μ, so the limit is the μ from which on it does.

    The stakes are min(1, √(2 log(1/δ′)/m) · r/s) for each s in `SPREADS`. With a known A,
    r = √((B − μ)/(μ − A)), and each factor still rises with μ. Without one, r is fixed.
    """
    _check_chance(log_delta)
    values = np.asarray(values, np.float64)
    if not (np.isfinite(values) & (values >= least) & (values <= most)).all():
        raise ValueError(f"Every value must be a finite number from {least} to {most}.")
    if not len(values):
        return most
    knots, counts = _on_knots(values)
    base = math.sqrt(-2 * log_delta / len(values))

    def is_ruled_out(mean: float) -> bool:
        scale = base * math.sqrt((most - mean) / (mean - least))
        stakes = np.minimum(1, (scale if least > -math.inf else min(base, 0.5)) / SPREADS)[:, None]
        with np.errstate(divide="ignore"):
            logs = np.log(1 - stakes + stakes * (most - knots) / (most - mean))
        return _log_sum((logs * counts).sum(axis=1)) - math.log(len(SPREADS)) >= -log_delta

    return _least(is_ruled_out, float(values.mean().clip(least, most)), most)


def betting_lower(values: Array, log_delta: float, least: float, most: float = math.inf) -> float:
    return -betting_upper(-np.asarray(values, np.float64), log_delta, -least, -most)


def _on_knots(values: Array) -> tuple[Array, Array]:
    """Share each value between the two nearest of `KNOTS` points, so that its mean is kept.

    The logarithm is concave, so this can only lower M, which is the safe side.
    """
    low, high = values.min(), values.max()
    places = (values - low) / ((high - low) or 1) * KNOTS
    below = np.minimum(places.astype(np.int64), KNOTS - 1)
    counts = np.bincount(below, below + 1 - places, KNOTS + 1)
    counts += np.bincount(below + 1, places - below, KNOTS + 1)
    return np.linspace(low, high, KNOTS + 1)[counts > 0], counts[counts > 0]


def _least(is_ruled_out: Callable[[float], bool], low: float, high: float) -> float:
    """Bisect, and keep the outer end."""
    for _ in range(BISECTIONS):
        if not low < (middle := (low + high) / 2) < high:
            break
        low, high = (low, middle) if is_ruled_out(middle) else (middle, high)
    return float(high)


def _log_sum(logs: Array) -> float:
    return float(np.logaddexp.reduce(logs))


def _check_chance(log_delta: float) -> None:
    if not -math.inf < log_delta < 0:
        raise ValueError("The chance δ′ must lie between 0 and 1, so its logarithm is below 0.")
