"""A batch of MINE critics, T(x, y) = vᵀ relu(A[x; y; 1]), with the gradient written out."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch

from slicebound.kernels.limits import suits_kernel
from slicebound.kernels.tensors import product
from slicebound.training.optimizers import Adam


class Critics:
    """Independent critics in one tensor of shape (critics, inputs + 1, hidden).

    The first rows of a critic are Aᵀ and the last is v. There is no output bias, since it cancels
    in the Donsker-Varadhan objective. x is (m, d) or (critics, m, d). Each critic has its own
    y (critics, copies·m, q), which ends in a constant 1 and pairs with x repeated `copies` times.
    """

    def __init__(
        self,
        generators: Sequence[np.random.Generator],
        x_width: int,
        y_width: int,
        hidden: int,
        like: torch.Tensor,
    ) -> None:
        inputs = x_width + y_width
        initial = np.stack([rng.uniform(-1, 1, (inputs + 1, hidden)) for rng in generators])
        initial[:, :-1] /= math.sqrt(inputs - 1)
        initial[:, -1] /= math.sqrt(hidden)
        self.parameters = torch.as_tensor(initial).to(like)
        self.gradient = torch.empty_like(self.parameters)
        widths = [x_width, y_width, 1]
        self.on_x, self.on_y, self.output = self.parameters.split(widths, dim=1)
        self.x_slot, self.y_slot, self.output_slot = self.gradient.split(widths, dim=1)
        self.optimizer = Adam(self.parameters)
        self.log_average: torch.Tensor | None = None
        # One tensor for each name and number of rows, which every step reuses.
        self._buffer = cache(lambda name, rows: like.new_empty(len(generators), rows, hidden))

    def scores(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        """T, of shape (critics, copies·m). x is multiplied once for all its copies."""
        critics, count, _ = y.shape
        shared = product(x, self.on_x, self._buffer("shared", x.shape[-2]))
        hidden = product(y, self.on_y, self._buffer("hidden", count))
        hidden.view(critics, -1, *shared.shape[1:]).add_(shared[:, None])
        return product(hidden.relu_(), self.output.mT, x.new_empty(critics, count, 1))[:, :, 0]

    def ascend(
        self, x: torch.Tensor, y: torch.Tensor, learning_rate: float, decay: float | None
    ) -> None:
        """One Adam step up mean T(joint) − log mean exp T(shuffled).

        y holds the rows that belong to x, and then as many shuffled ones. With `decay`, a moving
        average replaces the batch's mean of exp T in the gradient's denominator.
        """
        small = suits_kernel(y, *self.parameters.shape[1:], x.shape[-2])
        (self.gradient_by_kernel if small else self.gradient_by_products)(x, y, decay)
        self.optimizer.step(self.gradient, learning_rate)

    def gradient_by_kernel(self, x: torch.Tensor, y: torch.Tensor, decay: float | None) -> None:
        from slicebound.kernels.compiler import program
        from slicebound.kernels.mine import critic_gradient

        blend = [-math.inf, 0.0]
        if self.log_average is None:
            self.log_average = y.new_zeros(len(y), 1)
        elif decay is not None:
            blend = [math.log(decay), math.log1p(-decay)]
        inputs = self.parameters, x.expand(len(y), -1, -1), y, y.new_tensor(blend)
        tensors = (*inputs, self.log_average, self.gradient)
        program.run(critic_gradient, *(tensor.numpy() for tensor in tensors))

    def gradient_by_products(self, x: torch.Tensor, y: torch.Tensor, decay: float | None) -> None:
        batch = x.shape[-2]
        slope = self.scores(x, y)
        slope[:, batch:] = self._tilt(slope[:, batch:], decay)
        slope[:, :batch] = -1 / batch

        # With a scalar output, products with the ReLU mask give both layers' gradients.
        mask = self._buffer("hidden", 2 * batch).sign_()
        product((y * slope[:, :, None]).mT, mask, self.y_slot)
        both = self._buffer("shared", batch)
        torch.addcmul(
            mask[:, :batch], mask[:, batch:], slope[:, batch:, None], value=-batch, out=both
        )
        product(x.mT / -batch, both, self.x_slot)
        first = self.gradient[:, :-1]
        self.output_slot.copy_((first * self.parameters[:, :-1]).sum(dim=1, keepdim=True))
        first.mul_(self.output)

    def _tilt(self, shuffled: torch.Tensor, decay: float | None) -> torch.Tensor:
        if decay is None:
            return shuffled.softmax(dim=1)
        log_sum = shuffled.logsumexp(dim=1, keepdim=True)
        log_batch = math.log(shuffled.shape[1])
        log_mean = log_sum - log_batch
        if self.log_average is not None:
            log_mean = torch.logaddexp(
                self.log_average + math.log(decay), log_mean + math.log1p(-decay)
            )
        self.log_average = log_mean
        return (shuffled - log_mean - log_batch).exp()
