"""Θ = I: the unsliced model."""

from types import ModuleType
from typing import Any

import numpy as np

from slicebound.records import Arrays


class Identity:
    def expand(self, coordinates: Any) -> Any:
        return coordinates

    def reduce(self, weights: Any) -> Any:
        return weights


def sample(rng: np.random.Generator, size: int, d: int) -> Arrays:
    return {}


def build(factors: dict[str, Any], size: int, d: int, xp: ModuleType = np) -> Identity:
    return Identity()
