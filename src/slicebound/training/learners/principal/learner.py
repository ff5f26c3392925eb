"""The learner of `covariance: principal`: a linear model's posterior, trained for its certificate.

The prior N(0, s²I) is the same in every orthonormal basis. So Q may be diagonal in the principal
axes of the run's own inputs, and choosing those axes costs no nats.
"""

from slicebound.training.learner import Effort, Sizes
from slicebound.training.learners.posterior.learner import PosteriorLearner
from slicebound.training.learners.principal.limits import LEARNED_AXES, turned_axes
from slicebound.training.task import Task, Trained


class PrincipalLearner(PosteriorLearner):
    def train(self, task: Task) -> Trained:
        from slicebound.training.learners.principal.descent import learn_principal

        return learn_principal(task, self.recipe, self.terms)

    def effort(self, sizes: Sizes) -> Effort:
        width, sliced = sizes.features + 1, sizes.d < sizes.size
        axes, learned = (sizes.d, width) if sliced else (width, min(width, LEARNED_AXES))
        steps = self.recipe.steps(sizes.n)
        dense = sizes.d * sizes.size * sliced
        finding = 6 * sizes.n * width**2 + 30 * axes**3 + 8 * dense * (width + axes)
        outputs = sizes.size // width
        turned = 0 if sliced else turned_axes(sizes.n, width, outputs)
        finding += 4 * sizes.n * outputs * turned**2
        each_point = (8 * learned + 60 * turned + 2000) * outputs + 100 * learned
        held = 12 * sizes.n * width + 4 * sizes.n * outputs * turned
        return Effort(
            4 * steps,
            operations=finding + self.recipe.epochs * sizes.n * each_point + 20 * steps * dense,
            stored_bytes=4 * axes**2 + 4 * outputs * turned**2 + 16 * sizes.d + 16,
            working_bytes=2e8 + held + 40 * max(axes, width) ** 2 + 32 * dense,
        )


build = PrincipalLearner
