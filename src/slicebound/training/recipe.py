"""How a network is trained by gradient descent."""

import math
from dataclasses import dataclass

from slicebound.records import Settings
from slicebound.training.quantizer import Grid

# The share of the steps that a fitted grid waits for, since w′ starts far below its final size.
STEPS_BEFORE_FITTING = 1 / 3


@dataclass(frozen=True)
class Recipe:
    """The `train` settings of the config, with a single `penalty`."""

    epochs: int
    batch_size: int
    learning_rate: float
    optimizer: str = "adam"
    momentum: float = 0.9
    schedule: str = "constant"
    weight_decay: float = 0.0
    penalty: float | None = None
    residual_learning_rate: float = 1e-4
    quantizer: Settings | None = None

    def steps(self, n: int) -> int:
        return self.epochs * math.ceil(n / self.batch_size)

    def rate(self, share: float) -> float:
        """The learning rate once `share` of the steps are done."""
        cosine = (1 + math.cos(math.pi * share)) / 2
        return self.learning_rate * (cosine if self.schedule == "cosine" else 1)

    def grid(self, epoch: int, share: float = 1) -> Grid | None:
        """The grid, if a step in this epoch, after `share` of all steps, goes through it."""
        if self.quantizer is None or epoch < self.epochs - self.quantizer["epochs"]:
            return None
        grid = Grid(self.quantizer["levels"], self.quantizer["range"])
        return None if grid.is_fitted and share < STEPS_BEFORE_FITTING else grid
