"""The learner of a pretrained model: few, long runs, which end on a short code."""

import math
from typing import Any

from slicebound.training.learner import Effort, Sizes
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task, Trained


class TuningLearner:
    """`steps` replaces the recipe's epochs, if it is given."""

    wants_gpu, leaves_subspace = True, False

    def __init__(self, steps: int | None, **settings: Any) -> None:
        self.recipe, self.steps = Recipe(**settings), steps

    def steps_for(self, n: int) -> int:
        return self.steps or self.recipe.epochs * math.ceil(n / self.recipe.batch_size)

    def train(self, task: Task) -> Trained:
        from slicebound.tuning.descent import tune

        return tune(task, self.recipe, self.steps_for(task.samples.shape[1]))

    def effort(self, sizes: Sizes) -> Effort:
        """The frozen weights need no gradient, so a backward pass costs at most a forward one."""
        steps = self.steps_for(sizes.n)
        rows = steps * sizes.n // math.ceil(sizes.n / self.recipe.batch_size)
        curvature = sizes.d**2 * (self.recipe.optimizer == "newton")
        operations = 4 * rows * sizes.theta_products + steps * curvature * sizes.d
        held = 12 * min(sizes.n, self.recipe.batch_size) * sizes.size + 48 * curvature
        return Effort(steps, 2 * rows, operations, working_bytes=held)


build = TuningLearner
