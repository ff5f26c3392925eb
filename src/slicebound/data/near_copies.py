"""Columns whose values group rows that nearly copy one another, as a patient's number does.

A category that predicts the other columns also makes its rows alike. But it has few values, or
leaves its rows far apart, or tells no more of the target than the other columns do.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from slicebound import seeding
from slicebound.data.dataset import Labeling
from slicebound.data.sketch import Columns
from slicebound.records import Array

# A column is examined on so many pairs of rows.
PAIRS = 200
FEWEST_GROUPS = 15
LEAST_GROUPED = 0.1
# The share of the rows that must be nearer to a row of their group than to `PAIRS` strangers.
LEAST_NEAREST = 0.3
# Distances within a group, over those between groups: that suffice, and that are suspicious.
TIGHT, LOOSE = 0.25, 0.75


@dataclass(frozen=True)
class Grouping:
    """`rows` lie in `groups` of two or more, and `shared` test rows have a training row's value.

    Attributes:
        distance: the typical one within a group, over that between groups.
        nearest: the share of the rows that are nearer to their group than to any stranger tried.
        measured: whether the column is a feature with fractions, and so hardly an identifier.
    """

    name: str
    rows: int
    groups: int
    shared: int
    distance: float
    nearest: float
    measured: bool


def groupings(
    columns: Columns, labelings: Iterable[Labeling], rows: Array, counted_from: int = 0
) -> list[Grouping]:
    """The likeliest identifier first. Only groups with a row from `counted_from` on matter."""
    shuffled = seeding.generator(0, "near copies").permutation(rows)
    found = (_examined(columns, one, shuffled, counted_from) for one in labelings)
    return sorted(
        filter(None, found),
        key=lambda one: (one.measured, one.name in columns.features, -round(one.nearest, 1)),
    )


def _examined(
    columns: Columns, labeling: Labeling, rows: Array, counted_from: int
) -> Grouping | None:
    """`rows` are in random order."""
    known = np.concatenate(
        [one for one in (labeling.codes, labeling.test_codes) if one is not None]
    )
    rows = rows[rows < len(known)]
    rows = rows[known[rows] >= 0]
    codes, counted = known[rows], rows >= counted_from
    sizes = np.bincount(codes)
    grouped = sizes[codes] > 1
    # The number of groups of equal size in which two rows would meet as often.
    groups = len(rows) ** 2 / max(1, (sizes**2).sum())
    anchors = np.flatnonzero(grouped & counted)
    if groups < FEWEST_GROUPS or len(anchors) < max(1, LEAST_GROUPED * counted.sum()):
        return None
    anchors = anchors[: 10 * PAIRS]
    anchors = anchors[np.sort(np.unique(codes[anchors], return_index=True)[1])[:PAIRS]]
    if len(anchors) < FEWEST_GROUPS:
        return None
    mates, others = np.zeros(len(sizes), int), np.delete(np.arange(len(rows)), anchors)
    np.maximum.at(mates, codes[others], others)
    picked = np.concatenate([anchors, mates[codes[anchors]], np.arange(len(rows))[-PAIRS:]])
    small = groups >= math.sqrt(len(rows))
    if not (
        figures := _nearness(
            columns, labeling.name, rows[picked], codes[picked], len(anchors), small
        )
    ):
        return None
    tested = rows >= len(labeling.codes)
    is_feature = labeling.name in columns.features
    return Grouping(
        labeling.name,
        int(grouped.sum()),
        int((sizes > 1).sum()),
        int(np.isin(codes[tested], codes[~tested]).sum()),
        *figures,
        bool(is_feature and (columns.column(labeling.name, rows[picked]) % 1).any()),
    )


def _nearness(
    columns: Columns, name: str, rows: Array, codes: Array, pairs: int, small: bool
) -> tuple[float, float] | None:
    """`distance` and `nearest`, if they show near copies.

    The rows are `pairs` anchors, a mate of each in the same order, and then random rows.
    """
    sketch, anchors = columns.sketch(rows, without=name), np.arange(pairs)
    strangers = np.arange(2 * pairs, len(rows))
    own = sketch.apart(anchors, anchors + pairs)
    within = own[:, :-1].sum(axis=1)
    usual = sketch.apart(anchors, np.roll(anchors, 1))[:, :-1]
    varying = np.count_nonzero(usual.any(axis=0))
    # In exact copies every feature agrees, and `repeats` speaks of those.
    exact = name in columns.features and np.median(within) == 0
    if varying < 2 or exact or np.median(within) >= LOOSE**2 * np.median(usual.sum(axis=1)):
        return None
    distance = math.sqrt(np.median(within) / np.median(usual.sum(axis=1)))
    apart = sketch.apart(anchors[:, None], strangers)
    between = np.where(codes[anchors, None] == codes[strangers], np.inf, apart[..., :-1].sum(-1))
    nearest = float(np.mean(within < between.min(axis=1)))
    # What a model gains by knowing the group, over going by the nearest stranger.
    theirs = apart[anchors, between.argmin(axis=1), -1]
    gain = theirs - own[:, -1]
    tells = gain.mean() > max(theirs.mean() / 2, 3 * gain.std() / math.sqrt(pairs))
    alike = distance <= TIGHT or (small and tells)
    return (distance, nearest) if alike and nearest >= LEAST_NEAREST else None
