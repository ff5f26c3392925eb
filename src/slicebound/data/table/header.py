"""Where a table starts, whether its first row is a header, and which column a name means."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import pyarrow as pa

from slicebound.data.table.cells import MISSING, Column, Findings, Form, Sheet, clean, fold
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


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that trailing separators leave."""
    end = len(cells)
    while end and not clean(cells[end - 1]):
        end -= 1
    return cells[:end]


def names(cells: list[str], name: str) -> bool:
    return fold(name) in fold(" ".join(cells)) and fold(name) in map(fold, cells)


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


def columns_named(sheet: Sheet, name: object, role: str, by_position: bool = False) -> list[Column]:
    """At least one. Without a header, −1 names the last column."""
    if by_position and fold(name) in map(str, range(-len(sheet.columns), 0)):
        return [sheet.columns[int(fold(name))]]
    if fold(name) not in sheet.named:
        raise unknown_column(sheet.path, name, role, [column.name for column in sheet.columns])
    return sheet.named[fold(name)]


def column_named(sheet: Sheet, name: object, role: str, by_position: bool = False) -> Column:
    column, *others = columns_named(sheet, name, role, by_position)
    if others:
        raise InputError(f"{sheet.path} has two columns named {quoted(name)}. Rename one.")
    return column


def below_titles(head: list[Row], padded: bool = True) -> list[Row]:
    """From the first row of several cells that is no comment. Spreadsheets give `padded` titles."""
    for at, (_, cells) in enumerate(head):
        # A text may start with # too, so a comment must also be unlike the last row.
        shapes = {(len(row), any(map(is_number, row[:50]))) for row in (cells, head[-1][1])}
        is_comment = cells[0].split(" ")[0] == "#" and len(shapes) > 1
        if len(trimmed(cells) if padded else cells) > 1 and not is_comment:
            return head[at:]
    return head


def first_row(path: str, head: list[Row], form: Form, found: Findings) -> Row:
    """The header, which is the first row that has the anchor, or else the first row of data."""
    if not head:
        raise InputError(f"{path} is empty. Export the table again.")
    if form.header is False:
        lone = form.new_rows and form.known and form.known.width == 2
        first = head[0] if lone else below_titles(head, padded=not form.new_rows)[0]
        titles = [line for line, cells in head if line < first[0] and trimmed(cells)]
    else:
        first = _header(path, head, form)
        full = [row for row in head if row[0] < first[0] and all(map(clean, trimmed(row[1])))]
        full = [row for row in full if len(trimmed(row[1])) == len(trimmed(first[1]))]
        titles = [line for line, _ in full]
        for line, cells in full:
            if any(re.fullmatch(r"[-+]?[\d.,]+", clean(cell)) for cell in cells):
                raise InputError(
                    f"{path}, row {line} looks like data, but lies above the header in row "
                    f"{first[0]}. Move the header to the top. {HEADERLESS * (not form.new_rows)}"
                )
    if titles:
        found.notes.append(f"{path}: the text down to row {titles[-1]} was skipped as a title.")
    return first


def _header(path: str, head: list[Row], form: Form) -> Row:
    named = [row for row in head if names(row[1], form.anchor)]
    if not named:
        error = unknown_column(path, form.anchor, form.role, trimmed(below_titles(head)[0][1]))
        raise InputError(f"{error} {HEADERLESS * (not form.new_rows)}".strip())
    # A title may mention the name too. It is unlike the rows in width, or is padded to theirs.
    named.sort(key=lambda row: (len(row[1]) < 2, abs(len(row[1]) - len(head[-1][1])) > 1))
    alike = [row for row in named if len(row[1]) == len(named[0][1])]
    return max(alike, key=lambda row: len(trimmed(row[1])))


def check_header(header: Row, columns: list[Column], target: str) -> list[str]:
    """Refuse a header that is surely a row of data, and return a note on one that may be."""
    alike = []
    for name, column in zip(map(clean, header[1]), columns, strict=False):
        if _starts_with_numbers(column.cells):
            if not is_number(name) and not MISSING.match(name):
                return []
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
    return [advice] * (is_value or (any(alike) and not counts))


def check_no_header(columns: list[Column]) -> list[str]:
    """Under `header: false`, refuse names above numbers, and note names above categories."""
    first = [clean(column.cells[0].as_py()) for column in columns]
    if len(columns[0].rows) < 3 or any(map(is_number, first)):
        return []
    advice = (
        f"{columns[0].place(0)} starts what looks like a header. If so, remove `header: false`."
    )
    for name, column in zip(first, columns, strict=True):
        if not MISSING.match(name) and _starts_with_numbers(column.cells[1:]):
            raise InputError(advice)
    return [advice] * all((column.codes[1:] > 0).all() for column in columns)


def _starts_with_numbers(cells: pa.ChunkedArray) -> bool:
    filled = [cell for cell in map(clean, cells[:HEAD_ROWS].to_pylist()) if not MISSING.match(cell)]
    return bool(filled) and all(map(is_number, filled))
