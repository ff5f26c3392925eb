"""What the rest of the program needs to know of a loss."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

from slicebound.models.model import Model
from slicebound.records import Array, Points


class Loss(ABC):
    """Each module of this package derives one from this, and calls it `build` too.

    Attributes:
        name: how the tables call it.
        title: how the figures call it.
        largest: its values lie between 0 and this, which may be infinite.
        counts_errors: whether it is 1 for a wrong class and otherwise 0, so that its mean is an
            error rate.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    largest: ClassVar[float] = math.inf
    counts_errors: ClassVar[bool] = False

    @property
    def slope(self) -> float:
        """The most that it changes for each unit of distance between outputs. May be infinite."""
        return math.inf

    @abstractmethod
    def values(self, model: Model, weights: Array, points: Points) -> Array:
        """The loss (members, m) of weights (members, D), at points (m,) or (members, m)."""

    def constant_risk(self, targets: Array) -> float:
        """The mean loss on `targets` of the best prediction that ignores its input, or NaN."""
        return math.nan
