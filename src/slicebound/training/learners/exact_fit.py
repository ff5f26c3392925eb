"""A learner that solves for its weights with NumPy, and so has nothing to tune."""

from collections.abc import Callable
from dataclasses import dataclass

from slicebound.training.learner import Effort, Sizes
from slicebound.training.task import Task, Trained


@dataclass(frozen=True)
class ExactFit:
    """`bytes_per_coordinate` is what it stores besides w′."""

    train: Callable[[Task], Trained]
    bytes_per_coordinate: int = 0
    wants_gpu = leaves_subspace = False

    def effort(self, sizes: Sizes) -> Effort:
        d, n = sizes.d, sizes.n
        return Effort(
            operations=n * (20 * d**2 + 8000 * sizes.features),
            stored_bytes=self.bytes_per_coordinate * d,
            working_bytes=192 * d * (d + n),
        )
