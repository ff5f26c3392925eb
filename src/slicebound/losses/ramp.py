"""The ramp loss: a version of the 0-1 loss that changes gradually with the logits."""

from dataclasses import dataclass

import numpy as np

from slicebound.losses.zero_one import ZeroOne
from slicebound.models.classifier import of_label
from slicebound.models.model import Model
from slicebound.records import Array, Points


@dataclass(frozen=True)
class Ramp(ZeroOne):
    """min(1, max(0, 1 − g/γ)), where g = f_y − max_{j≠y} f_j and γ is `margin`."""

    name, title = "ramp", "ramp loss"
    counts_errors = False
    margin: float = 1.0

    @property
    def slope(self) -> float:
        return np.sqrt(2) / self.margin

    def values(self, model: Model, weights: Array, points: Points) -> Array:
        logits = model.outputs(weights, points)
        is_label = np.arange(len(logits))[:, None, None] == points.y
        with np.errstate(all="ignore"):
            lead = of_label(logits, points) - np.where(is_label, -np.inf, logits).max(axis=0)
            ramp = np.clip(1 - lead / self.margin, 0, 1)
        return np.where(np.isfinite(logits).all(axis=0), ramp, 1)


build = Ramp
