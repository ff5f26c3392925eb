"""From rows of cells, in a text file or a workbook, to columns."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicebound.data.table import file as table_file
from slicebound.data.table import header as table_header
from slicebound.data.table.cells import BLANKS, Column, Sheet, clean
from slicebound.data.table.header import HEADERLESS, Heads, Row, trimmed
from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.records import Array

_CHUNK_CELLS = 200_000

Grid = tuple[list[pa.ChunkedArray], Array]
"""Columns of text, and the line of each row."""


def first_row(
    path: str, heads: Heads, target: str, header: bool | None
) -> tuple[str, Row, tuple[str, ...]]:
    """The delimiter, the header or else the first row of data, and a note on rows left out."""
    notes: tuple[str, ...] = ()
    if header is False:
        delimiter, (line, cells) = table_header.regular_row(path, heads)
        for start, row in heads[delimiter]:
            if len(trimmed(row)) > 1 and row[0].split(" ")[0] != "#":
                line = start
                break
            notes = (f"{path}: the text down to row {start} was skipped as a title.",)
        even = (row for _, row in heads[delimiter] if len(row) == len(cells))
        return delimiter, (line, max(even, key=lambda row: len(trimmed(row)))), notes
    delimiter, (line, cells) = table_header.named_row(path, heads, target)
    below = [row for start, row in heads[delimiter] if start > line]
    widths = {len(trimmed(row)) - len(cells) for row in below}
    # NumPy writes a header as a comment, and R writes none above its row names.
    if delimiter == " " and cells[0] == "#" and widths == {-1}:
        cells = cells[1:]
    elif delimiter in " \t" and widths == {1} and len({row[0] for row in below}) == len(below):
        cells = ["", *cells]
    return delimiter, (line, cells), notes


def gather(path: str, rows: Iterable[Row], first: Row, needed: int = 0, named: bool = True) -> Grid:
    """Columns from rows that have at least `needed` cells, and no more than `first` has."""
    width = len(first[1])
    usual = f"the header in row {first[0]} names" if named else "the other rows have"
    table_file.check_limits(path, columns=width)
    chunks, lines, pending = [], [], []
    for line, cells in rows:
        if len(cells) < needed:
            raise InputError(
                f"{path}, row {line} (starting {quoted(cells[0])}) has {len(cells)} of the "
                f"{needed} cells that {usual}. Complete or delete that row."
            )
        if len(cells) > width and len(trimmed(cells)) > width:
            raise InputError(
                f"{path}, row {line} has {len(trimmed(cells))} cells, but {usual} {width}. "
                "Name every column, and quote cells that contain the delimiter."
            )
        lines.append(line)
        pending += cells[:width] + [""] * (width - len(cells))
        if len(pending) >= _CHUNK_CELLS:
            table_file.check_limits(f"{path}, down to row {line},", cells=len(lines) * width)
            chunks.append(pa.array(pending, pa.string()))
            pending = []
    table_file.check_limits(path, cells=len(lines) * width)
    flat = pa.concat_arrays([*chunks, pa.array(pending, pa.string())])
    return [pa.chunked_array([flat[index::width]]) for index in range(width)], np.array(lines)


def sheet(
    path: str,
    grid: Grid,
    first: Row,
    target: str,
    header: bool | None,
    delimiter: str | None,
    notes: tuple[str, ...],
) -> Sheet:
    """Name the columns, without the empty rows."""
    cells, lines = grid
    if len(empty := _rows_like(cells, [""] * len(cells))):
        filled = np.delete(np.arange(len(lines)), empty)
        cells, lines = [column.take(filled) for column in cells], lines[filled]
    if not len(lines):
        raise InputError(f"{path} has no rows below its header in row {first[0]}. Add the data.")
    rows = np.arange(len(lines))
    if header is False:
        while len(_rows_like(cells[-1:], [""])) == len(lines):
            cells.pop()
        columns = [Column(path, str(at), one, rows, lines) for at, one in enumerate(cells)]
        return Sheet(path, columns, delimiter, notes + table_header.check_no_header(columns))
    # A blank name gets the one that pandas gives it, so that `drop` can refer to it.
    names = [clean(name) or f"Unnamed: {index}" for index, name in enumerate(first[1])]
    columns = [Column(path, name, one, rows, lines) for name, one in zip(names, cells, strict=True)]
    for row in _rows_like(cells, first[1])[:1]:
        raise InputError(
            f"{path}, row {lines[row]} repeats the header. Delete that row. {HEADERLESS}"
        )
    if header is None:
        notes += table_header.check_header(first, columns, target)
    return Sheet(path, columns, delimiter, notes)


def _rows_like(columns: list[pa.ChunkedArray], cells: list[str]) -> Array:
    rows = np.arange(len(columns[0]))
    for column, cell in zip(columns, cells, strict=True):
        if len(rows):
            part = column.take(rows) if len(rows) < len(column) else column
            same = pc.equal(pc.utf8_trim(part, BLANKS), cell.strip(BLANKS))
            rows = rows[same.to_numpy()]
    return rows
