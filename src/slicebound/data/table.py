"""A classification table from the user's CSV or TSV file."""

import re
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from slicebound.data import table_columns, table_file
from slicebound.data.table_file import Sheet, fold, unknown_column
from slicebound.data.table_numbers import Notation, find_notation
from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.records import Array, Dataset

Levels = dict[str, list[str] | None]
"""For each feature, by folded name: its categories, or None if it holds numbers."""


def load(
    *,
    path: str,
    target: str,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    decimal: str | None = None,
    test_path: str | None = None,
) -> Dataset:
    """Read features in file order, with text columns one-hot encoded in place.

    Args:
        path: the table.
        target: the column of class labels.
        drop: columns to leave out.
        categorical: columns whose values are categories, whatever they look like.
        decimal: "." or ",", for a file whose numbers do not show which it uses.
        test_path: a second table, encoded as the first.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f'`decimal` is {decimal!r}. Set it to "." or ",".')
    label, dropped, declared = fold(target), set(map(fold, drop)), set(map(fold, categorical))
    if label in dropped:
        raise InputError(f"{path}: the target {quoted(target)} is also in `drop`. Remove it there.")
    sheet = table_file.read(path, target)
    _check_named(sheet, drop, "named in `drop`")
    _check_named(sheet, categorical, "named in `categorical`")
    features = _kept_columns(sheet, dropped)
    label_index = features.pop(label)
    if not features:
        raise InputError(f"{path} has no column left besides the target. Keep at least one.")

    undeclared = [index for name, index in features.items() if name not in declared]
    notation = _notation(sheet, undeclared, decimal, Notation())
    y, classes = table_columns.target(sheet.column(label_index), notation, label in declared)
    levels: Levels = {}
    encoded = {}
    for name, index in features.items():
        column = sheet.column(index)
        encoded[name], levels[name] = table_columns.feature(column, notation, name in declared)
    x = _matrix(sheet, encoded, levels)
    names = tuple(
        sheet.names[index] if level is None else f"{sheet.names[index]}={level}"
        for name, index in features.items()
        for level in cast(list[str | None], levels[name] or [None])
    )
    if test_path is None:
        return Dataset(x, y, tuple(classes), feature_names=names)

    test = table_file.read(test_path, target)
    columns = _kept_columns(test, dropped)
    test_label = test.column(columns.pop(label))
    _check_named(test, [sheet.names[index] for index in features.values()], f"a feature in {path}")
    _check_no_extra(test, [index for name, index in columns.items() if name not in features], path)
    numeric = [columns[name] for name in features if levels[name] is None]
    notation = _notation(test, numeric, decimal, notation)
    test_y = table_columns.encode_like(test_label, notation, classes)
    encoded = {
        name: table_columns.encode_like(test.column(columns[name]), notation, levels[name])
        for name in features
    }
    return Dataset(x, y, tuple(classes), _matrix(test, encoded, levels), test_y, names)


def _check_named(sheet: Sheet, names: Iterable[str], role: str) -> None:
    known = set(map(fold, sheet.names))
    for name in names:
        if fold(name) not in known:
            raise unknown_column(sheet.path, name, role, sheet.names)


def _check_no_extra(test: Sheet, extra: list[int], path: str) -> None:
    if extra:
        raise InputError(
            f"{test.path} has a column {quoted(test.names[extra[0]])} that {path} lacks. "
            "Give both files the same columns."
        )


def _kept_columns(sheet: Sheet, dropped: set[str]) -> dict[str, int]:
    """The position of each column that is not dropped, by folded name."""
    kept: dict[str, int] = {}
    for index, spelling in enumerate(sheet.names):
        name = fold(spelling)
        if name in dropped:
            continue
        if re.fullmatch(r"unnamed: [\d.]+", name):
            if sheet.column(index).values == [""]:
                continue
            raise InputError(
                f"{sheet.path}, column {index + 1} has no name, like a saved row index. "
                f"Put {quoted(spelling)} in `drop`, or name the column if it is a feature."
            )
        if name in kept:
            raise InputError(
                f"{sheet.path}: columns {kept[name] + 1} and {index + 1} are both named "
                f"{quoted(spelling)}, ignoring case and spaces. Rename one."
            )
        kept[name] = index
    return kept


def _notation(sheet: Sheet, indices: list[int], decimal: str | None, default: Notation) -> Notation:
    if decimal:
        return Notation(decimal, f'`decimal` is "{decimal}"')
    return find_notation(map(sheet.column, indices), sheet.delimiter, default)


def _matrix(sheet: Sheet, encoded: dict[str, Array], levels: Levels) -> Array:
    widths = {name: len(found) if found else 1 for name, found in levels.items()}
    rows, total = len(sheet.lines), sum(widths.values())
    if rows * total > table_file.MAX_VALUES:
        widest = max(widths, key=widths.__getitem__)
        raise InputError(
            f"{sheet.path} encodes to {rows:,} rows of {total:,} values, and the limit is "
            f"{table_file.MAX_VALUES:,} values. Column {quoted(widest)} takes {widths[widest]:,} "
            "of each row: name it in `drop`, or use fewer rows."
        )
    x = np.zeros((rows, total))
    start = 0
    for name, values in encoded.items():
        if levels[name] is None:
            x[:, start] = values
        else:
            x[np.arange(rows), start + values] = 1
        start += widths[name]
    return x
