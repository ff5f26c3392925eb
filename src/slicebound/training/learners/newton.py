"""Ridge logistic regression by damped Newton steps, batched over runs in float64."""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np

from slicebound.errors import SliceboundError
from slicebound.models.logistic import Logistic
from slicebound.records import Array
from slicebound.training.learners.exact_fit import ExactFit
from slicebound.training.task import Task, Trained

MAX_STEPS = 200
STRETCH = 1.5
MAX_STRETCHES = 90
# Newton's decrement at which one more full step leaves an error near its square.
TOLERANCE = 1e-13
# On separable data the whole objective can be that small, so the margins must have settled too.
SETTLED_SHIFT = 1e-3
# Beyond this ratio of a squared feature to the ridge, the Hessian's small directions lose digits.
ILL_CONDITIONED = 1e10
CACHED_NUMBERS = 2**17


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
    large = np.abs(signed).max(axis=(1, 2)) > np.sqrt(ILL_CONDITIONED * ridge)
    if not large.any():
        return _minimize(signed, ridge, _solve)
    weights = np.empty((len(signed), signed.shape[2]))
    weights[~large] = _minimize(signed[~large], ridge, _solve)
    # Θ spreads one column in large units, such as a timestamp, over every coordinate. Turning to
    # the principal axes gathers it in one again, and leaves the penalty as it is.
    axes = np.linalg.svd(np.linalg.qr(signed[large], mode="r")).Vh
    turned = _minimize(signed[large] @ axes.mT, ridge, _solve_by_roots)
    weights[large] = (turned[:, None] @ axes)[:, 0]
    return weights


def _solve(signed: Array, columns: Array, curvature: Array, ridge: float, right: Array) -> Array:
    """H⁻¹·right, for the Hessian H = Σ curvature_i a_i a_iᵀ + ridge·I."""
    hessian = (columns * curvature[:, None]) @ signed + ridge * np.eye(signed.shape[2])
    return np.linalg.solve(hessian, right)


def _solve_by_roots(
    signed: Array, columns: Array, curvature: Array, ridge: float, right: Array
) -> Array:
    """The same from a triangular root of H, which loses half as many digits."""
    runs, _, d = signed.shape
    penalty = np.broadcast_to(np.sqrt(ridge) * np.eye(d), (runs, d, d))
    rows = np.concatenate([signed * np.sqrt(curvature)[:, :, None], penalty], axis=1)
    root = cast(Array, np.linalg.qr(rows, mode="r"))
    return np.linalg.solve(root, np.linalg.solve(root.mT, right))


def _minimize(signed: Array, ridge: float, solve: Callable[..., Array]) -> Array:
    runs, n, d = signed.shape
    columns = np.ascontiguousarray(signed.transpose(0, 2, 1))
    result, active = np.empty((runs, d)), np.arange(runs)
    weights, margins = np.zeros((runs, d)), np.zeros((runs, n))
    for _ in range(MAX_STEPS):
        miss = _miss(margins)
        gradient = ridge * weights - (columns @ miss[:, :, None])[:, :, 0] / n
        curvature = miss * (1 - miss) / n
        try:
            step = -solve(signed, columns, curvature, ridge, gradient[:, :, None])[:, :, 0]
        except np.linalg.LinAlgError:
            break
        shift = (step[:, None] @ columns)[:, 0]
        decrement = -np.vecdot(gradient, step)
        size = _step_sizes(weights, margins, step, shift, ridge)[:, None]
        weights, margins = weights + size * step, margins + size * shift
        going = (decrement > TOLERANCE) | (np.abs(shift).max(axis=1) > SETTLED_SHIFT)
        if not going.all():
            result[active] = weights
            active, weights, margins, columns, signed = (
                array[going] for array in (active, weights, margins, columns, signed)
            )
        if not active.size:
            return result
    raise SliceboundError(
        "Logistic regression did not converge. Standardize the features, or raise model.ridge."
    )


def _step_sizes(weights: Array, margins: Array, step: Array, shift: Array, ridge: float) -> Array:
    """For each run, 1 if that is safe, or the last power of STRETCH before the line's minimum.

    The objective is convex, so such a step gains at least 1/STRETCH of what the best one would.
    Far from the solution, Newton's step is mostly too short.
    """
    sizes = np.ones(len(weights))
    # Curvature changes by at most e^|shift|, so a step that moves no margin by 1 is safe.
    runs = np.flatnonzero(np.abs(shift).max(axis=1) > 1)
    along, length = ridge * np.vecdot(weights, step), ridge * np.vecdot(step, step)

    def falls(runs: Array, size: Array) -> Array:
        miss = _miss(margins[runs] + size[:, None] * shift[runs])
        return along[runs] + size * length[runs] <= np.vecdot(miss, shift[runs]) / shift.shape[1]

    short = runs
    for _ in range(MAX_STRETCHES):
        if not short.size:
            break
        short = short[falls(short, STRETCH * sizes[short])]
        sizes[short] *= STRETCH
    long = runs[sizes[runs] == 1]
    for _ in range(MAX_STRETCHES):
        if not long.size:
            break
        long = long[~falls(long, sizes[long])]
        sizes[long] /= STRETCH
    return sizes


def _miss(margins: Array) -> Array:
    """The probability of the wrong label."""
    return 1 / (1 + np.exp(np.minimum(margins, 700)))


build = partial(ExactFit, train)
