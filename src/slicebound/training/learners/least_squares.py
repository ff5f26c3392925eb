"""Least squares on a fixed design: w′ = (AᵀA)⁻¹Aᵀy, with A = XΘ."""

from functools import partial

import numpy as np

from slicebound.training.learners.exact_fit import ExactFit
from slicebound.training.task import Task, Trained


def train(task: Task) -> Trained:
    design = task.subspace.projection.reduce(task.samples[0].x)
    return Trained(task.samples.y @ np.linalg.pinv(design).T)


build = partial(ExactFit, train)
