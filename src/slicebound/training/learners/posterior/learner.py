"""The posterior learner: each run learns a Gaussian Q over w′, and draws its network from it."""

from typing import Any

from slicebound.training.learner import Effort, Sizes
from slicebound.training.learners.posterior.terms import REFRESH_STEPS, PosteriorTerms
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task, Trained


class PosteriorLearner:
    wants_gpu, leaves_subspace = True, False

    def __init__(self, posterior: dict[str, Any], **settings: Any) -> None:
        self.recipe, self.terms = Recipe(**settings), PosteriorTerms(**posterior)

    def train(self, task: Task) -> Trained:
        from slicebound.training.learners.posterior.descent import learn_posterior

        return learn_posterior(task, self.recipe, self.terms)

    def effort(self, sizes: Sizes) -> Effort:
        """Every step takes two gradients."""
        batch, factor = min(sizes.n, self.recipe.batch_size), self.terms.factor_size(sizes.d)
        steps = self.recipe.steps(sizes.n)
        refresh = 8 * factor**1.5 if self.terms.covariance == "full" else 0
        each_step = 8 * sizes.theta_products + 20 * sizes.size + 40 * factor
        return Effort(
            2 * steps,
            passes=6 * self.recipe.epochs * sizes.n,
            operations=steps * (each_step + refresh / REFRESH_STEPS),
            stored_bytes=4 * factor + 12 * sizes.d + 8,
            working_bytes=32 * batch * sizes.activations + 32 * factor + 8 * steps * sizes.d,
        )


build = PosteriorLearner
