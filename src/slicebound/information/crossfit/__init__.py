"""crossfit: a lower bound on I(W′; Z_J), from a critic scored on runs that it never saw.

J is a sample index drawn uniformly. A critic T(r, z) is a function that is fitted to be large
when run r was trained on the point z. The runs are split into groups, called folds, and each
fold is scored by a critic fitted on the others. Run r scores

    mean_i T(r, Z_i) − a_r − mean exp(T(r, fresh) − a_r) + 1,

which is the bound of Nguyen, Wainwright and Jordan. The normalizer a_r = log mean exp T(r, ·) is
taken from separate fresh points, or exactly from a table. Whatever the critic, the expected
score is at most the information. The standard error comes from the scatter between the runs'
scores, plus the variance that the module `error` adds because the folds share their runs.

T − a_r is capped at log m, where m is the number of fresh points in the mean of exp, so that no
one of them can take more than 1 from its run's pooled score. A capped critic is still a critic,
so the bound holds. The price is that large information is underestimated, which is reported as
`saturated`.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from slicebound.information.crossfit.critic import Critic, Examples
from slicebound.information.crossfit.error import hidden_variance
from slicebound.information.crossfit.features import Features
from slicebound.information.crossfit.points import Design, choose_design
from slicebound.information.ensemble import Ensemble, EnsembleEstimate
from slicebound.records import Array, Estimate, Progress, diverged

# A pair is a run and a point. A critic is fitted on at most this many of them.
FITTING_PAIRS = 2**18
# Features are computed for about this many pairs at a time.
CHUNK_PAIRS = 2**13
# Up to this many pairs, four folds are cheap. Each critic then sees 3/4 of the runs, not 1/2.
FOUR_FOLD_PAIRS = 100_000
# Above this many nats, the estimate of a Gaussian mean's information is a tenth short or more.
SATURATED_NATS = 1.2
# A smaller estimate is saturated too if the cap took this share of it from the training points.
SATURATED_SHARE = 0.1
# How many standard errors make a difference clear.
CLEARLY = 3


def estimate_ensemble(
    ensemble: Ensemble, indices: int, progress: Progress, references: int
) -> EnsembleEstimate:
    runs, n = ensemble.samples.shape
    design = choose_design(ensemble, [ensemble.samples, ensemble.decoupled().samples])
    folds = 4 if runs * design.width <= FOUR_FOLD_PAIRS else 2
    scored_by, fitted_on = np.arange(runs) % folds, np.zeros((folds, runs), bool)
    # The first axis of these arrays is the pairing: 0 for the real samples, 1 for the control's.
    scores, lost_to_cap = np.empty((2, 2, runs, n))
    by_critic = np.full((2, folds, runs), np.nan)
    score = partial(_scores, design, fixed_design=ensemble.source.fixed_design)
    failed = diverged(ensemble.coordinates)
    for fold in range(folds):
        scored = np.arange(fold, runs, folds)
        fitting = np.setdiff1d(np.arange(runs), scored)
        fitting = fitting[np.argsort(failed[fitting], kind="stable")]
        reference, fitting = np.split(fitting, [min(references, len(fitting) // 3)])
        features = Features(design.at_probes[reference], design.at_probes[fitting])
        fitting = fitting[: max(8, FITTING_PAIRS // design.width)]
        seen = np.concatenate([f for _, f in _chunks(design, features, reference, fitting)], axis=1)
        critics = [
            Critic(
                _examples(design, seen, design.positives(fitting, which)),
                len(fitting) * n,
                ensemble.streams.one("crossfit", fold, which),
            )
            for which in (0, 1)
        ]
        fitted_on[fold, fitting] = True
        for which, critic in enumerate(critics):
            # Scores of the runs that a critic was fitted on serve only the standard error.
            own, _ = score(critic(seen), design.positives(fitting, which))
            by_critic[which, fold, fitting] = own.mean(axis=1)
        for chunk, unseen in _chunks(design, features, reference, scored):
            for which, critic in enumerate(critics):
                scores[which, chunk], lost_to_cap[which, chunk] = score(
                    critic(unseen), design.positives(chunk, which)
                )
        by_critic[:, fold, scored] = scores[:, scored].mean(axis=2)
        progress((fold + 1) / folds)
    hidden = [hidden_variance(part, scored_by, fitted_on) for part in by_critic]
    return _summarize(scores, hidden, lost_to_cap[0], indices)


def _summarize(
    scores: Array, hidden: list[float], lost_to_cap: Array, indices: int
) -> EnsembleEstimate:
    """The result, from scores (2, runs, n) and the variance that each pairing's scatter hides."""
    # One critic serves every index, so what it adds to the pooled variance it adds to each.
    real, control = (
        [_mean(column, hidden[which]) for column in scores[which].T] for which in (0, 1)
    )
    pooled, pooled_control = (_mean(scores[which].mean(axis=1), hidden[which]) for which in (0, 1))
    lost = _mean(lost_to_cap.mean(axis=1))
    everywhere = pooled.value > SATURATED_NATS or (
        lost.value > max(SATURATED_SHARE * pooled.value, CLEARLY * lost.stderr)
    )
    # One index is noisy, so it must be clearly past the limit. It then spoils the pooled value too.
    saturated = [everywhere or one.value - CLEARLY * one.stderr > SATURATED_NATS for one in real]
    return EnsembleEstimate(
        real[:indices],
        control[:indices],
        pooled,
        pooled_control,
        saturated=saturated[:indices],
        pooled_saturated=any(saturated),
    )


def _chunks(
    design: Design, features: Features, reference: Array, runs: Array
) -> Iterator[tuple[Array, Array]]:
    size = max(1, CHUNK_PAIRS // design.width)
    for start in range(0, len(runs), size):
        chunk = runs[start : start + size]
        yield chunk, features(*design.losses(chunk, reference), design.at_probes[chunk])


def _examples(design: Design, features: Array, positives: Array) -> Examples:
    joint = np.zeros(features.shape[1:], np.float32)
    np.add.at(joint, (np.arange(len(joint))[:, None], positives), 1 / positives.shape[1])
    product = np.zeros_like(joint)
    product[:, design.negatives] = product[:, design.normalizers] = 1
    product /= product.sum(axis=1, keepdims=True)
    used = (joint + product).any(axis=0)
    arrays = (features, joint, product)
    return Examples(*(np.ascontiguousarray(array[..., used]) for array in arrays))


def _scores(
    design: Design, critic: Array, positives: Array, fixed_design: bool
) -> tuple[Array, Array]:
    """Each run's score for each index, and the nats that the cap took from its training point.

    `critic` holds the critic's values, of shape (runs, width). Both results are (runs, n).
    """
    critic = critic - np.log(np.exp(critic[:, design.normalizers]).mean(axis=1, keepdims=True))
    cap = np.log(critic[:, design.negatives].shape[1])
    fresh = np.exp(np.minimum(critic[:, design.negatives], cap))
    slots = positives.shape[1] if fixed_design else 1
    fresh_mean = fresh.reshape(len(fresh), -1, slots).mean(axis=1)
    trained = np.take_along_axis(critic, positives, axis=1)
    return np.minimum(trained, cap) - fresh_mean + 1, np.maximum(trained - cap, 0)


def _mean(scores: Array, hidden: float = 0.0) -> Estimate:
    return Estimate(float(scores.mean()), float(np.sqrt(scores.var(ddof=1) / len(scores) + hidden)))
