"""What training and estimation need from a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np

from slicebound.records import Array, Arrays, Points


class Model(ABC):
    """A family of predictors, evaluated for many members at once.

    Weights have shape (members, D). Points have shape (m,), shared by all members, or
    (members, m). Losses have shape (members, m).

    Attributes:
        size: D.
        linear: whether a source's closed-form risk applies.
        output_scale: how much larger its outputs are than those of `for_learner`.
    """

    size: int
    linear: bool = True
    dtype: type = np.float64
    output_scale: float = 1

    @abstractmethod
    def training_losses(self, weights: Array, points: Points) -> Array:
        """The smooth loss that training minimizes."""

    @abstractmethod
    def outputs(self, weights: Array, points: Points) -> Array:
        """What the members predict, of shape (outputs, members, m)."""

    def certified_outputs(self, weights: Array, x: Array) -> Array:
        """One member's outputs (m, outputs), computed as a certificate's folder computes them."""
        return self.outputs(weights[None], Points.of(x, np.zeros(len(x))))[:, 0].T

    def frozen(self) -> Arrays:
        """Its numbers beside the weights, if another machine might build them otherwise."""
        return {}

    def for_learner(self) -> "Model":
        """The model that a learner trains, which has the same weights."""
        return self

    def points_for_learner(self, points: Points) -> Points:
        """The points with the targets that `for_learner` should output."""
        return points

    def move(self, device: str, x: Array) -> str:
        """Compute `outputs` on this device from now on, and return the device to train on.

        That is "cpu" for a model that does not work there, as tried on the inputs x (m, ...).
        """
        return device

    def initial_weights(self, rng: np.random.Generator) -> Array:
        """Where training starts, of shape (D,)."""
        return np.zeros(self.size, self.dtype)

    @abstractmethod
    def module(self, weights: Array) -> Any:
        """One member, with weights (D,), as a torch.nn.Module."""

    def verify(  # noqa: B027
        self, member_weights: Callable[[int], Array], samples: Points, losses: Array, loss: "Judge"
    ) -> None:
        """Raise unless a run's `module` has the `losses` (runs, n) reported on its sample.

        A model that is a formula has no second implementation to differ from, and loads no torch.
        """


Judge = Callable[[Model, Array, Points], Array]
"""A loss (members, m), of a model with weights (members, D) at some points."""


@runtime_checkable
class ReluNetwork(Protocol):
    """A stack of linear layers with ReLU between them, whose Lipschitz constant can be bounded."""

    def layer_norms(self, weights: Array) -> tuple[Array, Array]:
        """Each layer's spectral norm and bias norm, (members, layers)."""


def inner_products(weights: Array, x: Array) -> Array:
    """⟨w, x⟩ for weights (members, D) and x (m, D) or (members, m, D)."""
    return weights @ x.T if x.ndim == 2 else (x @ weights[:, :, None])[:, :, 0]
