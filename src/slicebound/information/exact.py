"""The information of the two Gaussian problems, from its formula."""

import numpy as np

from slicebound.information.ensemble import Ensemble, EnsembleEstimate
from slicebound.records import Array, Estimate, Progress


def gaussian_mean_information(d: int, n: int) -> float:
    """I(W′; Z_i) = (d/2) log(n/(n − 1)) nats, for every Θ, index and σ."""
    return -d / 2 * float(np.log1p(-1 / n)) if n > 1 else np.inf


def regression_information(design: Array) -> Array:
    """I(W′; Z_i) = −½ log(1 − h_i) nats, where h_i is the leverage of row i of XΘ (n, d)."""
    slack = 1 - (np.linalg.qr(design)[0] ** 2).sum(axis=1)
    with np.errstate(divide="ignore"):
        # Rounding leaves a leverage of exactly 1 a few ulps away.
        return -np.log(np.where(slack < 1e-13, 0, slack)) / 2 + 0.0


def estimate_ensemble(ensemble: Ensemble, indices: int, progress: Progress) -> EnsembleEstimate:
    if ensemble.source.fixed_design:
        design = ensemble.subspace.projection.reduce(ensemble.samples[0].x)
        values = regression_information(design)[:indices]
    else:
        n = ensemble.samples.shape[1]
        values = np.full(indices, gaussian_mean_information(ensemble.subspace.d, n))
    return EnsembleEstimate(
        [Estimate(value, 0.0) for value in values], [Estimate(0.0, 0.0)] * indices
    )
