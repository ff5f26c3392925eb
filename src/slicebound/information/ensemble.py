"""What an estimator is given for one Θ, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from slicebound.data.source import Source
from slicebound.models.model import Model
from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Arrays, Estimate, Points, Progress, diverged
from slicebound.seeding import Streams

MAX_CONTROLS = 8
EXPANDED_NUMBERS = 2**23


@dataclass(frozen=True)
class Ensemble:
    """All the training runs that share one projection Θ.

    `coordinates` holds each run's trained w′, of shape (runs, d). `samples` holds the points that
    each run was trained on, of shape (runs, n). `extras` holds any further arrays that the learner
    stored, of shape (runs, ...).
    """

    coordinates: Array
    samples: Points
    model: Model
    source: Source
    subspace: Subspace
    streams: Streams
    device: str = "cpu"
    extras: Arrays = field(default_factory=dict)

    def decoupled(self) -> "Ensemble":
        """The same weights beside samples that they never saw, so the true information is 0."""
        runs, n = self.samples.shape
        return replace(self, samples=self.source.draw(self.streams.each("control", range(runs)), n))

    def finite_coordinates(self) -> Array:
        """w′ with every diverged run moved to the origin."""
        return np.where(diverged(self.coordinates)[:, None], 0, self.coordinates).astype(np.float64)

    def point(self, index: int) -> Array:
        """Z_i as a vector for each run: the flattened input, then the target or one-hot label."""
        points = self.samples[:, index]
        classes = self.source.classes
        y = np.eye(classes)[points.y] if classes > 2 else points.y[:, None]
        return np.concatenate([points.x.reshape(len(y), -1), y], axis=1, dtype=np.float64)

    def training_losses(self, runs: Array, points: Points) -> Array:
        """The smooth training loss of each run's weights w0 + Θw′, of shape (len(runs), m).

        `points` has shape (m,) if the runs share them, and (len(runs), m) if each has its own.
        """
        step = max(1, EXPANDED_NUMBERS // self.model.size)
        parts = [slice(start, start + step) for start in range(0, len(runs), step)]
        return np.concatenate(
            [
                self.model.training_losses(
                    self.subspace.weights(self.coordinates[runs[part]]),
                    points if len(points.shape) == 1 else points[part],
                )
                for part in parts
            ]
        )


@dataclass(frozen=True)
class EnsembleEstimate:
    """Estimates of I(W′; Z_i) by index and, from a pooling estimator, of I(W′; Z_J).

    J is an index drawn uniformly. A control is the same estimate for samples that the weights
    never saw, where the true information is 0.

    `saturated` says whether the information is too large for the estimator to measure, so that
    the estimates may be far short. It is one answer for all indices, or one for each.
    """

    by_index: Sequence[Estimate]
    controls: Sequence[Estimate]
    pooled: Estimate | None = None
    pooled_control: Estimate | None = None
    saturated: Sequence[bool] | bool = False
    pooled_saturated: bool = False


Pair = tuple[Ensemble, int, int]
"""An ensemble, a sample index, and 1 if the pair is a control and otherwise 0."""


def by_index(
    ensemble: Ensemble, indices: int, progress: Progress, estimate: Callable[[*Pair], Estimate]
) -> EnsembleEstimate:
    """Run a per-index estimator on an ensemble's pairs."""
    pairs, results = pairs_of(ensemble, indices), []
    for pair in pairs:
        results.append(estimate(*pair))
        progress(len(results) / len(pairs))
    return with_controls(results, indices)


def pairs_of(ensemble: Ensemble, indices: int) -> list[Pair]:
    """The pairs to estimate: the first `indices` indices, then controls for up to 8 of them."""
    independent = ensemble.decoupled()
    pairs = [(ensemble, index, 0) for index in range(indices)]
    return pairs + [(independent, index, 1) for index in range(min(indices, MAX_CONTROLS))]


def with_controls(results: Sequence[Estimate], indices: int) -> EnsembleEstimate:
    """Split the results for the pairs of `pairs_of` into estimates and controls.

    An index that has no control of its own gets the mean of the controls.
    """
    controls = list(results[indices:])
    values = np.array([control.value for control in controls])
    spread = values.std(ddof=1) if len(values) > 1 else np.nan
    # An estimator that reports no error gets the scatter of its controls.
    results = [Estimate(r.value, spread if np.isnan(r.stderr) else r.stderr) for r in results]
    typical = np.fmax(spread, np.sqrt(np.mean([r.stderr**2 for r in results[indices:]])))
    shared = Estimate(values.mean(), typical / np.sqrt(len(values)))
    return EnsembleEstimate(
        results[:indices], [*results[indices:], *[shared] * (indices - len(controls))]
    )
