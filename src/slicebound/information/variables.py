"""Turn two arrays into the standardized matrices that estimators work on."""

from typing import Any

import numpy as np

from slicebound.errors import InputError
from slicebound.records import Array


def paired(x: Any, y: Any) -> tuple[Array, Array]:
    """Check x and y, and return them as float64 matrices with one row for each sample."""
    first, second = _matrix(x, "x"), _matrix(y, "y")
    if len(first) != len(second):
        raise InputError(
            f"x and y have unequal lengths, {len(first)} and {len(second)} rows; "
            "they need one row for each sample."
        )
    return first, second


def standardized(matrix: Array) -> Array:
    """Columns with mean 0 and variance 1; a constant column becomes 0."""
    shifted = matrix - matrix[0]
    # Scaling first keeps the squares from overflowing or underflowing.
    extent = np.abs(shifted).max(axis=0)
    scaled = shifted / np.where(extent > 0, extent, 1)
    return (scaled - scaled.mean(axis=0)) / np.where(extent > 0, scaled.std(axis=0), 1)


def varying(matrix: Array) -> Array:
    """The standardized columns that are not constant."""
    return standardized(matrix[:, (matrix != matrix[0]).any(axis=0)])


def _matrix(values: Any, name: str) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("it is complex")
        array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of real numbers: {error}") from error
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"{name} is empty or a scalar; it needs one row for each sample.")
    matrix = array.reshape(len(array), -1)
    bad = np.flatnonzero(~np.isfinite(matrix).all(axis=1))
    if bad.size:
        kind = "NaN" if np.isnan(matrix[bad[0]]).any() else "infinity"
        raise InputError(f"{name} holds {kind} in row {bad[0]}; every value must be finite.")
    return matrix
