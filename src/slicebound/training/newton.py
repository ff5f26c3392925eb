"""Ridge logistic regression by damped Newton steps, batched over runs in float64."""

from typing import cast

import numpy as np

from slicebound.errors import SliceboundError
from slicebound.models.logistic import Logistic
from slicebound.records import Array
from slicebound.training.task import Task, Trained

MAX_STEPS = 200
MAX_HALVINGS = 50
# Newton's decrement at which one more full step leaves an error near its square.
TOLERANCE = 1e-13
CACHED_NUMBERS = 2**16


def train(task: Task) -> Trained:
    ridge = cast(Logistic, task.model).ridge
    runs, n = task.samples.shape
    chunk = max(8, CACHED_NUMBERS // (n * task.subspace.d))
    fits = []
    for start in range(0, runs, chunk):
        samples = task.samples[start : start + chunk]
        x = samples.x.reshape(*samples.shape, -1)
        features = np.concatenate([x, np.ones((*samples.shape, 1))], axis=2)
        signed = task.subspace.projection.reduce(features) * (2.0 * samples.y - 1)[:, :, None]
        fits.append(fit(signed, ridge))
    return Trained(np.concatenate(fits))


def fit(signed: Array, ridge: float) -> Array:
    """Minimize mean_i log(1 + exp(−wᵀa_i)) + (ridge/2)‖w‖² for each run.

    `signed` (runs, n, d) holds a_i = y_i·x_i with y = ±1. A run stops when it has converged, so
    its result does not depend on the others. Returns (runs, d).
    """
    runs, n, d = signed.shape
    columns = np.ascontiguousarray(signed.transpose(0, 2, 1))
    result, active = np.empty((runs, d)), np.arange(runs)
    weights, margins = np.zeros((runs, d)), np.zeros((runs, n))
    for _ in range(MAX_STEPS):
        miss = 1 / (1 + np.exp(np.minimum(margins, 700)))
        gradient = ridge * weights - (columns @ miss[:, :, None])[:, :, 0] / n
        curvature = (miss * (1 - miss) / n)[:, None]
        hessian = (columns * curvature) @ columns.transpose(0, 2, 1) + ridge * np.eye(d)
        step = -np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
        shift = (step[:, None] @ columns)[:, 0]
        decrement = -(gradient * step).sum(axis=1)
        size = _step_sizes(weights, margins, step, shift, decrement, ridge)[:, None]
        weights, margins = weights + size * step, margins + size * shift
        going = decrement > TOLERANCE
        if not going.all():
            result[active] = weights
            active, weights, margins, columns = (
                array[going] for array in (active, weights, margins, columns)
            )
        if not active.size:
            return result
    raise SliceboundError(
        f"Logistic regression did not converge in {MAX_STEPS} steps. Raise model.ridge, or "
        "standardize the features."
    )


def _step_sizes(
    weights: Array, margins: Array, step: Array, shift: Array, decrement: Array, ridge: float
) -> Array:
    """Halve each run's step until the objective falls by a share of what Newton predicts."""

    def objective(runs: Array, size: Array) -> Array:
        moved = margins[runs] + size[:, None] * shift[runs]
        losses = np.maximum(-moved, 0) + np.log1p(np.exp(-np.abs(moved)))
        norms = ((weights[runs] + size[:, None] * step[runs]) ** 2).sum(axis=1)
        return losses.mean(axis=1) + ridge / 2 * norms

    sizes = np.ones(len(weights))
    # Curvature changes by at most e^|shift|, so a step that moves no margin by 1 is safe.
    doubtful = np.flatnonzero(np.abs(shift).max(axis=1) > 1)
    start = objective(doubtful, np.zeros(len(doubtful)))
    for _ in range(MAX_HALVINGS):
        if not doubtful.size:
            break
        size = sizes[doubtful]
        failed = objective(doubtful, size) > start - 1e-4 * size * decrement[doubtful]
        doubtful, start = doubtful[failed], start[failed]
        sizes[doubtful] /= 2
    return sizes
