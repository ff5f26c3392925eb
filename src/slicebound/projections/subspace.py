"""The affine subspace w = w0 + Θw′ of one ensemble."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slicebound import registry
from slicebound.projections.projection import Projection
from slicebound.records import Array, Arrays


@dataclass(frozen=True)
class Subspace:
    """Θ by its stored factors, and the offset w0 of shape (D,), if there is one."""

    kind: str
    factors: Arrays
    size: int
    d: int
    offset: Array | None = None

    @cached_property
    def projection(self) -> Projection:
        return registry.load("projection", self.kind).build(self.factors, self.size, self.d)

    def weights(self, coordinates: Array) -> Array:
        """w0 + Θw′: (..., d) to (..., D). Diverged runs stay non-finite."""
        with np.errstate(all="ignore"):
            expanded = self.projection.expand(coordinates)
            return expanded if self.offset is None else self.offset + expanded

    def certified_weights(self, coordinates: Array) -> Array:
        """`weights`, summed in float64 and rounded once, and so the same on every processor."""
        with np.errstate(all="ignore"):
            return self.weights(coordinates.astype(np.float64)).astype(coordinates.dtype)
