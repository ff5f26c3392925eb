"""The sample mean with noise: w′ = Θᵀz̄ + τε, whose information is known."""

from functools import partial

import numpy as np

from slicebound.models.posterior import Posterior, final_noise
from slicebound.training.learners import mean
from slicebound.training.learners.exact_fit import ExactFit
from slicebound.training.task import Task, Trained


def train(task: Task, noise: float) -> Trained:
    center = mean.train(task).coordinates
    scales = np.full(center.shape, noise)
    posterior = Posterior(center, scales, final_noise(task.generators, task.subspace.d))
    return Trained(posterior.draw(), extras=posterior.arrays())


def build(noise: float) -> ExactFit:
    return ExactFit(partial(train, noise=noise), bytes_per_coordinate=24)
