"""The formats of a table, each read by its library: text, workbooks, Parquet and ARFF."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicebound.data.table import file as table_file
from slicebound.data.table import rows as table_rows
from slicebound.data.table import text as table_text
from slicebound.data.table.cells import Column, Sheet, clean, fold
from slicebound.data.table.header import HEAD_ROWS, Row, trimmed
from slicebound.data.validation import listed, quoted, reading
from slicebound.errors import InputError

_ARFF_TYPE = re.compile(r"""(?im)^[ \t]*@attribute[ \t]+('.*?'|".*?"|[^\s{]+)[ \t]*(\w*)(.*)""")


def read(
    path: str, target: str, header: bool | None, sheet: str | None, decimal: str | None
) -> Sheet:
    """The columns of a file of any format. See `table.load` for the arguments."""
    data = table_file.content(path)
    if data.startswith(table_file.ZIP):
        with reading(path, ".xlsx workbook"), warnings.catch_warnings(action="ignore"):
            return _workbook(path, data, target, header, sheet, decimal or ".")
    if data.startswith(b"PAR1\x15"):
        with reading(path, "Parquet file"):
            columns = _parquet(path, data)
    else:
        data = table_file.text(path, data)
        if not re.match(rb"(?i)\s*+(?:%.*\s*+)*+@relation\s", data):
            return table_text.read(path, data, target, header)
        with reading(path, "ARFF file", "Correct it, or save the table as CSV."):
            columns = _arff(path, data.decode(), decimal or ".")
    if not columns or not len(columns[0].rows):
        raise InputError(f"{path} has no rows. Add the data.")
    if header is False:
        columns = [replace(column, name=str(index)) for index, column in enumerate(columns)]
    return Sheet(path, columns)


def _spelled(path: str, rows: Iterable[tuple[int, Iterable[object]]], mark: str) -> Iterator[Row]:
    """Rows as text that reads back exactly. A format may store one long text for many cells."""
    size = count = 0
    for line, values in rows:
        cells = [
            repr(value).replace(".", mark) if isinstance(value, float) else str(value)
            for value in ("" if value is None else value for value in values)
        ]
        size, count = size + sum(map(len, cells)), count + len(cells)
        table_file.check_limits(f"{path}, down to row {line},", size=size, cells=count)
        yield line, cells


def _workbook(
    path: str, data: bytes, target: str, header: bool | None, name: str | None, mark: str
) -> Sheet:
    from openpyxl import load_workbook  # Slow to import, and seldom needed.

    pages = load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
    titles = listed([page.title for page in pages])
    page = next((page for page in pages if name is None or fold(page.title) == fold(name)), None)
    if page is None:
        raise InputError(f"{path} has no sheet {quoted(name)}. Set `sheet` to one of {titles}.")
    where = f"{path}, sheet {quoted(page.title)}"
    # Some programs declare a wrong size, which would cut rows off.
    page.reset_dimensions()
    rows = (row for row in _spelled(where, enumerate(page.values, 1), mark) if trimmed(row[1]))
    head = list(islice(rows, HEAD_ROWS))
    width = max((len(trimmed(cells)) for _, cells in head), default=0)
    head = [(line, (cells + [""] * width)[:width]) for line, cells in head]
    try:
        _, first, notes = table_rows.first_row(where, {",": head}, target, header)
    except InputError as error:
        others = f" `sheet` chooses among {titles}." if len(pages) > 1 else ""
        raise InputError(f"{error}{others}") from error
    body = (row for row in chain(head, rows) if row[0] >= first[0] + (header is not False))
    grid = table_rows.gather(where, body, first, named=header is not False)
    return table_rows.sheet(where, grid, first, target, header, None, notes)


def _parquet(path: str, data: bytes) -> list[Column]:
    table = _parquet_within_limits(path, data)
    rows, columns = np.arange(len(table)), []
    lines = rows + 1
    for name, cells in zip(table.column_names, table.columns, strict=True):
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        cells = cells.cast(pa.string() if kind in (pa.large_string(), pa.string_view()) else kind)
        if pa.types.is_boolean(kind):
            cells = pc.if_else(cells, "True", "False")
        # pandas saves a frame's unnamed index under such a name, and never shows it as a column.
        if not re.fullmatch(r"__index_level_\d+__", name):
            columns.append(Column(path, clean(name), cells, rows, lines))
    return columns


def _parquet_within_limits(path: str, data: bytes) -> pa.Table:
    from pyarrow import parquet  # Slow to import, and seldom needed.

    metadata = parquet.read_metadata(pa.BufferReader(data))
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    parts = [(group.column(at), at) for group in groups for at in range(group.num_columns)]
    size = sum(
        max(part.total_uncompressed_size, part.num_values * metadata.schema.column(at).length)
        for part, at in parts
        if "BYTE" in part.physical_type
    )
    table_file.check_limits(path, size=size, cells=sum(part.num_values for part, _ in parts))
    # The metadata counts once a text, or the start of one, that many rows share. The first kind
    # is measured before it is copied to each row, and the second is read a few rows at a time.
    shared = {part.path_in_schema for part, _ in parts if part.has_dictionary_page}
    step = 64 if any("DELTA_BYTE_ARRAY" in part.encodings for part, _ in parts) else 2**20
    file = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=[*shared])
    size, batches = 0, []
    for batch in file.iter_batches(step, use_threads=False):
        for cells in batch.columns:
            if pa.types.is_dictionary(cells.type):
                size += pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
            elif not pa.types.is_primitive(cells.type):
                size += cells.nbytes
        table_file.check_limits(f"{path}, unpacked,", size=size)
        batches.append(batch)
    return pa.Table.from_batches(batches, file.schema_arrow)


def _arff(path: str, text: str, mark: str) -> list[Column]:
    import arff

    def retype(found: re.Match[str]) -> str:
        # The library would cut 1.5 in an `integer` column to 1, and has no dates or ranges.
        kinds = {"integer": "real", "real": "real", "numeric": "real", "date": "string"}
        kind = kinds.get(found[2].lower(), found[2] + found[3])
        return f"@attribute {found[1]} {kind}"

    lines = [line.strip() for line in _ARFF_TYPE.sub(retype, text).split("\n")]
    lines = [re.sub(r"(?i)^@relation\s.*", "@relation table", line) for line in lines]
    start = next((at for at, line in enumerate(lines, 1) if line.lower().startswith("@data")), 0)
    filled = [at for at, line in enumerate(lines, 1) if at > start and line[:1] not in ("", "%")]
    content = arff.load(lines, return_type=arff.DENSE_GEN)
    names, kinds = zip(*content["attributes"], strict=True)
    table_file.check_limits(path, cells=len(filled) * len(names))

    def records() -> Iterator[tuple[int, list[object]]]:
        for line in filled:
            try:
                yield line, next(content["data"])
            except arff.ArffException as error:
                error.line = line
                raise

    cells, places = table_rows.gather(path, _spelled(path, records(), mark), (start, [*names]))
    rows = np.arange(len(places))
    return [
        Column(path, clean(name), one, rows, places, nominal=isinstance(kind, list))
        for name, kind, one in zip(names, kinds, cells, strict=True)
    ]
