"""A few of a table's rows and columns, on one scale, to tell how alike two rows are."""

import math
from dataclasses import dataclass

import numpy as np

from slicebound.data.categories import feature_columns
from slicebound.data.dataset import Dataset
from slicebound.records import Array

MOST_COLUMNS = 64


@dataclass(frozen=True)
class Sketch:
    """`values` (rows, columns) holds a category's number, or a number's rank from 0 to 1.

    Ranks keep a heavy tail or an outlier from deciding which rows are near.
    """

    values: Array
    nominal: Array

    def apart(self, first: Array, second: Array) -> Array:
        """Squared distances (..., columns) between these rows. Two random rows have about 1."""
        steps = self.values[first] - self.values[second]
        return np.where(self.nominal, steps != 0, 6 * steps**2)


class Columns:
    """Up to `MOST_COLUMNS` columns from all over a table. Test rows are numbered after its own."""

    def __init__(self, dataset: Dataset) -> None:
        inputs = (one for one in (dataset.x, dataset.test_x) if one is not None)
        self.inputs = [x.reshape(len(x), -1) for x in inputs]
        self.y = np.concatenate([y for y in (dataset.y, dataset.test_y) if y is not None])
        self.labeled = bool(dataset.class_names)
        self.features = {feature.name: (feature, at) for feature, at in feature_columns(dataset)}
        names = [*self.features] if dataset.layout else range(self.inputs[0].shape[1])
        self.chosen = names[:: math.ceil(len(names) / MOST_COLUMNS) or 1]

    def sketch(self, rows: Array, without: str | None = None) -> Sketch:
        """The target comes last."""
        names = [name for name in self.chosen if name != without]
        values = [*(self.column(name, rows) for name in names), self.y[rows]]
        nominal = [*map(self.is_nominal, names), self.labeled]
        scaled = (one if kept else _ranks(one) for one, kept in zip(values, nominal, strict=True))
        return Sketch(np.column_stack([*scaled]).astype(np.float32), np.array(nominal))

    def is_nominal(self, name: str | int) -> bool:
        return isinstance(name, str) and self.features[name][0].categories is not None

    def column(self, name: str | int, rows: Array) -> Array:
        """A feature's numbers in these rows, or those of its categories."""
        at = self.features[name][1] if isinstance(name, str) else slice(name, name + 1)
        values, start = np.zeros(len(rows)), 0
        for x in self.inputs:
            own = (start <= rows) & (rows < start + len(x))
            cells, start = x[rows[own] - start, at], start + len(x)
            values[own] = cells @ np.arange(1, cells.shape[1] + 1, dtype=np.float32)
        return values


def _ranks(values: Array) -> Array:
    ordered = np.sort(values)
    below, through = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    return (below + through) / (2 * len(values))
