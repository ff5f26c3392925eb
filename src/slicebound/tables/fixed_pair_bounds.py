"""Bounds that hold the supersample fixed, and count the information about each pair's bit.

None of them is pooled over pairs or projections, which would hide the dependence on the bits.
"""

from collections.abc import Iterator

import numpy as np

from slicebound.bounds.supersample import individual_cmi, information_by_index, merged_by_difference
from slicebound.records import Array
from slicebound.sampling.supersample import CHOSEN, PREDICTIONS
from slicebound.tables.bound import Bound
from slicebound.tables.cell import Cell, Predictor
from slicebound.tables.family import Family
from slicebound.tables.information_bounds import information_bounds
from slicebound.tables.intervals import over_projections


def fixed_pair_bounds(cell: Cell) -> Iterator[Bound]:
    yield from information_bounds(cell)
    # One run shows one bit of each pair, and so no information whatever the learner does.
    if cell.stored[CHOSEN].shape[1] > 1:
        yield from _from_counts(cell)


FAMILY = Family(
    fixed_pair_bounds,
    lambda study: study.bounded and study.source.sampling == "supersample",
    arrays=(CHOSEN, PREDICTIONS, "train_loss", "fresh_loss"),
)


def _from_counts(cell: Cell) -> Iterator[Bound]:
    values: dict[str, list[float]] = {}
    for number, bits in enumerate(cell.stored[CHOSEN]):
        losses = _loss_counts(bits, *(cell.stored[f"{k}_loss"][number] for k in ("train", "fresh")))
        tables = {
            "evaluated_cmi_per_index": losses.reshape(len(losses), 2, 4),
            "loss_difference_cmi_per_index": merged_by_difference(losses),
        }
        if PREDICTIONS in cell.stored:
            tables = {"f_cmi": _prediction_counts(bits, cell.stored[PREDICTIONS][number])} | tables
        for name, counts in tables.items():
            values.setdefault(name, []).append(individual_cmi(information_by_index(counts)))
    for name, each in values.items():
        interval = over_projections(np.array(each), np.zeros(len(each))).clip(0)
        yield Bound(name, Predictor("trained", cell.study.loss), interval, "estimate")


def _loss_counts(bits: Array, train: Array, fresh: Array) -> Array:
    """Counts (n, bit, l0, l1) from arrays (runs, n). A loss of ℓ counts as 1 with weight ℓ."""
    members = np.where(bits, [fresh, train], [train, fresh]).astype(float)
    bit, first, second = (np.stack([1 - values, values]) for values in (bits * 1.0, *members))
    return np.einsum("bri,kri,lri->ibkl", bit, first, second)


def _prediction_counts(bits: Array, predictions: Array) -> Array:
    """Counts (n, bit, outcome), numbering each index's own outcomes so that the table is small."""
    codes = predictions[..., 0].astype(np.int64) * (predictions.max() + 2) + predictions[..., 1]
    outcomes = np.stack([np.unique(column, return_inverse=True)[1] for column in codes.T], axis=1)
    counts = np.zeros((bits.shape[1], 2, outcomes.max() + 1))
    np.add.at(counts, (np.arange(bits.shape[1]), bits, outcomes), 1)
    return counts
