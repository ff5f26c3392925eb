"""From columns to arrays: which rows are used, and where each value goes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from slicebound.data.table import columns as table_columns
from slicebound.data.table import file as table_file
from slicebound.data.table.cells import Column
from slicebound.data.table.numbers import Notation
from slicebound.data.validation import listed, quoted
from slicebound.errors import InputError
from slicebound.records import Array

Missing = Literal["refuse", "drop", "mark"]
Columns = dict[str, Column]
"""By folded name, in file order."""
Levels = dict[str, list[str] | None]
"""For each feature, by folded name: its categories, or None if it holds numbers."""


@dataclass(frozen=True)
class Used:
    """The rows of a file that are used. Under `mark`, a feature holds only its filled cells."""

    target: Column
    features: Columns
    text: tuple[str, ...] | None
    notes: tuple[str, ...]


def used_rows(
    columns: Columns, label: str, prose: str | None, declared: set[str], missing: Missing
) -> Used:
    """Apply the rule for missing values. `label` is the target, and `prose` the free text."""
    gaps = {
        name: table_columns.gaps(column, name in declared or name == prose)
        for name, column in columns.items()
    }
    gappy = [name for name in columns if gaps[name].any()]
    for name in gappy:
        advice = "Fill it in, or set `missing: drop` to leave out such rows"
        if name == label and missing != "drop":
            raise table_columns.gap_error(columns[name], gaps[name], f"{advice}.")
        if missing == "refuse":
            advice += ", or `missing: mark` to keep them."
            raise table_columns.gap_error(columns[name], gaps[name], advice)
    notes: tuple[str, ...] = ()
    if gappy:
        target, complete = columns[label], ~np.any([gaps[name] for name in gappy], axis=0)
        gappy.sort(key=lambda name: -gaps[name].sum())
        count = (
            f"{target.path}: {(~complete).sum():,} of {len(complete):,} rows have a missing "
            f"value, in {listed([columns[name].name for name in gappy])}"
        )
        if missing == "drop" and not complete.any():
            raise InputError(
                f"{count}. Name the emptiest columns in `drop`, or set `missing: mark`."
            )
        fate = "dropped" if missing == "drop" else "kept and marked"
        notes = (f"{count}. They were {fate}; the first is row {target.lines[complete.argmin()]}.",)
        columns = {
            name: column.only(complete if missing == "drop" else ~gaps[name] | (name == prose))
            for name, column in columns.items()
        }
    text = None if prose is None else tuple(columns[prose].text.to_pylist())
    features = {name: column for name, column in columns.items() if name not in (label, prose)}
    return Used(columns[label], features, text, notes)


def encode(column: Column, notation: Notation, levels: list[str] | None) -> Array:
    """Each row's number, or its index into the levels."""
    if levels is None:
        return table_columns.numbers(column, notation)
    return table_columns.positions(column, notation, levels)


def feature_names(features: Columns, levels: Levels, missing: Missing) -> tuple[str, ...]:
    names = [
        column.name + suffix
        for name, column in features.items()
        for suffix in [f"={level}" for level in levels[name] or ()] or [""]
    ]
    # Every column has an indicator, so that the shape does not depend on where the gaps fell.
    marks = [f"{column.name} is missing" for column in features.values() if missing == "mark"]
    return (*names, *marks)


def matrix(used: Used, encoded: dict[str, Array], levels: Levels, missing: Missing) -> Array:
    """The inputs (rows, features), in the order of `feature_names`. A level of −1 sets none."""
    widths = {name: 1 if found is None else len(found) for name, found in levels.items()}
    rows, values = len(used.target.rows), sum(widths.values())
    total = values + len(widths) * (missing == "mark")
    if rows * total > table_file.MAX_VALUES:
        widest = max(widths, key=widths.__getitem__)
        raise InputError(
            f"{used.target.path} encodes to {rows:,} rows of {total:,} values, and the limit is "
            f"{table_file.MAX_VALUES:,} values. Column {quoted(widest)} takes {widths[widest]:,} "
            "of each row: name it in `drop`, or use fewer rows."
        )
    x = np.zeros((rows, total), order="F")
    x[:, values:] = 1
    start, every = 0, np.arange(rows)
    for index, (name, found) in enumerate(encoded.items()):
        filled = used.features[name].rows if missing == "mark" else every
        if levels[name] is None:
            x[slice(None) if len(filled) == rows else filled, start] = found
        else:
            x[filled[found >= 0], start + found[found >= 0]] = 1
        if missing == "mark":
            x[filled, values + index] = 0
        start += widths[name]
    return np.ascontiguousarray(x)
