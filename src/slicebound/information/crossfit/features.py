"""What the crossfit critic sees of a run and a point: its loss there, beside other runs' losses.

The evidence that a run trained on z is that its loss at z is lower than other runs' loss at z.
For a regular learner the log density ratio is −n^(−1/2) aᵀC^(−1/2)v(z), where v is an
orthonormal basis of the ways in which losses vary between runs, a holds this run's coordinates
in it, and C is their covariance. Multiplying by C^(−1/2) is called whitening: it gives every
direction the same variance. The whitened features are regularized versions of that form.

Reference runs are the runs that others are compared with. Probe points are points shared by all
runs, at which the basis v and each run's coordinates are measured.
"""

import numpy as np

from slicebound.records import Array

WHITENING = (0.1, 0.01)
RANK_TOLERANCE = 1e-5
LARGEST_LOSS = 1e4
SMALLEST_UNIT = 1e-12


class LossScale:
    """Divides losses by a typical run's mean loss, and returns them as float32.

    Huge and non-finite losses, such as those of a diverged run, are set to a cap.
    """

    def __init__(self, losses: Array) -> None:
        means = losses.mean(axis=1)
        means = means[np.isfinite(means) & (means > 0)]
        self.typical = float(np.median(means)) if means.size else 1.0

    def __call__(self, losses: Array) -> Array:
        capped = np.fmin(np.abs(losses), LARGEST_LOSS * self.typical)
        return (capped / self.typical).astype(np.float32)


class Whitener:
    """Features of one view of the losses, fitted on probe points and on runs of one fold.

    Args:
        reference: (references, probes), the reference runs' losses at the probe points.
        fitting: (runs, probes), the losses there of the fold's other runs.
    """

    def __init__(self, reference: Array, fitting: Array) -> None:
        self.probe_mean = reference.mean(axis=0)
        centered = (reference - self.probe_mean).astype(np.float64)
        # A constant added to one run's loss at every point says nothing about any point.
        self.levels = centered.mean(axis=1)
        centered -= self.levels[:, None]
        probes = centered.shape[1]
        variances, directions = np.linalg.eigh(centered @ centered.T / probes)
        kept = variances > max(RANK_TOLERANCE**2 * variances[-1], SMALLEST_UNIT**2)
        self.to_basis = directions[:, kept] / np.sqrt(variances[kept])
        self.to_coordinates = centered.T @ self.to_basis / probes
        coordinates = (fitting - self.probe_mean) @ self.to_coordinates
        self.center = coordinates.mean(axis=0)
        _, scales, axes = np.linalg.svd(coordinates - self.center, full_matrices=False)
        largest = max(scales.max(initial=0), SMALLEST_UNIT)
        self.filters = np.stack(
            [axes.T * (scales / (scales**2 + (ridge * largest) ** 2)) @ axes for ridge in WHITENING]
        )
        self.unit = max(float(np.sqrt((centered**2).mean())), SMALLEST_UNIT)

    def __call__(self, own: Array, reference: Array, at_probes: Array) -> list[Array]:
        """Features, each (runs, m).

        Args:
            own: (runs, m), each run's loss at its points.
            reference: (runs, references, m), or (1, references, m) if the points are shared.
            at_probes: (runs, probes), each run's loss at the probe points.
        """
        mean = reference.mean(axis=1)
        deviations = reference - mean[:, None]
        deviations -= self.levels[:, None].astype(np.float32)
        spread = np.sqrt(np.einsum("rkm,rkm->rm", deviations, deviations) / reference.shape[1])
        shifts = at_probes - self.probe_mean
        difference = (own - mean - shifts.mean(axis=1, keepdims=True)) / self.unit
        coordinates = shifts @ self.to_coordinates - self.center
        mixtures = (coordinates @ self.filters @ self.to_basis.T).transpose(1, 0, 2)
        whitened = mixtures.astype(np.float32) @ deviations
        spread = spread / self.unit + 1e-3
        return [
            difference,
            np.arcsinh(difference),
            difference / spread,
            *whitened.transpose(1, 0, 2),
            np.log(spread),
            np.arcsinh(mean / self.unit),
        ]


class Features:
    """Whitener's features for three views of the losses: plain, square root and logarithm.

    The compressed views matter for networks, whose losses span many orders of magnitude.
    """

    def __init__(self, reference: Array, fitting: Array) -> None:
        self.offset = 0.01 * max(float(np.median(reference.mean(axis=1))), SMALLEST_UNIT)
        views = zip(self._views(reference), self._views(fitting), strict=True)
        self.whiteners = [Whitener(*pair) for pair in views]

    def __call__(self, own: Array, reference: Array, at_probes: Array) -> Array:
        """Shape (features, runs, m); the arguments are Whitener's."""
        views = zip(*map(self._views, (own, reference, at_probes)), strict=True)
        features = [
            feature
            for whitener, view in zip(self.whiteners, views, strict=True)
            for feature in whitener(*view)
        ]
        return np.stack(np.broadcast_arrays(*features), dtype=np.float32)

    def _views(self, losses: Array) -> tuple[Array, Array, Array]:
        return losses, np.sqrt(losses), np.log(losses + self.offset)
