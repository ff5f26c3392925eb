"""Members at random weights, and their outputs in plain torch on real rows."""

from contextlib import suppress

import numpy as np
import torch

from slicebound.errors import InputError
from slicebound.models.agreement import Reference
from slicebound.models.custom.module import CustomNetwork
from slicebound.models.randomness import seeded
from slicebound.records import Array

MEMBERS = 3
# The noise is reduced for a module that is only defined near its initialization.
NOISE_SCALES = (1, 0.1, 0.01, 0.001)


class Trial:
    """An initialization would hide faults: a layer that starts at 0 makes every output equal.

    Attributes:
        x: the rows, (m, ...).
        members: for each member, its weights and its outputs (m, outputs) in eval mode.
    """

    def __init__(self, network: CustomNetwork, x: Array) -> None:
        self.network, self.x = network, x
        self.members = [self._member(np.random.default_rng(seed)) for seed in range(MEMBERS)]

    def outputs(self, weights: Array, x: Array) -> Array:
        with seeded(0):
            return self.network.plain(self.network.module(weights), x)

    def _member(self, rng: np.random.Generator) -> Reference:
        """A member as far from an initialization as it can be with no more outputs undefined."""
        start = Reference(self.outputs, self.network.initial_weights(rng), self.x)
        noise = self._spreads(start.weights) * rng.standard_normal(self.network.size, np.float32)
        for scale in NOISE_SCALES:
            with suppress(InputError):
                member = Reference(self.outputs, start.weights + scale * noise, self.x)
                if np.isfinite(member.values).sum() >= np.isfinite(start.values).sum():
                    return member
        return start

    def _spreads(self, weights: Array) -> Array:
        """Each parameter's own size, or that of a usual initialization if it starts smaller."""
        spreads = []
        for value in self.network.unflatten(torch.tensor(weights)).values():
            fan_in = value.shape[1:].numel() if value.ndim > 1 else 4
            size = max(float(value.float().square().mean().sqrt()), max(1, fan_in) ** -0.5)
            spreads.append(np.full(value.numel(), size / 2, np.float32))
        return np.concatenate(spreads)
