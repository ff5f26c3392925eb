"""The 0-1 loss: whether the class with the largest logit is wrong."""

from typing import ClassVar

import numpy as np

from slicebound.claims.baseline import constant_error
from slicebound.models.model import Model
from slicebound.records import Array, Points


class ZeroOne:
    """A prediction with a non-finite logit is an error, so a diverged run is never dropped.

    The label −1 stands for a class that the model does not have, and so is always missed.
    """

    name: ClassVar[str] = "zero_one"
    title: ClassVar[str] = "0-1 loss"
    largest: ClassVar[float] = 1
    counts_errors: ClassVar[bool] = True

    @property
    def slope(self) -> float:
        return np.inf

    def values(self, model: Model, weights: Array, points: Points) -> Array:
        logits = model.outputs(weights, points)
        wrong = (logits.argmax(axis=0) != points.y) | ~np.isfinite(logits).all(axis=0)
        return wrong.astype(np.uint8)

    def constant_risk(self, targets: Array) -> float:
        return constant_error(targets)


build = ZeroOne
