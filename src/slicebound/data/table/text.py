"""Delimited text. Arrow splits a regular file, and Python's csv module any other."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from slicebound.data.table import file, separators
from slicebound.data.table.cells import Column, Findings, Form, Sheet
from slicebound.data.table.header import HEAD_ROWS, Row, first_row, trimmed
from slicebound.data.table.numbers import is_number
from slicebound.data.table.rows import Grid, gather, sheet

_HEAD_BYTES, _HEAD_LINES = 20_000_000, 20_000
_QUOTED = re.compile(r'\s*"((?:[^"]|"")*+)"\s*')
_STRAY = 'Write a quote within a cell as "", and put that cell in quotes.'


def read(path: str, text: bytes, form: Form, found: Findings) -> Sheet:
    """Read delimited UTF-8 text."""
    csv.field_size_limit(2**31 - 1)
    declared = re.match(rb'(?i)"?sep=([!#-~\t])"?[,;\t]*\n', text)
    given = separators.NAMED.get(form.separator or "", form.separator)
    given = given or (declared and declared[1].decode())
    recorded = (form.known and form.known.separator) or ""
    start = text[:_HEAD_BYTES].decode(errors="ignore").split("\n", _HEAD_LINES)[:_HEAD_LINES]
    top = 1 + bool(declared)
    heads = {
        one: [*islice(_Splitter(one, one == "\t").rows(start, top), HEAD_ROWS)]
        for one in given or recorded + separators.USUAL
    }
    separator = separators.separator_of(path, heads, form)
    line, cells = first_row(path, head := heads[separator], form, found)
    below = [row for at, row in head if at > line and trimmed(row)]
    extra = {len(trimmed(row)) - len(cells) for row in below if form.header is not False}
    # NumPy writes a header as a comment, and R writes none above its row names.
    if separator == " " and cells[0] == "#" and extra == {-1}:
        cells = cells[1:]
    elif separator in " \t" and extra == {1} and 1 < len({row[0] for row in below}) == len(below):
        cells = ["", *cells]
    # In a single column, an empty line is a row whose value is missing.
    lone = len(cells) == 1 and form.new_rows
    line = top if lone and form.header is False else line
    table, width = text.rstrip(b"\n").split(b"\n", line - 1)[-1], len(cells)
    splitter = _Splitter(separator, _has_no_quoted_lines(path, table, separator, lone, form), lone)
    grid = None
    if (rows := table.count(b"\n")) * width > file.MAX_VALUES:
        # Some lines may be empty. Counting separators refuses a huge table without parsing it.
        rows = min(rows, table.count(separator.encode()) // max(1, width - 1) - 1)
        file.check_limits(path, cells=rows * len(trimmed(cells)))
    elif not (form.new_rows and b"\n\n" in table):
        grid = _split_plain(table, separator, line, width)
    if grid is None:
        body = islice(
            splitter.rows(text.decode().rstrip("\n").split("\n"), line),
            form.header is not False,
            None,
        )
        fewest = min(width, max(len(trimmed(row)) for row in [cells, *below]))
        spare = True
        if form.header is False and form.new_rows and form.known:
            fewest, spare = min(width, form.known.width), width >= form.known.width
        grid = gather(path, body, (line, cells), found, fewest, spare)
    elif form.header is not False:
        grid = [column[1:] for column in grid[0]], grid[1][1:]
    found.problems += [
        f"{path}, row {at} has a quote that is not closed at the end of a cell. {_STRAY}"
        for at in splitter.unclosed[:1]
    ]
    result = replace(sheet(path, grid, (line, cells), form, found), separator=separator)
    if form.reading > 1 or form.new_rows:
        _check_spans(splitter, result.columns, found)
    return result


def _has_no_quoted_lines(path: str, table: bytes, separator: str, lone: bool, form: Form) -> bool:
    """Whether lines that look like rows are rows, even between quotes. So it is between tabs."""
    if form.reading == 1 and not form.new_rows:
        tabs = {line.count(b"\t") for line in io.BytesIO(table) if line.strip()}
        return separator == "\t" and len(tabs) == 1
    return ".csv" not in path.lower() if lone else separator == "\t"


@dataclass
class _Splitter:
    """Each row is split by its own lines alone.

    Attributes:
        by_line: whether a quote may not join lines that look like rows.
        unclosed: the lines with a quote that cannot be read.
        spans: where a quote joined such lines, or would have: the first line, and each one's cells.
    """

    separator: str
    by_line: bool
    keeps_blank: bool = False
    unclosed: list[int] = field(default_factory=list)
    spans: list[tuple[int, list[list[str]]]] = field(default_factory=list)

    def rows(self, lines: list[str], first: int) -> Iterator[Row]:
        at = first - 1
        while at < len(lines):
            cells, count = (
                self._quoted(lines, at) if '"' in lines[at] else (self._cut(lines[at]), 1)
            )
            if self.keeps_blank or len(cells) > 1 or trimmed(cells) or '"' in lines[at]:
                yield at + 1, cells
            at += count

    def _cut(self, line: str) -> list[str]:
        return line.split(self.separator) if self.separator != " " else line.split() or [""]

    def _quoted(self, lines: list[str], at: int) -> tuple[list[str], int]:
        rest = (lines[index] + "\n" for index in range(at, len(lines)))
        if self.separator == " ":
            rest = (line.replace("\t", " ").strip() + "\n" for line in rest)
        reader = csv.reader(rest, delimiter=self.separator, skipinitialspace=True, strict=True)
        plain = self._cut(lines[at])
        try:
            cells, count = next(reader), reader.line_num
            width = max(len(cells), len(trimmed(plain)))
            parts = [self._cut(line) for line in lines[at : at + count]] if count > 1 else []
            parts = [part for part in parts if len(trimmed(part)) <= width <= len(part)]
            if len(parts) <= count / 2:
                return cells, count
            self.spans.append((at + 1, parts))
            if not self.by_line:
                return cells, count
        except csv.Error:
            # `"big" one` is kept as it is written. A lone quote is usual only between tabs.
            odd = any(cell.lstrip().startswith('"') and cell.count('"') % 2 for cell in plain)
            self.unclosed += [at + 1] * (odd and not self.by_line)
        whole = map(_QUOTED.fullmatch, plain)
        pairs = zip(plain, whole, strict=True)
        return [found[1].replace('""', '"') if found else cell for cell, found in pairs], 1


def _check_spans(splitter: _Splitter, columns: list[Column], found: Findings) -> None:
    """Two stray quotes make one cell of all the rows between them, and the file is still valid."""
    known = [set(column.values) for column in columns] if splitter.spans else []
    doubts = []
    for line, parts in splitter.spans:
        fitting = max(
            sum(is_number(part[at]) or part[at] in values for part in parts if at < len(part))
            for at, values in enumerate(known)
        )
        told = f"{columns[0].path}, row {line} opens a quote that spans {len(parts):,} lines, which"
        if splitter.by_line:
            doubts.append(f"{told} look like rows, and were read as rows.")
        elif len(columns) > 1 and fitting > max(2, len(parts) / 2):
            found.problems.append(f"{told} look like rows. {_STRAY}")
        elif len(columns) == 1 or fitting > len(parts) / 2:
            doubts.append(f"{told} were read as one row. If they are several: {_STRAY}")
    found.notes += [
        one + f" There are {len(doubts):,} such." * (len(doubts) > 1) for one in doubts[:1]
    ]


def _split_plain(text: bytes, separator: str, first: int, width: int) -> Grid | None:
    """What `_Splitter` gives, at Arrow's speed, or None unless each line is one whole row."""
    if separator == " " or width > file.MAX_COLUMNS:
        return None
    if b'"' in text:
        mark = rf"\x{ord(separator):02x}"
        cell = rf'(?:"(?:[^"\n]|"")*"|[^"{mark}\n]*)'
        whole = pa.scalar(text, pa.large_binary())
        if not pc.match_substring_regex(whole, rf"^{cell}(?:[{mark}\n]{cell})*$").as_py():
            return None
    names = [*map(str, range(width))]
    block = min(2**30, max(2**20, 2**13 * width))
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        return table.columns, first + np.arange(len(table))
    return None
