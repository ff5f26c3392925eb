"""A batch of MINE critics, T(u) = vᵀ relu(A[u; 1]), with the gradient written out."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from slicebound.optimizers import Adam
from slicebound.tensors import product


class Critics:
    """Independent critics in one tensor of shape (critics, inputs + 1, hidden).

    `inputs` counts the trailing constant 1. The first rows of a critic are Aᵀ and the last is v.
    There is no output bias, since it cancels in the Donsker-Varadhan objective.
    """

    def __init__(
        self,
        generators: Sequence[np.random.Generator],
        inputs: int,
        hidden: int,
        like: torch.Tensor,
    ) -> None:
        initial = np.stack([rng.uniform(-1, 1, (inputs + 1, hidden)) for rng in generators])
        initial[:, :-1] /= math.sqrt(inputs - 1)
        initial[:, -1] /= math.sqrt(hidden)
        self.parameters = torch.as_tensor(initial).to(like)
        self.first, self.second = self.parameters[:, :-1], self.parameters[:, -1:]
        self.optimizer = Adam(self.parameters)
        self.gradient = torch.empty_like(self.parameters)
        self.log_average: torch.Tensor | None = None
        self.hidden: dict[int, torch.Tensor] = {}

    def scores(self, inputs: torch.Tensor) -> torch.Tensor:
        """T of inputs (critics, m, inputs): shape (critics, m)."""
        critics, count, _ = inputs.shape
        if count not in self.hidden:
            self.hidden[count] = inputs.new_empty(critics, count, self.first.shape[2])
        hidden = product(inputs, self.first, self.hidden[count]).relu_()
        return product(hidden, self.second.mT, inputs.new_empty(critics, count, 1))[:, :, 0]

    def ascend(self, inputs: torch.Tensor, learning_rate: float, decay: float | None) -> None:
        """One Adam step up mean T(joint) − log mean exp T(shuffled).

        `inputs` (critics, 2·batch, inputs) holds the joint rows and then the shuffled ones, and
        is overwritten. With `decay`, a moving average replaces the batch's mean of exp T in the
        gradient's denominator.
        """
        batch = inputs.shape[1] // 2
        slope = self.scores(inputs)
        shuffled = slope[:, batch:]
        if decay is None:
            shuffled.copy_(shuffled.softmax(dim=1))
        else:
            log_mean = shuffled.logsumexp(dim=1, keepdim=True) - math.log(batch)
            if self.log_average is not None:
                log_mean = torch.logaddexp(
                    self.log_average + math.log(decay), log_mean + math.log1p(-decay)
                )
            self.log_average = log_mean
            shuffled.sub_(log_mean).exp_().div_(batch)
        slope[:, :batch] = -1 / batch

        # With a scalar output, one product with the ReLU mask gives both layers' gradients.
        mask = self.hidden[2 * batch].sign_()
        masked = product(inputs.mul_(slope[:, :, None]).mT, mask, self.gradient[:, :-1])
        self.gradient[:, -1] = (masked * self.first).sum(dim=1)
        masked.mul_(self.second)
        self.optimizer.step(self.gradient, learning_rate)
