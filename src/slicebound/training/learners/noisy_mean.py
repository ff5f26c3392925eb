"""The sample mean with noise: w′ = Θᵀz̄ + τε, whose information is known."""

from dataclasses import dataclass, replace

import numpy as np

from slicebound.models.posterior import Posterior, final_noise
from slicebound.training.learner import Effort, Sizes
from slicebound.training.learners import mean
from slicebound.training.task import Task, Trained


@dataclass(frozen=True)
class NoisyMean:
    noise: float
    wants_gpu = leaves_subspace = False

    def train(self, task: Task) -> Trained:
        center = mean.train(task).coordinates
        scales = np.full(center.shape, self.noise)
        posterior = Posterior(center, scales, final_noise(task.generators, task.subspace.d))
        return Trained(posterior.draw(), extras=posterior.arrays())

    def effort(self, sizes: Sizes) -> Effort:
        return replace(mean.build().effort(sizes), stored_bytes=24 * sizes.d)


build = NoisyMean
