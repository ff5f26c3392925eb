"""Plain records that pass between the numerical packages."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
Arrays = dict[str, Array]
Settings = dict[str, Any]
Progress = Callable[[float], None]
"""Called with the share of the work that is done, from 0 to 1."""


@dataclass(frozen=True)
class Selection:
    """A part that the registry knows by `name`, and the keyword arguments that it is built with."""

    name: str
    options: Settings = field(default_factory=dict)


@dataclass(frozen=True)
class Points:
    """Data points of any leading shape, held as row numbers into a pool.

    A thousand samples of one table then cost a thousand index vectors, not a thousand copies.
    """

    pool_x: Array
    pool_y: Array
    rows: Array

    @classmethod
    def of(cls, x: Array, y: Array) -> "Points":
        """Wrap inputs of shape (*y.shape, ...) and their targets."""
        pool = x.reshape(y.size, *x.shape[y.ndim :])
        return cls(pool, y.reshape(-1), np.arange(y.size).reshape(y.shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape

    @property
    def x(self) -> Array:
        """Inputs, of shape (*shape, *input_shape)."""
        return self.pool_x[self.rows]

    @property
    def y(self) -> Array:
        """Targets, of shape `shape`."""
        return self.pool_y[self.rows]

    def __getitem__(self, index: Any) -> "Points":
        return Points(self.pool_x, self.pool_y, self.rows[index])

    def flatten(self) -> "Points":
        return Points(self.pool_x, self.pool_y, self.rows.reshape(-1))


@dataclass(frozen=True)
class Checkpoint:
    """Work to go on from if the job is killed. Change the `arrays`, and call `save` often."""

    arrays: Arrays = field(default_factory=dict)
    save: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Estimate:
    """Estimated mutual information and its standard error (NaN if unknown), in nats."""

    value: float
    stderr: float


def diverged(weights: Array) -> Array:
    """Which rows of weights (runs, ...) are not all finite."""
    return np.asarray(~np.isfinite(weights).all(axis=1))
