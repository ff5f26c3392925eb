"""A run's predictions for every point that its sample could have held, in a fixed order.

They decide all its errors, so their code length bounds the gap: see `bounds.prediction_code`.
"""

import numpy as np

from slicebound.data.source import Source
from slicebound.models.model import Model
from slicebound.records import Array, Arrays, Points

CLASSES, LEADS = "listed/classes", "listed/leads"
NATS, TRAIN_RISK = "listed/nats", "listed/train_risk"
# A table is listed if it has at most so many rows, or so many for each training point.
ALWAYS_LISTED, LISTED_PER_POINT = 5000, 20
# A class and a lead.
POINT_BYTES = 4


def fits(points: int, n: int) -> bool:
    """The code grows with the list, and past 2n nats it proves nothing. So long ones are spared."""
    return points <= max(ALWAYS_LISTED, LISTED_PER_POINT * n)


def listed(source: Source, model: Model, weights: Array, samples: Points) -> Arrays:
    """Each run's classes and leads (runs, N), and the training error that those classes have.

    A prediction that is not finite has the class `source.classes`. A lead is how far the largest
    logit is above the next, over the run's mean of that.
    """
    found = source.candidates(samples) if source.classes else None
    if found is None or not fits(found[0].shape[0], samples.shape[1]):
        return {}
    points, places = found
    logits = model.outputs(weights, points)
    finite = np.isfinite(logits).all(axis=0)
    classes = np.where(finite, logits.argmax(axis=0), source.classes)
    top = np.sort(np.where(finite, logits, 0), axis=0)[-2:].astype(np.float64)
    with np.errstate(all="ignore"):
        leads = top[-1] - top[0]
        leads = np.nan_to_num(leads / leads.mean(axis=1, keepdims=True))
    return {
        CLASSES: classes.astype(np.min_scalar_type(source.classes)),
        LEADS: leads.clip(0, np.finfo(np.float16).max).astype(np.float16),
        TRAIN_RISK: (np.take_along_axis(classes, places, axis=1) != samples.y).mean(axis=1),
    }


def coded(arrays: Arrays, classes: int) -> Arrays:
    """The nats (runs,) of each `listed` run, given the others of its projection and its shard."""
    if CLASSES not in arrays:
        return {}
    # Training must load without SciPy.
    from slicebound.bounds.prediction_code import code_lengths

    return {NATS: code_lengths(arrays[CLASSES], arrays[LEADS], classes + 1)}
