"""The squared error of a regression, capped at 1 so that the bounds for such losses apply."""

from dataclasses import dataclass

from slicebound.claims.baseline import constant_loss
from slicebound.claims.outcomes import clipped_squared
from slicebound.losses.loss import Loss
from slicebound.models.model import Model
from slicebound.records import Array, Points


@dataclass(frozen=True)
class ClippedSquared(Loss):
    """min(1, ((prediction − y)/s)²), with s = `error_scale` in the target's own units.

    A prediction that is not finite has the loss 1, so a diverged run is never dropped.
    """

    name, title = "clipped_squared", "clipped squared loss"
    largest = 1
    error_scale: float

    @property
    def slope(self) -> float:
        return 2 / self.error_scale

    def values(self, model: Model, weights: Array, points: Points) -> Array:
        return clipped_squared(points.y, model.outputs(weights, points)[0], self.error_scale)

    def constant_risk(self, targets: Array) -> float:
        return constant_loss(targets, self.error_scale)


build = ClippedSquared
