"""Two-class logistic regression. The weights are the slopes, and then the intercept."""

import math
from typing import Any

import numpy as np

from slicebound.errors import InputError
from slicebound.models.classifier import Classifier
from slicebound.models.model import inner_products
from slicebound.records import Array, Points


class Logistic(Classifier):
    def __init__(self, features: int, ridge: float) -> None:
        self.size = features + 1
        self.ridge = ridge

    def logits(self, weights: Array, points: Points) -> Array:
        log_odds = self._log_odds(weights, points)
        return np.stack([np.zeros_like(log_odds), log_odds])

    def training_losses(self, weights: Array, points: Points) -> Array:
        against = self._log_odds(weights, points) * (1 - 2 * points.y)
        return np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))

    def module(self, weights: Array) -> Any:
        """Its single output is the log-odds of class 1."""
        from slicebound.models.modules import affine

        return affine(weights[:-1], weights[-1:])

    def _log_odds(self, weights: Array, points: Points) -> Array:
        x = points.x.reshape(*points.shape, -1)
        return inner_products(weights[:, :-1], x) + weights[:, -1:]


def build(input_shape: tuple[int, ...], classes: int, ridge: float) -> Logistic:
    if classes != 2:
        raise InputError(
            f"logistic needs two classes, and this data has {classes}. "
            "For a linear classifier use {name: mlp, hidden: []}."
        )
    return Logistic(math.prod(input_shape), ridge)
