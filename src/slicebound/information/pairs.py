"""Mutual information and sliced mutual information of any two arrays."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from slicebound import registry, seeding
from slicebound.errors import InputError
from slicebound.information import ksg
from slicebound.information.variables import paired
from slicebound.projections.haar import orthonormal
from slicebound.records import Array, Estimate

METHODS = ("ksg", "mine")
# Saturation is checked on at most this many rows when the estimate is not KSG's own.
SATURATION_ROWS = 500


class SaturationWarning(RuntimeWarning):
    """One variable all but determines the other, so the true information may be far larger."""


def estimate(x: Any, y: Any, method: str = "ksg", seed: int = 0, **settings: Any) -> Estimate:
    """Estimate I(X; Y) in nats, from arrays with one row for each sample.

    Columns are standardized and constant ones ignored. The value is raw and may be negative.
    `settings` are the estimator's config keys, such as `neighbors` or `holdout`.

    Raises:
        ValueError: naming the cause, for NaN, infinity, unequal lengths or too few rows.
    """
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}; choose from {', '.join(METHODS)}.")
    x, y = paired(x, y)
    result = registry.load("estimator", method).estimate_pair(x, y, seed, **settings)
    if method == "ksg":
        saturated = ksg.is_saturated(result.value, len(x), **settings)
    else:
        head = x[:SATURATION_ROWS], y[:SATURATION_ROWS]
        saturated = ksg.is_saturated(ksg.estimate_pair(*head).value, len(head[0]))
    if saturated:
        warnings.warn(
            "The estimator is saturated: x and y all but determine each other, so the true "
            "information may be far larger, or infinite.",
            SaturationWarning,
            stacklevel=2,
        )
    return result


def sliced(
    x: Any,
    y: Any,
    k: int = 1,
    *,
    two_sided: bool = False,
    slices: int = 100,
    method: str | Callable[[Array, Array], Estimate | float] = "ksg",
    seed: int = 0,
    **settings: Any,
) -> Estimate:
    """k-sliced mutual information in nats: E I(AᵀX; Y), or E I(AᵀX; BᵀY) if `two_sided`.

    A and B are independent Haar matrices with k columns. `method` is a name for `estimate`, or
    any function of two matrices. The standard error is that of sampling the slices; it leaves
    out the error that all slices share because they are estimated from the same rows.
    """
    x, y = paired(x, y)
    limit = min(x.shape[1], y.shape[1]) if two_sided else x.shape[1]
    if not 1 <= k <= limit:
        raise InputError(f"k must be from 1 to {limit}, the number of columns to slice; got {k}.")
    if slices < 2:
        raise InputError(f"slices must be 2 or more to give a standard error; got {slices}.")
    values = []
    for index in range(slices):
        rng = seeding.generator(seed, "slice", index)
        first = x @ orthonormal(rng, x.shape[1], k)
        second = y @ orthonormal(rng, y.shape[1], k) if two_sided else y
        if callable(method):
            result = method(first, second, **settings)
        else:
            result = estimate(first, second, method, int(rng.integers(2**31)), **settings)
        values.append(result.value if isinstance(result, Estimate) else float(result))
    return Estimate(float(np.mean(values)), float(np.std(values, ddof=1) / np.sqrt(slices)))


def gaussian_information(cov_x: Any, cov_xy: Any, cov_y: Any, slice_x: Any = None) -> float:
    """I(AᵀX; Y) = ½ log det(AᵀΣ_X A) − ½ log det(AᵀΣ_{X|Y} A) nats, for a Gaussian pair.

    A is `slice_x`, and the identity by default.
    """
    cov_x, cov_xy = np.asarray(cov_x, dtype=float), np.asarray(cov_xy, dtype=float)
    matrix = np.eye(len(cov_x)) if slice_x is None else np.asarray(slice_x)
    conditional = cov_x - cov_xy @ np.linalg.solve(cov_y, cov_xy.T)
    before, after = (np.linalg.slogdet(matrix.T @ cov @ matrix)[1] for cov in (cov_x, conditional))
    return float(before - after) / 2
