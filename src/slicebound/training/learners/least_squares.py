"""Least squares on a fixed design: w′ = (AᵀA)⁻¹Aᵀy, with A = XΘ."""

import numpy as np

from slicebound.training.learners.exact_fit import ExactFit
from slicebound.training.task import Task, Trained


def build() -> ExactFit:
    return ExactFit(train)


def train(task: Task) -> Trained:
    design = task.subspace.projection.reduce(task.samples[0].x)
    return Trained(task.samples.y @ np.linalg.pinv(design).T)
