"""Rows that are like their neighbors in the file, as in a time series.

Sorting makes neighbors alike too, but no more so than rows a few places apart. So the two are
compared, in the columns that the file is not sorted by, and within runs of those that it is.
"""

import math
from dataclasses import dataclass

import numpy as np

from slicebound.data.sketch import Columns, Sketch
from slicebound.records import Array

# A long file is examined in so many stretches of so many rows.
STRETCHES, STRETCH_ROWS = 16, 256
FEWEST_ROWS = 40
LONGEST_LAG = 16
# A further sort key shows only while this share of the neighbors agree in the earlier ones.
LEAST_TIED = 0.1
# Squared distances of neighbors over those of rows further apart, and the standard errors by
# which they must differ.
ALIKE, CLEARLY = 0.8, 4.5
# A column that hardly moves within the lag gets no more weight than one that moves this much.
STILL = 0.005


@dataclass(frozen=True)
class Likeness:
    """The `distance` between neighbors, over that between rows that are `lag` apart."""

    distance: float
    lag: int


def likeness(columns: Columns, rows: Array) -> Likeness | None:
    """For rows in the file's order, if their neighbors are alike beyond what sorting explains."""
    if len(rows) < FEWEST_ROWS:
        return None
    lag, places = min(max(len(rows) // 100, 2), LONGEST_LAG), np.arange(len(rows))
    if len(rows) > STRETCHES * STRETCH_ROWS:
        starts = np.linspace(0, len(rows) - STRETCH_ROWS, STRETCHES, dtype=int)
        places = (starts[:, None] + np.arange(STRETCH_ROWS)).ravel()
    sketch = columns.sketch(rows[places])
    keys, tied = _sort_keys(sketch)
    runs = np.cumsum(np.append(0, ~tied | (np.diff(places) > 1)))
    while lag > 2 and np.mean(runs[lag:] == runs[:-lag]) < 1 / 2:
        lag //= 2
    lag = max(lag, 2)
    anchors = np.flatnonzero(runs[lag:] == runs[:-lag])
    if len(anchors) < FEWEST_ROWS - lag or keys.all():
        return None
    sketch = _without(sketch, keys, anchors, lag)
    near, far = (sketch.apart(anchors, anchors + step) for step in (1, lag))
    weights = 1 / ((near + far).mean(axis=0) / 2 + STILL)
    near, far = near @ weights, far @ weights
    gain = far - near
    clear = gain.mean() > CLEARLY * gain.std() / math.sqrt(len(gain))
    if not (clear and near.mean() < ALIKE * far.mean()):
        return None
    return Likeness(math.sqrt(near.mean() / far.mean()), lag)


def _sort_keys(sketch: Sketch) -> tuple[Array, Array]:
    """Which columns the rows are sorted by, and which neighbors share a run of the coarse ones."""
    steps = np.diff(sketch.values, axis=0)
    keys, tied = np.zeros(steps.shape[1], bool), np.ones(len(steps), bool)
    while True:
        runs = np.cumsum(np.append(0, ~tied))
        found = [
            column
            for column in np.flatnonzero(~keys)
            if _is_sorted(sketch.values[:, column], runs, steps[tied, column])
        ]
        keys[found], before = True, tied
        for column in found:
            if (finer := tied & (steps[:, column] == 0)).mean() >= LEAST_TIED:
                tied = finer
        if (tied == before).all():
            return keys, tied


def _is_sorted(values: Array, runs: Array, steps: Array) -> bool:
    """Within each run the values rise, or fall, or mostly repeat and never come back."""
    if (steps >= 0).all() or (steps <= 0).all():
        return True
    changes, kinds = np.count_nonzero(steps), len(np.unique(runs + 1j * values))
    return bool(2 * changes <= len(steps) and kinds == runs[-1] + 1 + changes)


def _without(sketch: Sketch, keys: Array, anchors: Array, lag: int) -> Sketch:
    """The other columns, less what follows the keys in a straight line."""
    moving, values = sketch.values[:, keys & ~sketch.nominal], sketch.values[:, ~keys]
    steps = (one[anchors + lag] - one[anchors] for one in (moving, values))
    slopes = np.linalg.lstsq(next(steps), next(steps))[0] * ~sketch.nominal[~keys]
    return Sketch(values - moving @ slopes, sketch.nominal[~keys])
