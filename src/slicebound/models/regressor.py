"""A network with one output as a predictor of numbers, in the units that the user gave them in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from slicebound.models.model import Judge, Model
from slicebound.records import Array, Arrays, Points


@dataclass(frozen=True)
class Units:
    """The prediction is center + scale · output, so that the network learns numbers near 1."""

    center: float
    scale: float


class Regressor(Model):
    linear = False

    def __init__(self, network: Model, units: Units) -> None:
        self.network, self.units = network, units
        self.size, self.dtype, self.output_scale = network.size, network.dtype, units.scale

    def for_learner(self) -> Model:
        return self.network

    def points_for_learner(self, points: Points) -> Points:
        targets = (points.pool_y - self.units.center) / self.units.scale
        return Points(points.pool_x, targets, points.rows)

    def outputs(self, weights: Array, points: Points) -> Array:
        outputs = self.network.outputs(weights, points).astype(np.float64)
        return self.units.center + self.units.scale * outputs

    def certified_outputs(self, weights: Array, x: Array) -> Array:
        return self.units.center + self.units.scale * self.network.certified_outputs(weights, x)

    def frozen(self) -> Arrays:
        return self.network.frozen()

    def training_losses(self, weights: Array, points: Points) -> Array:
        """Half the squared error, in the network's units."""
        with np.errstate(all="ignore"):
            return ((self.outputs(weights, points)[0] - points.y) / self.units.scale) ** 2 / 2

    def move(self, device: str, x: Array) -> str:
        return self.network.move(device, x)

    def initial_weights(self, rng: np.random.Generator) -> Array:
        return self.network.initial_weights(rng)

    def module(self, weights: Array) -> Any:
        from slicebound.models.modules import InUnits

        return InUnits(self.network.module(weights), self.units.center, self.units.scale).eval()

    def verify(
        self, member_weights: Callable[[int], Array], samples: Points, losses: Array, loss: Judge
    ) -> None:
        def in_units(network: Model, weights: Array, points: Points) -> Array:
            return loss(Regressor(network, self.units), weights, points)

        self.network.verify(member_weights, samples, losses, in_units)
