"""Delimited text. Arrow splits a regular file, and Python's csv module any other."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from slicebound.data.table import file as table_file
from slicebound.data.table.cells import Sheet, clean
from slicebound.data.table.header import HEAD_ROWS, Row, trimmed
from slicebound.data.table.rows import Grid, first_row, gather, sheet
from slicebound.errors import InputError

_HEAD_BYTES = 20_000_000


def read(path: str, text: bytes, target: str, header: bool | None) -> Sheet:
    """Read delimited UTF-8 text."""
    csv.field_size_limit(2**31 - 1)
    declared = re.match(rb'(?i)"?sep=([!#-~\t])"?[,;\t]*\n', text)
    start = text[:_HEAD_BYTES]
    heads = {
        delimiter: list(islice(_split(path, start, delimiter, 1 + bool(declared)), HEAD_ROWS))
        for delimiter in (declared[1].decode() if declared else ",;\t| ")
    }
    delimiter, (line, cells), notes = first_row(path, heads, target, header)
    table = text.split(b"\n", line - 1)[-1]
    rows, width = table.count(b"\n"), len(trimmed(cells))
    grid = None
    if rows * len(cells) <= table_file.MAX_VALUES:
        grid = _split_plain(table, delimiter, line, len(cells))
    else:
        # Some lines may be empty. Counting delimiters refuses a huge table without parsing it.
        rows = min(rows, table.count(delimiter.encode()) // max(1, width - 1) - 1)
        table_file.check_limits(path, cells=rows * width)
    if grid is None:
        body = _split(path, _quote_strays(table, delimiter), delimiter, line, strict=True)
        if header is not False:
            next(body)
        grid = gather(path, body, (line, cells), width, header is not False)
    elif header is not False:
        grid = [column[1:] for column in grid[0]], grid[1][1:]
    return sheet(path, grid, (line, cells), target, header, delimiter, notes)


def _split(
    path: str, text: bytes, delimiter: str, first: int, strict: bool = False
) -> Iterator[Row]:
    """The rows that are not empty, from line `first`, at which a `strict` text already starts."""
    lines: Iterable[str] = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", errors="ignore")
    lines = islice(lines, 0 if strict else first - 1, None)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # Without `strict`, an unclosed quote would swallow the following rows.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first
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


def _split_plain(text: bytes, delimiter: str, first: int, width: int) -> Grid | None:
    """What `_split` gives, at Arrow's speed, or None unless each line is one whole row."""
    if delimiter == " " or width > table_file.MAX_COLUMNS:
        return None
    if b'"' in text:
        mark = rf"\x{ord(delimiter):02x}"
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
            arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        return table.columns, first + np.arange(len(table))
    return None


def _quote_strays(text: bytes, delimiter: str) -> bytes:
    """Where every line has the same number of delimiters, keep `"big" one` as it is written."""
    if b'"' not in text or delimiter == " ":
        return text
    if len({line.count(delimiter.encode()) for line in io.BytesIO(text) if line.strip()}) > 1:
        return text

    def quote(found: re.Match[bytes]) -> bytes:
        cell = found[0].rstrip()
        # Only between tabs is a lone quote usual. Elsewhere it is a fault, to be reported.
        if re.fullmatch(rb'"(?:[^"]|"")*+"', cell) or (cell.count(b'"') % 2 and delimiter != "\t"):
            return cell
        return b'"%b"' % cell.replace(b'"', b'""')

    mark = re.escape(delimiter)
    return re.sub(rf'"(?<![^{mark}\n]")[^{mark}\n]*'.encode(), quote, text)
