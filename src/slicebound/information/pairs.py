"""Mutual information and sliced mutual information of any two arrays."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from slicebound import registry, seeding
from slicebound.errors import InputError
from slicebound.information import doubts, ksg
from slicebound.information.doubts import Doubt
from slicebound.information.doubts import SaturationWarning as SaturationWarning
from slicebound.information.ensemble import MAX_CONTROLS
from slicebound.information.variables import paired
from slicebound.projections.haar import orthonormal
from slicebound.records import Array, Estimate

METHODS = ("ksg", "mine")


class PairEstimate(Estimate):
    """An `Estimate` with its `control`, which is None unless the method is MINE.

    The control is the same estimator's result when the rows of y are shuffled, so that the true
    information is 0. It is not a dataclass field: the record unpacks and compares as its value
    and standard error alone.
    """

    def __init__(self, value: float, stderr: float, control: Estimate | None = None) -> None:
        super().__init__(value, stderr)
        self.control = control

    def __repr__(self) -> str:
        control = f", control={self.control}" if self.control else ""
        return f"Estimate(value={self.value}, stderr={self.stderr}{control})"

    def __eq__(self, other: object) -> bool:
        return Estimate(self.value, self.stderr) == other

    __hash__ = Estimate.__hash__


def estimate(x: Any, y: Any, method: str = "ksg", seed: int = 0, **settings: Any) -> PairEstimate:
    """Estimate I(X; Y) in nats, from arrays with one row for each sample.

    Columns are standardized and constant ones ignored. The value is raw and may be negative.
    `settings` are the estimator's config keys, such as `neighbors` or `holdout`.

    Raises:
        ValueError: naming the cause, for NaN, infinity, unequal lengths or too few rows.

    Warns:
        EstimateWarning: one subclass for each reason why the value may be far from the truth.
    """
    result, found = _examine(*paired(x, y), method, seed, settings, with_control=True)
    _warn(result, found, slices=1)
    return result


def _examine(
    x: Array, y: Array, method: str, seed: int, settings: dict[str, Any], with_control: bool
) -> tuple[PairEstimate, list[Doubt]]:
    """One estimate, and the classes of the warnings that it deserves."""
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}; choose from {', '.join(METHODS)}.")
    if method == "ksg":
        result, control = ksg.estimate_pair(x, y, **settings), None
        found = doubts.of_ksg(x, y, result, **settings)
    else:
        orders = [np.arange(len(y))]
        if with_control:
            orders.append(seeding.generator(seed, "control").permutation(len(y)))
        # The registry imports MINE only when it is asked for, since it brings torch with it.
        results = registry.load("estimator", method).estimate_orders(x, y, orders, seed, **settings)
        result, control = results[0], results[1] if with_control else None
        found = doubts.of_mine(x, y, result, control)
    return PairEstimate(result.value, result.stderr, control), list(found)


def _warn(result: PairEstimate, found: Sequence[Doubt], slices: int) -> None:
    """Warn once of each cause, however many slices showed it."""
    for doubt, count in Counter(found).items():
        where = f" This was seen in {count} of {slices} slices." if slices > 1 else ""
        warnings.warn(doubts.MESSAGES[doubt] + where, doubt, stacklevel=3)
    if result.control and (overfitting := doubts.overfitting(result, result.control)):
        warnings.warn(overfitting, stacklevel=3)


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
) -> PairEstimate:
    """k-sliced mutual information in nats: E I(AᵀX; Y), or E I(AᵀX; BᵀY) if `two_sided`.

    A slice is one draw of A and B, which are independent, uniformly random matrices with k
    orthonormal columns. `method` is a name for `estimate`, or any function of two matrices. The
    standard error is that of sampling the slices; it leaves out the error that all slices share
    because they are estimated from the same rows.

    MINE's control is the mean over the first 8 slices. Each of `estimate`'s warnings is given
    at most once.
    """
    x, y = paired(x, y)
    limit = min(x.shape[1], y.shape[1]) if two_sided else x.shape[1]
    if not 1 <= k <= limit:
        raise InputError(f"k must be from 1 to {limit}, the number of columns to slice; got {k}.")
    if slices < 2:
        raise InputError(f"slices must be 2 or more to give a standard error; got {slices}.")
    values, controls, found = [], [], []
    for index in range(slices):
        rng = seeding.generator(seed, "slice", index)
        first = x @ orthonormal(rng, x.shape[1], k)
        second = y @ orthonormal(rng, y.shape[1], k) if two_sided else y
        if callable(method):
            result = method(first, second, **settings)
        else:
            slice_seed, with_control = int(rng.integers(2**31)), index < MAX_CONTROLS
            result, own = _examine(first, second, method, slice_seed, settings, with_control)
            found += own
            controls += [result.control.value] if result.control else []
        values.append(result.value if isinstance(result, Estimate) else float(result))
    mean = _mean(values)
    overall = PairEstimate(mean.value, mean.stderr, _mean(controls) if controls else None)
    _warn(overall, found, slices)
    return overall


def _mean(values: Sequence[float]) -> Estimate:
    return Estimate(float(np.mean(values)), float(np.std(values, ddof=1) / np.sqrt(len(values))))


def gaussian_information(cov_x: Any, cov_xy: Any, cov_y: Any, slice_x: Any = None) -> float:
    """I(AᵀX; Y) = ½ log det(AᵀΣ_X A) − ½ log det(AᵀΣ_{X|Y} A) nats, for a Gaussian pair.

    A is `slice_x`, and the identity by default.
    """
    cov_x, cov_xy = np.asarray(cov_x, dtype=float), np.asarray(cov_xy, dtype=float)
    matrix = np.eye(len(cov_x)) if slice_x is None else np.asarray(slice_x)
    conditional = cov_x - cov_xy @ np.linalg.solve(cov_y, cov_xy.T)
    before, after = (np.linalg.slogdet(matrix.T @ cov @ matrix)[1] for cov in (cov_x, conditional))
    return float(before - after) / 2
