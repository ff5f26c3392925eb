"""Where a table starts: its delimiter, its header, and whether it has one."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

import pyarrow as pa

from slicebound.data.table.cells import MISSING, Column, clean, fold
from slicebound.data.table.numbers import is_number
from slicebound.data.validation import listed, quoted
from slicebound.errors import InputError

HEAD_ROWS = 100
HEADERLESS = (
    "If the file has no header, set `header: false`, which names the columns 0, 1, 2, ... and "
    "the last one -1."
)

Row = tuple[int, list[str]]
"""The line on which a row starts, counted from 1, and its cells."""
Heads = dict[str, list[Row]]
"""The first rows that are not empty, as each possible delimiter splits them."""


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that trailing delimiters leave."""
    end = len(cells)
    while end and not clean(cells[end - 1]):
        end -= 1
    return cells[:end]


def unknown_column(path: str, name: object, role: str, names: Sequence[str]) -> InputError:
    spellings = {fold(known): clean(known) for known in names}
    close = get_close_matches(fold(name), spellings, n=1)
    hint = f"Did you mean {quoted(spellings[close[0]])}?" if close else "Check the header row."
    if not str(name).isascii():
        hint += " If the names look garbled, save the file in UTF-8."
    return InputError(
        f"{path} has no column {quoted(name)} ({role}); "
        f"its columns are {listed([*spellings.values()])}. {hint}"
    )


def named_row(path: str, heads: Heads, target: str) -> tuple[str, Row]:
    """The delimiter and the header, which is the row that names `target`."""
    wanted = fold(target)
    found = [
        (delimiter, (line, cells))
        for delimiter, head in heads.items()
        for line, cells in head
        if wanted in fold(" ".join(cells)) and wanted in map(fold, cells)
    ]
    # A title may mention the target too, but in a narrower row, or between spaces.
    marked = [one for one in found if one[0] != " " and len(trimmed(one[1][1])) > 1]
    if marked:
        delimiter, header = max(marked, key=lambda one: len(trimmed(one[1][1])))
    elif lone := _lone_column(heads, wanted):
        return lone
    else:
        delimiter, (_, cells) = regular_row(path, heads)
        rows = [row for split, row in found if split == delimiter == " "]
        if not rows:
            error = unknown_column(path, target, "the target", trimmed(cells))
            raise InputError(f"{error} {HEADERLESS}")
        header = min(rows, key=lambda row: abs(len(row[1]) - len(cells)))
    width = len(trimmed(header[1]))
    for line, cells in heads[delimiter]:
        cells = [*map(clean, trimmed(cells))] if line < header[0] else []
        numbers = any(re.fullmatch(r"[-+]?[\d.,]+", cell) for cell in cells)
        if len(cells) == width and all(cells) and numbers:
            raise InputError(
                f"{path}, row {line} looks like data, but lies above the header in row "
                f"{header[0]}. Move the header to the top, or delete that row. {HEADERLESS}"
            )
    return delimiter, header


def _lone_column(heads: Heads, wanted: str) -> tuple[str, Row] | None:
    """A file of one column, such as texts to predict on, is not split at commas or spaces."""
    delimiter = "\t" if "\t" in heads else next(iter(heads))
    head = heads[delimiter]
    alone = head and all(len(trimmed(cells)) == 1 for _, cells in head)
    return (delimiter, head[0]) if alone and fold(head[0][1][0]) == wanted else None


def regular_row(path: str, heads: Heads) -> tuple[str, Row]:
    """The delimiter that splits the rows most evenly, and its first row of the usual width."""
    guesses = []
    for delimiter, head in heads.items():
        for width, count in Counter(len(cells) for _, cells in head[::-1]).most_common(1):
            rows = [row for row in head if len(row[1]) == width]
            # Splitting at decimal commas, or at the space after a comma, spoils numbers.
            numbers = max(sum(is_number(clean(cell)) for cell in row[1][:50]) for row in rows)
            rank = width > 1, count > 0.8 * len(head), numbers, count, -"\t;|, ".find(delimiter)
            guesses.append((rank, delimiter, rows[0]))
    if not guesses:
        raise InputError(f"{path} is empty. Export the table again.")
    _, delimiter, (line, cells) = max(guesses)
    if len(cells) == 1:
        raise InputError(
            f"{path} has a single column, which starts {quoted(cells[0])}. Save the table with "
            "commas, semicolons, tabs or spaces between the columns."
        )
    return delimiter, (line, cells)


def check_header(header: Row, columns: list[Column], target: str) -> tuple[str, ...]:
    """Refuse a header that is surely a row of data, and return a note on one that may be."""
    alike = []
    for name, column in zip(map(clean, header[1]), columns, strict=False):
        if _starts_with_numbers(column.cells):
            if not is_number(name) and not MISSING.match(name):
                return ()
            alike.append(name)
        elif name and name in column.values:
            alike.append(name)
    label = next(column for column in columns if fold(column.name) == fold(target))
    is_value = label.name in label.values or (is_number(label.name) and not label.name.isdigit())
    # pandas names columns 0, 1, 2, ... when it has no names for them.
    numbered = [name for name in map(clean, header[1]) if is_number(name)] or [""]
    counts = numbered == [*map(str, range(len(numbered)))]
    doubt = f"{label.path}, row {header[0]} was taken as the header, but looks like a row of data."
    advice = f"{doubt} {HEADERLESS} If it is the header, set `header: true`."
    if is_value and len(alike) > len(columns) / 2 and not counts:
        raise InputError(advice)
    return (advice,) if is_value or (any(alike) and not counts) else ()


def check_no_header(columns: list[Column]) -> tuple[str, ...]:
    """Under `header: false`, refuse names above numbers, and note names above categories."""
    first = [clean(column.cells[0].as_py()) for column in columns]
    if len(columns[0].rows) < 3 or any(map(is_number, first)):
        return ()
    advice = (
        f"{columns[0].place(0)} starts what looks like a header. If so, remove `header: false`."
    )
    for name, column in zip(first, columns, strict=True):
        if not MISSING.match(name) and _starts_with_numbers(column.cells[1:]):
            raise InputError(advice)
    return (advice,) if all((column.codes[1:] > 0).all() for column in columns) else ()


def _starts_with_numbers(cells: pa.ChunkedArray) -> bool:
    filled = [cell for cell in map(clean, cells[:HEAD_ROWS].to_pylist()) if not MISSING.match(cell)]
    return bool(filled) and all(map(is_number, filled))
