"""The 0-1 loss: whether the class with the largest logit is wrong."""

import numpy as np

from slicebound.claims.baseline import constant_error
from slicebound.claims.outcomes import predicted_classes, wrong
from slicebound.losses.loss import Loss
from slicebound.models.model import Model
from slicebound.records import Array, Points


class ZeroOne(Loss):
    """A prediction with a non-finite logit is an error, so a diverged run is never dropped.

    The label −1 stands for a class that the model does not have, and so is always missed.
    """

    name, title = "zero_one", "0-1 loss"
    largest, counts_errors = 1, True

    def values(self, model: Model, weights: Array, points: Points) -> Array:
        return wrong(points.y, predicted_classes(model.outputs(weights, points))).astype(np.uint8)

    def constant_risk(self, targets: Array) -> float:
        return constant_error(targets)


build = ZeroOne
