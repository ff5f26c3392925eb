"""crossfit: a lower bound on I(W′; Z_J), from a critic scored on runs that it never saw.

The runs are split in folds, and each fold is scored by a critic T fitted on the others.
Run r scores

    mean_i T(r, Z_i) − a_r − mean exp(T(r, fresh) − a_r) + 1,

the bound of Nguyen, Wainwright and Jordan, where a_r = log mean exp T(r, ·) is taken from
separate fresh points, or exactly from a table. Whatever the critic, the score's expectation is
at most the information, and the scatter between runs gives a standard error.

T − a_r is capped at log m, where m points enter the mean of exp. That is one more critic, so the
bound still holds, and none of those points can take more than 1 from its run's pooled score.
The estimate then levels off near log m.
"""

from collections.abc import Iterator

import numpy as np

from slicebound.information.crossfit_critic import Critic, Examples
from slicebound.information.crossfit_features import Features
from slicebound.information.crossfit_points import Design, choose_design
from slicebound.information.ensemble import Ensemble, EnsembleEstimate
from slicebound.records import Array, Estimate, Progress, diverged

# Pairs of a run and a point that a critic is fitted on, and that are held at once otherwise.
FITTING_PAIRS = 2**18
CHUNK_PAIRS = 2**13
# Up to this many pairs, four folds are cheap; they fit on half as many runs again as two do.
FOUR_FOLD_PAIRS = 100_000


def estimate_ensemble(
    ensemble: Ensemble, indices: int, progress: Progress, references: int
) -> EnsembleEstimate:
    runs, n = ensemble.samples.shape
    design = choose_design(ensemble, [ensemble.samples, ensemble.decoupled().samples])
    scores = np.empty((2, runs, n))
    folds = 4 if runs * design.width <= FOUR_FOLD_PAIRS else 2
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
        for chunk, unseen in _chunks(design, features, reference, scored):
            for which, critic in enumerate(critics):
                scores[which, chunk] = _scores(
                    design,
                    critic(unseen),
                    design.positives(chunk, which),
                    ensemble.source.fixed_design,
                )
        progress((fold + 1) / folds)
    real, control = ([_mean(column) for column in part.T[:indices]] for part in scores)
    return EnsembleEstimate(real, control, *(_mean(part.mean(axis=1)) for part in scores))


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


def _scores(design: Design, critic: Array, positives: Array, fixed_design: bool) -> Array:
    """Each run's score for each index, (runs, n), from the critic's values (runs, width)."""
    critic = critic - np.log(np.exp(critic[:, design.normalizers]).mean(axis=1, keepdims=True))
    critic = np.minimum(critic, np.log(critic[:, design.negatives].shape[1]))
    fresh = np.exp(critic[:, design.negatives])
    slots = positives.shape[1] if fixed_design else 1
    fresh_mean = fresh.reshape(len(fresh), -1, slots).mean(axis=1)
    return np.take_along_axis(critic, positives, axis=1) - fresh_mean + 1


def _mean(scores: Array) -> Estimate:
    return Estimate(float(scores.mean()), float(scores.std(ddof=1) / np.sqrt(len(scores))))
