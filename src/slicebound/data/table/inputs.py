"""New rows for a trained model: a table that is encoded as its training table was."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from slicebound.data.dataset import Inputs, Layout
from slicebound.data.table import columns as table_columns
from slicebound.data.table import formats as table_formats
from slicebound.data.table.cells import Column, Sheet, fold
from slicebound.data.table.encoding import Columns, Levels, Missing, matrix, used_rows
from slicebound.data.table.header import unknown_column
from slicebound.data.table.numbers import Notation
from slicebound.data.table.reader import notation_of
from slicebound.data.validation import quoted
from slicebound.errors import InputError

ROLE = "an input of the model"
# No folded name starts with a space.
NO_TARGET = " "


def read(
    path: str, layout: Layout, missing: Missing, has_header: bool, sheet: str | None
) -> Inputs:
    """Columns are found by name, in any order. Others, the target among them, are ignored."""
    names = [one.name for one in layout.features] + ([layout.text] if layout.text else [])
    if not names:
        raise InputError("The model reads no column.")
    try:
        table = table_formats.read(path, names[0], has_header, sheet, None)
    except InputError as error:
        cause = str(error).replace("(the target)", f"({ROLE})").partition(" If the file has no h")
        raise InputError(cause[0]) from None
    columns = _named(table if has_header else _renumbered(table, layout), names)
    prose = fold(layout.text) if layout.text else None
    literal = {fold(one.name) for one in layout.features if one.declared}
    for name, column in columns.items() if missing == "refuse" else ():
        if (gaps := table_columns.gaps(column, name in literal or name == prose)).any():
            advice = "The model was trained on complete rows, so fill it in or delete that row."
            raise table_columns.gap_error(column, gaps, advice)
    first = table.columns[0]
    target = replace(first, cells=pa.chunked_array([np.zeros(len(first.rows))]))
    used = used_rows(columns | {NO_TARGET: target}, NO_TARGET, prose, literal, missing)
    levels: Levels = {
        fold(one.name): None if one.categories is None else [*one.categories]
        for one in layout.features
    }
    numeric = [column for name, column in used.features.items() if levels[name] is None]
    usual = Notation(layout.decimal, "the training file has it") if layout.decimal else Notation()
    notation = notation_of(table, numeric, None, usual)
    encoded, notes = {}, []
    for name, known in levels.items():
        column = used.features[name]
        if known is None:
            encoded[name] = table_columns.numbers(column, notation)
            continue
        encoded[name] = found = table_columns.positions(column, notation, known, unknown=-1)
        if (new := np.flatnonzero(found < 0)).size:
            value = quoted(column.values[column.codes[new[0]]])
            notes.append(
                f"{column.place(new[0])}: {value} is not a category that the model knows, and is "
                f"read as none of them. That happens in {len(new):,} of this column's rows."
            )
    complete = np.isin(first.rows, used.target.rows)
    return Inputs(matrix(used, encoded, levels, missing), used.text, complete, notes=(*notes,))


def _named(table: Sheet, names: list[str]) -> Columns:
    found: dict[str, list[Column]] = {}
    for column in table.columns:
        found.setdefault(fold(column.name), []).append(column)
    for name in names:
        if fold(name) not in found:
            raise unknown_column(table.path, name, ROLE, [one.name for one in table.columns])
        if len(found[fold(name)]) > 1:
            raise InputError(f"{table.path} has two columns named {quoted(name)}. Rename one.")
    return {fold(name): found[fold(name)][0] for name in names}


def _renumbered(table: Sheet, layout: Layout) -> Sheet:
    """Without a header, the columns are those of the training file, with or without its target."""
    numbers = [*map(str, range(len(table.columns) + 1))]
    if len(table.columns) == layout.width - 1:
        numbers = [number for number in numbers if number != layout.target]
    elif len(table.columns) != layout.width:
        raise InputError(
            f"{table.path} has {len(table.columns)} columns. The training file had no header and "
            f"{layout.width} columns, so give the same ones, with or without the target."
        )
    pairs = zip(table.columns, numbers, strict=False)
    return replace(table, columns=[replace(column, name=number) for column, number in pairs])
