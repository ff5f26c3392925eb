"""The paper's learner: minibatch gradient descent, on the subspace or near it."""

from typing import Any

from slicebound.training.learner import Effort, Sizes
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task, Trained


class NetworkLearner:
    wants_gpu = True

    def __init__(self, **settings: Any) -> None:
        self.recipe = Recipe(**settings)
        self.leaves_subspace = self.recipe.penalty is not None

    def train(self, task: Task) -> Trained:
        from slicebound.training.descent import descend

        return descend(task, self.recipe)

    def effort(self, sizes: Sizes) -> Effort:
        batch, steps = min(sizes.n, self.recipe.batch_size), self.recipe.steps(sizes.n)
        each_step = (4 * sizes.theta_products + 20 * sizes.size) * (1 + 2 * self.leaves_subspace)
        return Effort(
            steps,
            passes=3 * self.recipe.epochs * sizes.n,
            operations=steps * each_step,
            stored_bytes=4 * sizes.size * self.leaves_subspace,
            working_bytes=16 * batch * sizes.activations,
        )


build = NetworkLearner
