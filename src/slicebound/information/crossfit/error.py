"""The part of crossfit's variance that the scatter between runs does not show.

That scatter would give the right error if the critics were fixed in advance. They are fitted on
the same runs that they score in turn, which adds two terms.

1. Fitting noise. A run moves the critics that score the other folds, and those folds move the
   critic that scores it, so their scores rise and fall together. `noise_inflation` says by how
   much, from the layout of the folds alone.
2. The critics' quality. A poor critic lowers all the scores of its fold at once. Each critic
   leaves out one fold, so the jackknife gives this variance from the critics' mean scores.

Both are measured by letting every fold's critic score the same runs.
"""

import numpy as np

from slicebound.records import Array


def hidden_variance(scores: Array, scored_by: Array, fitted_on: Array) -> float:
    """The variance to add to that of a mean of independent scores, in nats².

    Args:
        scores: (folds, runs), each critic's pooled score of each run, or NaN where not taken.
        scored_by: (runs,), the fold whose critic gives each run the score that counts.
        fitted_on: (folds, runs), whether each critic was fitted on each run.
    """
    folds, runs = scores.shape
    visible = scores[scored_by, np.arange(runs)].var(ddof=1) / runs
    common = scores[:, ~np.isnan(scores).any(axis=0)]
    quality = common.mean(axis=1)
    disagreement = (common - quality[:, None]).var(axis=0, ddof=1).mean()
    # Critics share all their folds but one, so they disagree folds − 1 times less than they err.
    noise = min((folds - 1) * disagreement / runs, visible)
    excess = max(noise_inflation(scored_by, fitted_on) - 1, 0)
    return float(excess * noise + (folds - 1) * quality.var())


def noise_inflation(scored_by: Array, fitted_on: Array) -> float:
    """The variance that fitting noise gives the mean score, over what the runs' scatter shows.

    Near the best critic the objective is quadratic. In units where its curvature is 1, let g_r
    be run r's gradient, which then has variance near 1. The critic that scores run r is off by
    δ_r = Σ_s W_rs g_s, where row r of W averages the runs that this critic was fitted on, and the
    score changes by g_r·δ_r − |δ_r|²/2. Summed over runs, that is the quadratic form gᵀQg with
    Q = (W + Wᵀ − WᵀW)/2. Its variance is 2‖Q‖², where the scatter shows ‖W‖² (Frobenius norms).
    The ratio is about 2.4 for two folds, and about 1 for four.
    """
    folds = len(fitted_on)
    averages = fitted_on / fitted_on.sum(axis=1, keepdims=True)
    members = scored_by == np.arange(folds)[:, None]
    sizes = members.sum(axis=1)
    # Q = basisᵀ · core · basis, which avoids a matrix with a row and a column for each run.
    basis, identity = np.vstack([members, averages]), np.eye(folds)
    core = np.block([[0 * identity, identity], [identity, -np.diag(sizes)]]) / 2
    reduced = core @ (basis @ basis.T)
    return float(2 * np.trace(reduced @ reduced) / (sizes @ (averages**2).sum(axis=1)))
