"""A learner that solves for its weights with NumPy, and so has nothing to tune."""

from collections.abc import Callable
from dataclasses import dataclass

from slicebound.training.learner import Effort, Sizes
from slicebound.training.task import Task, Trained


@dataclass(frozen=True)
class ExactFit:
    fit: Callable[[Task], Trained]
    wants_gpu = leaves_subspace = False

    def train(self, task: Task) -> Trained:
        return self.fit(task)

    def effort(self, sizes: Sizes) -> Effort:
        d, n = sizes.d, sizes.n
        return Effort(
            operations=n * (20 * d**2 + 8000 * sizes.features), working_bytes=192 * d * (d + n)
        )
