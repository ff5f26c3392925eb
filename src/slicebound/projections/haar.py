"""A dense Θ, uniform on the matrices with orthonormal columns."""

from types import ModuleType
from typing import Any

import numpy as np

from slicebound.records import Array, Arrays


def orthonormal(rng: np.random.Generator, rows: int, columns: int) -> Array:
    """The Q factor of a Gaussian matrix. Fixing the signs by R's diagonal makes it uniform."""
    q, r = np.linalg.qr(rng.standard_normal((rows, columns)))
    return q * np.where(np.diagonal(r) < 0, -1.0, 1.0)


class Dense:
    def __init__(self, theta: Any) -> None:
        self.theta = theta

    def expand(self, coordinates: Any) -> Any:
        return coordinates @ self.theta.T

    def reduce(self, weights: Any) -> Any:
        return weights @ self.theta


def sample(rng: np.random.Generator, size: int, d: int) -> Arrays:
    return {"theta": orthonormal(rng, size, d)}


def build(factors: dict[str, Any], size: int, d: int, xp: ModuleType = np) -> Dense:
    return Dense(factors["theta"])
