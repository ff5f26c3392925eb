"""The squared distance from the target, which the two Gaussian problems are judged by."""

from slicebound.losses.loss import Loss
from slicebound.models.model import Model
from slicebound.records import Array, Points


class Squared(Loss):
    """Its models are fitted by least squares, so it is the loss that they train on."""

    name, title = "squared", "squared loss"

    def values(self, model: Model, weights: Array, points: Points) -> Array:
        return model.training_losses(weights, points)


build = Squared
