"""The trainable state of a chunk of members: on the subspace, or near it."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import torch

from slicebound import registry
from slicebound.kernels.limits import suits_kernel
from slicebound.projections.haar import Dense
from slicebound.projections.subspace import Subspace
from slicebound.training.optimizers import Adam, Momentum
from slicebound.training.quantizer import Quantizer

# With less, kernels for Θ cannot fill their registers, or do not repay their compiling.
FEWEST_KERNEL_MEMBERS, FEWEST_KERNEL_WEIGHTS = 5, 2048

Optimizer = Callable[[torch.Tensor], Adam | Momentum]


class DeviceSubspace:
    """A subspace that acts on tensors. On the CPU it uses NumPy's faster matrix products."""

    def __init__(self, subspace: Subspace, like: torch.Tensor) -> None:
        self.on_cpu = like.device.type == "cpu"
        # Products with a tall factor are faster when it is stored column by column.
        factors = {
            name: self._native(torch.as_tensor(factor).to(like).mT.contiguous().mT)
            for name, factor in subspace.factors.items()
        }
        self.projection = registry.load("projection", subspace.kind).build(
            factors, subspace.size, subspace.d, np if self.on_cpu else torch
        )
        offset = subspace.offset
        self.offset = None if offset is None else torch.as_tensor(offset).to(like).contiguous()

    def weights(self, coordinates: torch.Tensor) -> torch.Tensor:
        """w0 + Θw′."""
        expanded = self.expand(coordinates)
        return expanded if self.offset is None else expanded + self.offset

    def expand(self, coordinates: torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(self.projection.expand(self._native(coordinates)))

    def reduce(self, weights: torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(self.projection.reduce(self._native(weights)))

    def _native(self, tensor: torch.Tensor) -> Any:
        return tensor.numpy() if self.on_cpu else tensor


class KernelSubspace(DeviceSubspace):
    """For a dense Θ on the CPU."""

    def __init__(self, subspace: Subspace, like: torch.Tensor) -> None:
        from slicebound.kernels.theta import ArrangedTheta

        super().__init__(subspace, like)
        self.projection = ArrangedTheta(self.projection.theta)

    def weights(self, coordinates: torch.Tensor) -> torch.Tensor:
        offset = () if self.offset is None else (self.offset.numpy(),)
        return torch.from_numpy(self.projection.expand(coordinates.numpy(), *offset))


def suits_theta_kernel(subspace: Subspace, like: torch.Tensor, members: int) -> bool:
    worthwhile = members >= FEWEST_KERNEL_MEMBERS and subspace.size >= FEWEST_KERNEL_WEIGHTS
    return worthwhile and isinstance(subspace.projection, Dense) and suits_kernel(like, subspace.d)


class State(Protocol):
    """What the training loop needs. `extras` are further results (members, ...) to store."""

    coordinates: torch.Tensor

    @property
    def residual(self) -> torch.Tensor | None: ...

    @property
    def extras(self) -> dict[str, torch.Tensor]: ...

    def weights(self, quantizer: Quantizer | None) -> torch.Tensor:
        """Where the next gradient is taken."""

    def step(self, gradient: torch.Tensor, learning_rate: float) -> None: ...


class OnSubspace:
    """w = w0 + Θw′. With a quantizer, gradients pass straight through the rounding of w′."""

    residual: torch.Tensor | None = None

    def __init__(
        self, subspace: DeviceSubspace, start: torch.Tensor, optimizer: Optimizer, decay: float
    ) -> None:
        self.subspace = subspace
        self.coordinates = start
        self.optimizer = optimizer(start)
        self.decay = decay
        self.extras: dict[str, torch.Tensor] = {}

    def weights(self, quantizer: Quantizer | None) -> torch.Tensor:
        coordinates = self.coordinates
        if quantizer:
            # A coordinate that drifted past the last cell could never come back.
            coordinates = quantizer.snap(coordinates.clamp_(-quantizer.range, quantizer.range))
        return self.subspace.weights(coordinates)

    def step(self, gradient: torch.Tensor, learning_rate: float) -> None:
        self._step_coordinates(self.subspace.reduce(gradient), learning_rate)

    def _step_coordinates(self, gradient: torch.Tensor, learning_rate: float) -> None:
        if self.decay:
            gradient = gradient.add(self.coordinates, alpha=self.decay)
        self.optimizer.step(gradient, learning_rate)


class NearSubspace(OnSubspace):
    """w = w0 + Θw′ + r with r ⊥ Θ, under the penalty λ‖r‖².

    r takes `rate_ratio` times the learning rate of w′: it has D entries to move the network with,
    and at the rate that w′ needs it would swamp the subspace.
    """

    residual: torch.Tensor

    def __init__(
        self,
        subspace: DeviceSubspace,
        start: torch.Tensor,
        optimizer: Optimizer,
        decay: float,
        penalty: float,
        rate_ratio: float,
    ) -> None:
        super().__init__(subspace, start, optimizer, decay)
        self.residual = torch.zeros_like(subspace.expand(start))
        self.residual_optimizer = optimizer(self.residual)
        self.penalty = penalty
        self.rate_ratio = rate_ratio

    def weights(self, quantizer: Quantizer | None) -> torch.Tensor:
        return super().weights(quantizer) + self.residual

    def step(self, gradient: torch.Tensor, learning_rate: float) -> None:
        along = self.subspace.reduce(gradient)
        across = (gradient - self.subspace.expand(along)).add_(
            self.residual, alpha=2 * self.penalty
        )
        self._step_coordinates(along, learning_rate)
        self.residual_optimizer.step(across, learning_rate * self.rate_ratio)
        # Adam rescales each entry, which turns the step partly back into the subspace.
        self.residual.sub_(self.subspace.expand(self.subspace.reduce(self.residual)))
