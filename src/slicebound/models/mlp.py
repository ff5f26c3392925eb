"""A fully connected ReLU network."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from torch import nn

from slicebound.models.network import Network
from slicebound.records import Array


class Mlp(Network):
    def __init__(self, input_shape: tuple[int, ...], classes: int, hidden: Sequence[int]) -> None:
        self.widths = (math.prod(input_shape), *hidden, classes)
        super().__init__(self._layers, input_shape)

    def initial_weights(self, rng: np.random.Generator) -> Array:
        """nn.Linear's law, uniform on ±1/√fan-in, without building a module for each run."""
        limits = [1 / math.sqrt(inputs) for inputs in self.widths[:-1]]
        counts = [(inputs + 1) * outputs for inputs, outputs in pairwise(self.widths)]
        uniform = 2 * rng.random(self.size, dtype=np.float32) - 1
        return uniform * np.repeat(np.array(limits, np.float32), counts)

    def layer_norms(self, weights: Array) -> tuple[Array, Array]:
        """Each layer's spectral norm and bias norm, (members, layers); infinite if diverged."""
        finite = np.isfinite(weights).all(axis=1, keepdims=True)
        rest = np.where(finite, weights, 0).astype(np.float64)
        spectral, bias = [], []
        for inputs, outputs in pairwise(self.widths):
            matrix, vector, rest = np.split(rest, [inputs * outputs, (inputs + 1) * outputs], 1)
            spectral.append(np.linalg.norm(matrix.reshape(-1, outputs, inputs), 2, axis=(1, 2)))
            bias.append(np.linalg.norm(vector, axis=1))
        return np.where(finite, np.stack(spectral, 1), np.inf), np.stack(bias, 1)

    def _layers(self) -> nn.Module:
        layers: list[nn.Module] = [nn.Flatten()]
        for inputs, outputs in pairwise(self.widths):
            layers += [nn.Linear(inputs, outputs), nn.ReLU()]
        return nn.Sequential(*layers[:-1])


build = Mlp
