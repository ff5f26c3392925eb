"""The information of the two Gaussian problems, from its formula."""

from typing import cast

import numpy as np

from slicebound.data.synthetic.gaussian_mean import GaussianMean
from slicebound.information.ensemble import Ensemble, EnsembleEstimate
from slicebound.models.posterior import Posterior
from slicebound.records import Array, Estimate, Progress


def gaussian_mean_information(d: int, n: int) -> float:
    """I(W′; Z_i) = (d/2) log(n/(n − 1)) nats, for every Θ, index and σ."""
    return -d / 2 * float(np.log1p(-1 / n)) if n > 1 else np.inf


def noisy_mean_information(variances: Array, n: int, noise: float) -> float:
    """I(W′; Z_i) in nats for W′ = ΘᵀZ̄ + τε, from the d eigenvalues v of the covariance of ΘᵀZ.

    It is ½ Σ log[(v/n + τ²)/((n − 1)v/n² + τ²)].
    """
    return float(np.log1p(variances / ((n - 1) * variances + (n * noise) ** 2)).sum() / 2)


def regression_information(design: Array) -> Array:
    """I(W′; Z_i) = −½ log(1 − h_i) nats, where h_i is the leverage of row i of XΘ (n, d)."""
    slack = 1 - (np.linalg.qr(design)[0] ** 2).sum(axis=1)
    with np.errstate(divide="ignore"):
        # Rounding leaves a leverage of exactly 1 a few ulps away.
        return -np.log(np.where(slack < 1e-13, 0, slack)) / 2 + 0.0


def estimate_ensemble(ensemble: Ensemble, indices: int, progress: Progress) -> EnsembleEstimate:
    n, posterior = ensemble.samples.shape[1], Posterior.stored_in(ensemble.extras)
    if ensemble.source.fixed_design:
        design = ensemble.subspace.projection.reduce(ensemble.samples[0].x)
        values = regression_information(design)[:indices]
    elif posterior is not None:
        noise = float(posterior.factor[0, 0])
        values = np.full(indices, noisy_mean_information(_variances(ensemble), n, noise))
    else:
        values = np.full(indices, gaussian_mean_information(ensemble.subspace.d, n))
    return EnsembleEstimate(
        [Estimate(value, 0.0) for value in values], [Estimate(0.0, 0.0)] * indices
    )


def _variances(ensemble: Ensemble) -> Array:
    """The eigenvalues of the covariance of ΘᵀZ. Unequal σ make them depend on Θ."""
    sigma, subspace = cast(GaussianMean, ensemble.source).sigma, ensemble.subspace
    if (sigma == sigma[0]).all():
        return np.full(subspace.d, sigma[0] ** 2)
    return np.linalg.svdvals(subspace.projection.expand(np.eye(subspace.d)) * sigma) ** 2
