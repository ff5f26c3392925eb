"""The minimizer of Σ‖Θw′ − z_i‖²: w′ = Θᵀz̄."""

from functools import partial

from slicebound.training.learners.exact_fit import ExactFit
from slicebound.training.task import Task, Trained


def train(task: Task) -> Trained:
    return Trained(task.subspace.projection.reduce(task.samples.x.mean(axis=1)))


build = partial(ExactFit, train)
