"""An upper bound on the information, for a learner that draws its weights from a known law Q.

For any law P that does not depend on the run,

    n·I(W′; Z_J) ≤ I(W′; S) ≤ K = E[log Q(W′) − log P(W′)].

So a poor reference law P loosens the bound, and never breaks it. Each run is scored against a P
that was fitted to other runs. P has seen their samples, so it must never reach a learner.
"""

import numpy as np

from slicebound.information.ensemble import Ensemble, EnsembleEstimate
from slicebound.information.variational.reference import Pool, fit_shares, mixed
from slicebound.models.posterior import Posterior
from slicebound.records import Array, Estimate, Progress, diverged

FOLDS = 5
# Each is used with both signs, which cancels the part of a run's term that is linear in ε.
DRAWS = 4
# Later runs are scored but not fitted to, so that the time grows only as the number of runs.
MOST_FITTED = 1000
UNKNOWN = Estimate(np.nan, np.nan)


def estimate_ensemble(ensemble: Ensemble, indices: int, progress: Progress) -> EnsembleEstimate:
    """K/n, as a pooled estimate alone. It never looks at a sample, so it has no control."""
    posterior = Posterior.stored_in(ensemble.extras)
    if posterior is None:
        raise ValueError("variational needs a learner that draws its weights from a posterior.")
    total, n = Estimate(np.inf, np.nan), ensemble.samples.shape[1]
    if not diverged(ensemble.coordinates).any():
        total = upper_bound(posterior, ensemble.streams.one("variational"), progress)
    return EnsembleEstimate([], [], Estimate(total.value / n, total.stderr / n), UNKNOWN)


def upper_bound(
    posterior: Posterior, rng: np.random.Generator, progress: Progress = lambda share: None
) -> Estimate:
    """K in nats, with its standard error over the runs. A diverged run makes it infinite."""
    at_means = posterior.log_density(np.zeros_like(posterior.noise[:, None]))
    if not all(np.isfinite(part).all() for part in (at_means, posterior.mean, posterior.factor)):
        return Estimate(np.inf, np.nan)
    half = rng.standard_normal((len(posterior), DRAWS, posterior.mean.shape[1]))
    noise = np.concatenate([half, -half], axis=1)
    reference = reference_density(posterior, posterior.points(noise), progress)
    terms = (posterior.log_density(noise) - reference).mean(axis=1)
    return Estimate(float(terms.mean()), float(terms.std(ddof=1) / np.sqrt(len(terms))))


def reference_density(
    posterior: Posterior, points: Array, progress: Progress = lambda share: None
) -> Array:
    """log P (runs, draws) at `points` (runs, draws, d), under a P that ignores the run itself.

    P mixes several candidate laws. For each fold of the runs, the candidates are fitted to the
    other folds. Then each half of the fold decides their shares for the other half.
    """
    runs, draws, d = points.shape
    pool, numbers = Pool(posterior[:MOST_FITTED]), np.arange(runs)
    density = np.empty((runs, draws))
    for fold in range(min(FOLDS, runs)):
        scored = numbers[fold::FOLDS]
        candidates = pool.candidates(np.setdiff1d(numbers[:MOST_FITTED], scored))
        flat = points[scored].reshape(-1, d)
        each = np.stack([law.log_density(flat).reshape(-1, draws) for law in candidates], axis=2)
        for half in (0, 1):
            shares = fit_shares(each[1 - half :: 2])
            density[scored[half::2]] = mixed(each[half::2], shares)
        progress((fold + 1) / FOLDS)
    return density
