"""From rows of cells, in a text file or a workbook, to columns."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicebound.data.table.cells import BLANKS, Column, Findings, Form, Sheet, clean
from slicebound.data.table.file import check_limits
from slicebound.data.table.header import HEADERLESS, Row, check_header, check_no_header, trimmed
from slicebound.errors import InputError
from slicebound.records import Array

_CHUNK_CELLS = 200_000

Grid = tuple[list[pa.ChunkedArray], Array]
"""Columns of text, and the line of each row."""


def gather(
    path: str, rows: Iterable[Row], first: Row, found: Findings, fewest: int = 0, spare: bool = True
) -> Grid:
    """Columns from rows of at least `fewest` cells, and no more than `first` has.

    With `spare`, further cells may follow if they are empty.
    """
    width = len(first[1])
    check_limits(path, columns=width)
    chunks, lines, pending, ragged = [], [], [], []
    for line, cells in rows:
        too_many = len(cells) > width and (not spare or len(trimmed(cells)) > width)
        if (too_many or len(cells) < fewest) and trimmed(cells):
            ragged.append((line, len(cells)))
            continue
        lines.append(line)
        pending += cells[:width] + [""] * (width - len(cells))
        if len(pending) >= _CHUNK_CELLS:
            check_limits(f"{path}, down to row {line},", cells=len(lines) * width)
            chunks.append(pa.array(pending, pa.string()))
            pending = []
    check_limits(path, cells=len(lines) * width)
    for line, count in ragged[:1]:
        more = f" So it is in {len(ragged) - 1:,} more rows." * (len(ragged) > 1)
        found.problems.append(
            f"{path}, row {line} has {count} cells, and row {first[0]} has {width}.{more} Give "
            "every row one cell for each column, and quote cells that contain the separator."
        )
    flat = pa.concat_arrays([*chunks, pa.array(pending, pa.string())])
    return [pa.chunked_array([flat[index::width]]) for index in range(width)], np.array(lines, int)


def sheet(path: str, grid: Grid, first: Row, form: Form, found: Findings) -> Sheet:
    """Name the columns. Rows of empty cells are no data to train on, but do get a prediction."""
    (cells, lines), filled = grid, None
    if not form.new_rows and len(empty := _rows_like(cells, [""] * len(cells))):
        filled = np.delete(np.arange(len(lines)), empty)
        cells, lines = [column.take(filled) for column in cells], lines[filled]
    if not len(lines):
        found.refuse_any()
        raise InputError(f"{path} has no rows below its header in row {first[0]}. Add the data.")
    rows, width = np.arange(len(lines)), len(cells)
    read = partial(Sheet, path, filled=filled, empty_rows=len(grid[1]) - len(lines))
    if form.header is False:
        # An empty last cell of a new row is a missing value, unless training had none there.
        known = form.known if form.new_rows else None
        fewest = min(known.width, width - known.padded) if known else 1
        while len(cells) > fewest and len(_rows_like(cells[-1:], [""])) == len(lines):
            cells.pop()
        columns = [Column(path, str(at), one, rows, lines) for at, one in enumerate(cells)]
        found.notes += [] if form.new_rows or len(cells) == 1 else check_no_header(columns)
        return read(columns, padded=len(cells) < width)
    # A blank name gets the one that pandas gives it, so that `drop` can refer to it.
    names = [clean(name) or f"Unnamed: {index}" for index, name in enumerate(first[1])]
    columns = [Column(path, name, one, rows, lines) for name, one in zip(names, cells, strict=True)]
    for row in _rows_like(cells, first[1])[: len(cells) > 1]:
        raise InputError(
            f"{path}, row {lines[row]} repeats the header, as when files are joined. Keep only the "
            f"first header. {HEADERLESS * (not form.new_rows)}".strip()
        )
    found.notes += check_header(first, columns, form.anchor) if form.header is None else []
    return read(columns)


def _rows_like(columns: list[pa.ChunkedArray], cells: list[str]) -> Array:
    rows = np.arange(len(columns[0]))
    for column, cell in zip(columns, cells, strict=True):
        if len(rows):
            part = column.take(rows) if len(rows) < len(column) else column
            same = pc.equal(pc.utf8_trim(part, BLANKS), cell.strip(BLANKS))
            rows = rows[same.to_numpy()]
    return rows
