"""The losses of a classifier, from its logits."""

from abc import abstractmethod

import numpy as np

from slicebound.models.model import Model
from slicebound.records import Array, Points


class Classifier(Model):
    """A prediction with a non-finite logit is an error, so a diverged run is never dropped."""

    loss = "zero_one"

    @abstractmethod
    def logits(self, weights: Array, points: Points) -> Array:
        """Shape (classes, members, m): NumPy reduces a short axis quickly only if it is first."""

    def training_losses(self, weights: Array, points: Points) -> Array:
        """Cross-entropy, in nats."""
        with np.errstate(all="ignore"):
            logits = self.logits(weights, points).astype(np.float64)
            logits -= logits.max(axis=0)
            return np.log(np.exp(logits).sum(axis=0)) - _of_label(logits, points)

    def losses(self, weights: Array, points: Points) -> Array:
        logits = self.logits(weights, points)
        wrong = (logits.argmax(axis=0) != points.y) | ~np.isfinite(logits).all(axis=0)
        return wrong.astype(np.uint8)

    def ramp_losses(self, weights: Array, points: Points, margin: float) -> Array:
        """min(1, max(0, 1 − g/γ)), where g = f_y − max_{j≠y} f_j and γ is `margin`."""
        logits = self.logits(weights, points)
        is_label = np.arange(len(logits))[:, None, None] == points.y
        with np.errstate(all="ignore"):
            lead = _of_label(logits, points) - np.where(is_label, -np.inf, logits).max(axis=0)
            ramp = np.clip(1 - lead / margin, 0, 1)
        return np.where(np.isfinite(logits).all(axis=0), ramp, 1)


def _of_label(logits: Array, points: Points) -> Array:
    labels = np.broadcast_to(points.y, logits.shape[1:])
    return np.take_along_axis(logits, labels[None], axis=0)[0]
