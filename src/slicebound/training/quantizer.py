"""A uniform grid on each subspace coordinate, with a range that is fixed or picked from a list."""

import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import numpy as np

from slicebound.records import Array

# What `range: auto` picks from. Certificates pay for this very list, so it can never change.
# Every entry is exact in binary, and so the same on every machine.
RANGES = tuple(math.ldexp(lead, power) for power in range(-12, 20) for lead in (1, 1.25, 1.5, 1.75))
RANGE_NATS = math.log(len(RANGES))

Range = float | Literal["auto"]


@dataclass(frozen=True)
class Quantizer:
    """`levels` cells of equal width on [−range, range]; values beyond fall in the end cells.

    `range` is one number, or one for each run, of shape (..., 1).
    """

    levels: int
    range: Any

    @property
    def step(self) -> Any:
        return 2 * self.range / self.levels

    def symbols(self, weights: Array) -> Array:
        """Cell numbers, clip(⌊w/ε + m/2⌋, 0, m − 1). NaN takes the cell of 0."""
        weights = np.nan_to_num(weights.astype(np.float64)).clip(-self.range, self.range)
        return self._cells(weights).astype(np.int32)

    def decode(self, symbols: Any) -> Any:
        """Cell centers, (j + ½ − m/2)ε."""
        return (symbols + (0.5 - self.levels / 2)) * self.step

    def snap(self, weights: Any) -> Any:
        """The nearest cell center, for an array or a tensor."""
        return self.decode(self._cells(weights))

    def _cells(self, weights: Any) -> Any:
        return ((weights / self.step + self.levels / 2) // 1).clip(0, self.levels - 1)


@dataclass(frozen=True)
class Grid:
    """A grid as a config names it. Under `auto`, each run has a range of its own, and pays."""

    levels: int
    range: Range

    @property
    def is_fitted(self) -> bool:
        return self.range == "auto"

    def quantizer(self, coordinates: Any, xp: ModuleType = np) -> Quantizer:
        """The quantizer for each w′ of `coordinates` (..., d), which are arrays of `xp`.

        `auto` takes the entry of RANGES with the least squared rounding error. So a w′ that was
        rounded in this way before stays where it is.
        """
        if not self.is_fitted:
            return Quantizer(self.levels, self.range)
        finite = xp.nan_to_num(xp.asarray(coordinates, dtype=xp.float64))
        finite = finite.clip(-RANGES[-1], RANGES[-1])
        errors = [
            ((Quantizer(self.levels, one).snap(finite) - finite) ** 2).sum(-1) for one in RANGES
        ]
        # A tensor's grid must keep its precision, and an array's is always in float64.
        precision = np.float64 if xp is np else coordinates.dtype
        ranges = xp.asarray(RANGES, dtype=precision, device=finite.device)
        return Quantizer(self.levels, ranges[xp.stack(errors).argmin(0)[..., None]])

    def rounded(self, coordinates: Array) -> Array:
        """The cell centers that stand for each w′ (..., d)."""
        quantizer = self.quantizer(coordinates)
        return quantizer.decode(quantizer.symbols(coordinates))

    def code_length(self, symbols: Array) -> Array:
        """The nats that name a network: its symbols (..., d), and its range if that is fitted."""
        # Training must load without SciPy.
        from slicebound.bounds.quantization import kt_length

        return kt_length(symbols, self.levels) + RANGE_NATS * self.is_fitted
