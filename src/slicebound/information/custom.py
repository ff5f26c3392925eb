"""The user's own estimator: `function(weights, points)`, optionally with a `seed` argument.

It gets w′ (runs, d) and Z_i (runs, q), and returns nats, or (nats, standard error).
"""

from typing import Any

import numpy as np

from slicebound.errors import InputError
from slicebound.information.ensemble import Ensemble, EnsembleEstimate, by_index
from slicebound.records import Estimate, Progress
from slicebound.usercode import functions


def estimate_ensemble(
    ensemble: Ensemble, indices: int, progress: Progress, factory: str
) -> EnsembleEstimate:
    function = functions.load_function(factory)

    def estimate(owner: Ensemble, index: int, is_control: int) -> Estimate:
        seed = int(owner.streams.one("custom", index, is_control).integers(2**31))
        result = functions.call(function, owner.finite_coordinates(), owner.point(index), seed=seed)
        return _as_estimate(result, factory)

    return by_index(ensemble, indices, progress, estimate)


def _as_estimate(result: Any, factory: str) -> Estimate:
    if isinstance(result, Estimate):
        result = (result.value, result.stderr)
    try:
        numbers = np.asarray(result, dtype=float).ravel()
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.size not in (1, 2) or not np.isfinite(numbers[0]) or (numbers[1:] < 0).any():
        raise InputError(
            f"{factory} returned {result!r:.60}. It must return a finite number of nats, or that "
            "and its standard error."
        )
    return Estimate(numbers[0], numbers[1] if numbers.size == 2 else np.nan)
