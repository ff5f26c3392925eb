"""From a CSV or TSV file to named columns of text."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

import numpy as np
from bs4 import UnicodeDammit

from slicebound.data.validation import check_size, listed, quoted
from slicebound.errors import InputError
from slicebound.records import Array

MAX_BYTES = 500_000_000
MAX_VALUES = 100_000_000
_DELIMITERS = ",;\t|"
_HEAD_ROWS = 100
_CHUNK_CELLS = 200_000
_INVISIBLE = "\0\u200b\ufeff"

Row = tuple[int, list[str]]
"""The line on which a row starts, counted from 1, and its cells."""


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip(_INVISIBLE).strip()


def fold(name: str) -> str:
    """The form in which column names are compared."""
    return " ".join(clean(name).casefold().split())


@dataclass(frozen=True)
class Column:
    """A column as its distinct values, in order of appearance, and each row's index into them."""

    path: str
    name: str
    values: list[str]
    codes: Array
    lines: Array

    @property
    def where(self) -> str:
        return f"{self.path}, column {quoted(self.name)}"

    def cell(self, value: str) -> str:
        """Where `value` first occurs."""
        line = self.lines[np.argmax(self.codes == self.values.index(value))]
        return f"{self.path}, row {line}, column {quoted(self.name)}"


@dataclass(frozen=True)
class Sheet:
    """The cells below a file's header, and the line on which each row starts."""

    path: str
    delimiter: str
    names: list[str]
    cells: Array
    lines: Array

    def column(self, index: int) -> Column:
        cells = self.cells[:, index].tolist()
        values: dict[str, int] = {}
        code = {cell: values.setdefault(clean(cell), len(values)) for cell in dict.fromkeys(cells)}
        codes = np.fromiter(map(code.__getitem__, cells), np.int32, len(cells))
        return Column(self.path, self.names[index], [*values], codes, self.lines)


def unknown_column(path: str, name: str, role: str, names: Sequence[str]) -> InputError:
    spellings = {fold(known): clean(known) for known in names}
    close = get_close_matches(fold(name), spellings, n=1)
    hint = f"Did you mean {quoted(spellings[close[0]])}?" if close else "Check the header row."
    if not name.isascii():
        hint += " If the names look garbled, save the file in UTF-8."
    return InputError(
        f"{path} has no column {quoted(name)} ({role}); "
        f"its columns are {listed([*spellings.values()])}. {hint}"
    )


def read(path: str, target: str) -> Sheet:
    """Read the table whose header is the row that names `target`."""
    data = _utf8(path)
    delimiter, (header_line, header) = _find_header(path, data, target)
    header = _trimmed(header)
    width = len(header)
    if width < 2:
        raise InputError(f"{path} names no column besides {quoted(target)}. Name the features.")
    # Counting delimiters refuses a huge table without parsing it.
    rows = min(
        data.count(delimiter.encode()) // (width - 1), data.count(b"\n") + data.count(b"\r") + 1
    )
    check_size(path, (rows - 1) * width, MAX_VALUES, "cells")
    body = _body(path, _rows(path, data, delimiter, strict_from=header_line), header_line, header)
    chunks, lines = [], []
    while chunk := list(islice(body, 1 + _CHUNK_CELLS // width)):
        # Packed strings take a quarter of the memory of Python's.
        chunks.append(np.array([cells for _, cells in chunk], dtype=np.dtypes.StringDType()))
        lines.append(np.array([line for line, _ in chunk]))
    if not chunks:
        raise InputError(f"{path} has no rows below its header in row {header_line}. Add the data.")
    # A blank name gets the one that pandas gives it, so that `drop` can refer to it.
    names = [clean(name) or f"Unnamed: {index}" for index, name in enumerate(header)]
    return Sheet(path, delimiter, names, np.concatenate(chunks), np.concatenate(lines))


def _utf8(path: str) -> bytes:
    try:
        check_size(path, Path(path).stat().st_size, MAX_BYTES, "bytes")
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text.rstrip("\0"):
        raise InputError(f"{path} is not a text file. Save the table as CSV in UTF-8.")
    return text.encode()


def _rows(path: str, data: bytes, delimiter: str, strict_from: int | None = None) -> Iterator[Row]:
    """The rows that are not empty; with `strict_from`, those from that line on."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    first = line = strict_from or 1
    # Without `strict`, an unclosed quote would swallow the following rows.
    reader = csv.reader(
        islice(text, first - 1, None),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=strict_from is not None,
    )
    try:
        for cells in reader:
            if any(map(clean, cells)):
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, row {line} cannot be split into cells ({error}). "
            "Check that its quotes are closed and enclose whole cells."
        ) from error


def _find_header(path: str, data: bytes, target: str) -> tuple[str, Row]:
    declared = re.match(rb'(?i)"?sep=([!-~\t])"?[,;\t]*[\r\n]', data)
    heads: dict[str, list[Row]] = {}
    for delimiter in declared[1].decode() if declared else _DELIMITERS:
        heads[delimiter] = []
        # A wrong delimiter may fail to parse; real faults are reported with the body.
        with suppress(InputError):
            heads[delimiter].extend(islice(_rows(path, data, delimiter), _HEAD_ROWS))
    wanted = fold(target)
    candidates = [
        (delimiter, row)
        for delimiter, head in heads.items()
        for row in head
        if wanted in map(fold, row[1])
    ]
    if not candidates:
        raise _missing_target(path, target, [*heads.values()])
    # A title may mention the target too, but in a narrower row.
    delimiter, header = max(candidates, key=lambda found: len(_trimmed(found[1][1])))
    for line, cells in heads[delimiter]:
        if line < header[0] and _looks_like_data(_trimmed(cells), len(_trimmed(header[1]))):
            raise InputError(
                f"{path}, row {line} looks like data, but lies above the header in row "
                f"{header[0]}. Move the header to the top, or delete that row."
            )
    return delimiter, header


def _looks_like_data(cells: list[str], width: int) -> bool:
    filled = len(cells) == width > 1 and all(map(clean, cells))
    return filled and any(re.fullmatch(r"[-+]?[\d.,]+", clean(cell)) for cell in cells)


def _missing_target(path: str, target: str, heads: list[list[Row]]) -> InputError:
    """Name the columns of the likeliest header: the first row of the most regular split."""
    guesses = []
    for head in filter(None, heads):
        ((width, count),) = Counter(len(_trimmed(cells)) for _, cells in head).most_common(1)
        names = next(cells[:width] for _, cells in head if len(_trimmed(cells)) == width)
        guesses.append((width > 1, count, width, names))
    if not guesses:
        return InputError(f"{path} is empty. Export the table again.")
    *_, width, names = max(guesses)
    if width == 1:
        return InputError(
            f"{path} has a single column, which starts {quoted(names[0])}. "
            "Save the table as CSV, with commas, semicolons or tabs between the columns."
        )
    return unknown_column(path, target, "the target", names)


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that trailing delimiters leave."""
    end = len(cells)
    while end and not clean(cells[end - 1]):
        end -= 1
    return cells[:end]


def _body(path: str, rows: Iterator[Row], header_line: int, header: list[str]) -> Iterator[Row]:
    width = len(header)
    for line, cells in islice(rows, 1, None):
        if len(cells) < width:
            raise InputError(
                f"{path}, row {line} (starting {quoted(cells[0])}) has {len(cells)} of the {width} "
                f"cells that the header in row {header_line} names. Complete or delete that row."
            )
        if any(map(clean, cells[width:])):
            raise InputError(
                f"{path}, row {line} has {len(_trimmed(cells))} cells, but the header in row "
                f"{header_line} names {width}. Name every column, and quote cells that contain "
                "the delimiter."
            )
        if cells[:width] == header:
            raise InputError(f"{path}, row {line} repeats the header. Delete that row.")
        yield line, cells[:width]
