"""From columns to arrays: which rows are used, and where each value goes.

The training file, a test file and rows to predict on all pass through here.
"""

from dataclasses import dataclass

import numpy as np

from slicebound.data.dataset import Feature
from slicebound.data.table.cells import Column, Findings, Form, Sheet, fold
from slicebound.data.table.columns import gap_problem, gaps, positions
from slicebound.data.table.header import column_named
from slicebound.data.table.numbers import Notation, find_notation, parse, without_unit
from slicebound.data.validation import listed, quoted
from slicebound.errors import InputError
from slicebound.records import Array

BLOCK_ROWS, BLOCK_VALUES = 256, 2**20
Columns = dict[str, Column]
"""By folded name, in file order."""


@dataclass(frozen=True)
class Used:
    """The `rows` of a file that are used. Under `mark`, a column holds only its filled cells."""

    rows: Array
    columns: Columns
    label: str | None
    text: tuple[str, ...] | None


def named_columns(sheet: Sheet, names: list[str], role: str, found: Findings) -> Columns:
    columns = {}
    for name in names:
        with found.going_on():
            columns[fold(name)] = column_named(sheet, name, role)
    if columns.keys() != {*map(fold, names)}:
        found.refuse_any()
    return columns


def used_rows(
    columns: Columns,
    label: str | None,
    prose: str | None,
    declared: set[str],
    form: Form,
    found: Findings,
) -> Used:
    """Apply the rule for missing values. `label` is the target, and `prose` the free text."""
    first, absent, missing = next(iter(columns.values())), {}, form.missing
    for name, column in columns.items():
        with found.going_on():
            absent[name] = gaps(column, name in declared or name == prose)
    gappy = sorted(
        (name for name in absent if absent[name].any()), key=lambda at: -absent[at].sum()
    )
    complete = np.ones(len(first.rows), bool)
    for name in gappy:
        column, advice = columns[name], "The model was trained on complete rows, so fill it in."
        if label is not None:
            advice = "Fill it in, or set `missing: drop` to leave out such rows"
            advice += "." if name == label else ", or `missing: mark` to keep them."
            if name != label and absent[name].mean() > 0.5:
                advice = "Most of it is missing: name it in `drop`, or set `missing: mark`."
        # An empty column is reported once, where its kind is asked.
        if absent[name].all() and missing != "drop" and not form.known and name != prose:
            continue
        if missing == "refuse" or (missing == "mark" and name == label):
            found.problems.append(gap_problem(column, absent[name], advice, label is not None))
        else:
            complete &= ~absent[name]
    if not complete.all() and label is not None:
        count = (
            f"{first.path}: {(~complete).sum():,} of {len(complete):,} rows have a missing value, "
            f"in {listed([columns[name].name for name in gappy])}"
        )
        if missing == "drop" and not complete.any():
            raise InputError(
                f"{count}. Name the emptiest columns in `drop`, or set `missing: mark`."
            )
        fate = "dropped" if missing == "drop" else "kept and marked"
        line = first.lines[first.rows[complete.argmin()]]
        found.notes.append(f"{count}. They were {fate}; the first is row {line}.")
    kept = complete | (missing != "drop")
    filled = {name: columns[name].only(kept & (~absent[name] | (name == prose))) for name in absent}
    text = tuple(filled.pop(prose).text.to_pylist()) if prose and prose in filled else None
    return Used(first.rows[kept], filled, label, text)


@dataclass(frozen=True)
class Encoded:
    """The `values` (rows,) of some `features`: numbers, or indices into their categories.

    An unknown category is −1, and a missing value NaN. Slices are the inputs (rows, width), with
    categories one-hot in place. If `marked`, every feature has an indicator after them, so that
    the shape does not depend on where the gaps fell.
    """

    rows: int
    features: dict[str, Feature]
    values: dict[str, Array]
    marked: bool

    @property
    def names(self) -> tuple[str, ...]:
        features = self.features.values()
        names = (
            one.name + suffix
            for one in features
            for suffix in ([""] if one.categories is None else (f"={at}" for at in one.categories))
        )
        return (*names, *(f"{one.name} is missing" for one in features if self.marked))

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, part: slice) -> Array:
        rows = range(self.rows)[part]
        x = np.empty((len(rows), len(self.names)))
        # Columns are quick to fill, and rows are wanted. Turning a block at a time needs no copy.
        step = max(BLOCK_ROWS, BLOCK_VALUES // max(1, x.shape[1]))
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            x[start : start + step] = self._block(slice(block.start, block.stop), x.shape[1])
        return x

    def _block(self, part: slice, width: int) -> Array:
        x = np.zeros((part.stop - part.start, width), order="F")
        start = 0
        for mark, (name, feature) in enumerate(self.features.items(), -len(self.features)):
            values = self.values[name][part]
            if self.marked:
                x[:, mark] = np.isnan(values)
                values = np.nan_to_num(values, nan=0 if feature.categories is None else -1)
            if feature.categories is None:
                x[:, start] = values
            else:
                x[values >= 0, start + values[values >= 0].astype(int)] = 1
            start += 1 if feature.categories is None else len(feature.categories)
        return x


def encode(
    sheet: Sheet, used: Used, features: dict[str, Feature], form: Form, found: Findings
) -> Encoded:
    """The target is among the `values` if it is among the features, and is no input."""
    numeric, values = {}, {}
    for name in (name for name in used.columns if name in features):
        with found.going_on():
            if features[name].categories is None:
                numeric[name] = without_unit(used.columns[name], features[name].unit)
    notation = usual = Notation((form.known and form.known.decimal) or ".")
    with found.going_on():
        notation = find_notation(sheet, [*numeric.values()], form)
    for name, column in (used.columns | numeric).items():
        with found.going_on():
            if name in numeric:
                cells = parse(column, notation)
            elif name in features and (known := features[name].categories) is not None:
                spelled = features[name].declared and form.reading > 1
                cells = positions(column, usual if form.new_rows else notation, known, spelled)
                found.notes += _unknown(column, cells) if name != used.label else []
            else:
                continue
            values[name] = cells
            if len(cells) < len(used.rows):
                values[name] = np.full(len(used.rows), np.nan)
                values[name][np.isin(used.rows, column.rows)] = cells
    inputs = {name: feature for name, feature in features.items() if name != used.label}
    return Encoded(len(used.rows), inputs, values, form.missing == "mark")


def _unknown(column: Column, places: Array) -> list[str]:
    return [
        f"{column.place(index)}: {quoted(column.text[index])} is not a category that the model "
        f"knows, and is read as none of them. That happens in {(places < 0).sum():,} of this "
        "column's rows. If it is only spelled differently, correct it."
        for index in np.flatnonzero(places < 0)[:1].tolist()
    ]
