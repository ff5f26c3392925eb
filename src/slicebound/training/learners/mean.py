"""The minimizer of Σ‖Θw′ − z_i‖²: w′ = Θᵀz̄."""

from slicebound.training.learners.exact_fit import ExactFit
from slicebound.training.task import Task, Trained


def build() -> ExactFit:
    return ExactFit(train)


def train(task: Task) -> Trained:
    return Trained(task.subspace.projection.reduce(task.samples.x.mean(axis=1)))
