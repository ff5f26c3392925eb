"""The formats of a table, each read by its library: text, JSON Lines, workbooks, Parquet, ARFF."""

import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicebound.data.table import file, text
from slicebound.data.table.cells import Column, Findings, Form, Sheet, clean, fold
from slicebound.data.table.header import HEAD_ROWS, Row, first_row, trimmed
from slicebound.data.table.rows import gather, sheet
from slicebound.data.validation import listed, quoted, reading
from slicebound.errors import InputError

_ARFF_TYPE = re.compile(r"""(?im)^[ \t]*@attribute[ \t]+('.*?'|".*?"|[^\s{]+)[ \t]*(\w*)(.*)""")
_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def read(path: str, form: Form, found: Findings) -> Sheet:
    """The columns of a file of any format."""
    data, mark, encoding = file.content(path), form.decimal or ".", None
    if data.startswith(file.ZIP):
        with reading(path, ".xlsx workbook"), warnings.catch_warnings(action="ignore"):
            return _workbook(path, data, form, found)
    if data.startswith(b"PAR1\x15"):
        with reading(path, "Parquet file"):
            columns = _parquet(path, data, form)
    else:
        data, encoding = file.text(path, data, form.known.encoding if form.known else None)
        if encoding:
            found.notes.append(
                f"{path} was read as {encoding}. If that garbles it, save it in UTF-8."
            )
        if (
            re.match(rb'(?:[#/`].*\n)?\s*+(?:\[\s*+)?\{\s*+"[^"]*+"\s*+:', data)
            and not form.separator
        ):
            with reading(path, "JSON file"):
                columns = _json_lines(path, data, mark)
        elif re.match(rb"(?i)\s*+(?:%.*\s*+)*+@relation\s", data):
            with reading(path, "ARFF file", "Correct it, or save the table as CSV."):
                columns = _arff(path, data.decode(), mark)
        else:
            return replace(text.read(path, data, form, found), encoding=encoding)
    if not columns or not len(columns[0].rows):
        raise InputError(f"{path} has no rows. Add the data.")
    if form.header is False:
        columns = [replace(column, name=str(index)) for index, column in enumerate(columns)]
    return Sheet(path, columns, encoding=encoding)


def check_sheet(path: str, form: Form, read: Sheet) -> None:
    if form.sheet is not None and read.path == path:
        raise InputError(f"{path} is not a workbook, so it has no sheets. Remove `sheet`.")


def _spelled(path: str, rows: Iterable[tuple[int, Iterable[object]]], mark: str) -> Iterator[Row]:
    """Rows as text that reads back exactly. A format may store one long text for many cells."""
    size = count = 0
    for line, values in rows:
        cells = [
            repr(value).replace(".", mark) if isinstance(value, float) else str(value)
            for value in ("" if value is None else value for value in values)
        ]
        size, count = size + sum(map(len, cells)), count + len(cells)
        file.check_limits(f"{path}, down to row {line},", size=size, cells=count)
        yield line, cells


def _columns(path: str, names: list[str], rows: Iterable[Row]) -> list[Column]:
    cells, lines = gather(path, rows, (0, names), Findings())
    every = np.arange(len(lines))
    return [
        Column(path, clean(name), one, every, lines) for name, one in zip(names, cells, strict=True)
    ]


def _json_lines(path: str, data: bytes, mark: str) -> list[Column]:
    """Keys have no order, so the columns are sorted. A key that a line lacks is a gap."""

    if data.lstrip().startswith(b"["):
        data = "\n".join(map(json.dumps, json.loads(data))).encode()

    def records() -> Iterator[tuple[int, dict[str, object]]]:
        for line, content in enumerate(io.BytesIO(data), 1):
            try:
                record = json.loads(content) if content.strip() else None
                if not isinstance(record, dict | None):
                    raise ValueError
            except ValueError:
                raise InputError(
                    f"{path}, row {line} is not one JSON object. Write one object on each line, as "
                    'pandas does with to_json(orient="records", lines=True).'
                ) from None
            yield from [] if record is None else [(line, record)]

    names = sorted({name for _, record in records() for name in record})
    values = ((line, map(record.get, names)) for line, record in records())
    return _columns(path, names, _spelled(path, values, mark))


def _workbook(path: str, data: bytes, form: Form, found: Findings) -> Sheet:
    from openpyxl import load_workbook  # Slow to import, and seldom needed.

    pages = load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
    titles, name = listed([page.title for page in pages]), form.sheet
    page = next((page for page in pages if name is None or fold(page.title) == fold(name)), None)
    if page is None:
        raise InputError(f"{path} has no sheet {quoted(name)}. Set `sheet` to one of {titles}.")
    where = f"{path}, sheet {quoted(page.title)}"
    # Some programs declare a wrong size, which would cut rows off.
    page.reset_dimensions()
    rows = (
        row
        for row in _spelled(where, enumerate(page.values, 1), form.decimal or ".")
        if trimmed(row[1])
    )
    head = list(islice(rows, HEAD_ROWS))
    width = max((len(trimmed(cells)) for _, cells in head), default=0)
    head = [(line, (cells + [""] * width)[:width]) for line, cells in head]
    try:
        first = first_row(where, head, form, found)
    except InputError as error:
        others = f" `sheet` chooses among {titles}." if len(pages) > 1 else ""
        raise InputError(f"{error}{others}") from error
    start = first[0] + (form.header is not False)
    body: Iterable[Row] = (row for row in chain(head, rows) if row[0] >= start)
    if form.new_rows:
        # A workbook stores no empty cells, yet each row between filled ones needs its answer.
        filled = dict(body)
        body = ((line, filled.get(line, [])) for line in range(start, max(filled, default=0) + 1))
    return sheet(where, gather(where, body, first, found), first, form, found)


def _parquet(path: str, data: bytes, form: Form) -> list[Column]:
    wanted = {*map(fold, form.only)} if form.header is not False else set()
    table, edition = _parquet_within_limits(path, data, wanted), form.reading
    rows, columns = np.arange(len(table)), []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
        cells = cells.cast(pa.string() if kind in (pa.large_string(), pa.string_view()) else kind)
        if pa.types.is_boolean(kind):
            cells = pc.if_else(cells, "True", "False")
        elif pa.types.is_duration(kind) and edition > 1:
            cells = pc.divide(
                cells.cast(pa.int64()).cast(pa.float64(), safe=False), _TICKS[kind.unit]
            )
        elif pa.types.is_decimal(kind) and edition > 1:
            cells = pa.chunked_array([cells.cast(pa.string()).combine_chunks().cast(pa.float64())])
        # pandas saves a frame's unnamed index under such a name, and never shows it as a column.
        if not re.fullmatch(r"__index_level_\d+__", name):
            columns.append(Column(path, clean(name), cells, rows, rows + 1))
    return columns


def _parquet_within_limits(path: str, data: bytes, wanted: set[str]) -> pa.Table:
    """Only the `wanted` columns, if there are any and the file has all of them."""
    from pyarrow import parquet  # Slow to import, and seldom needed.

    metadata = parquet.read_metadata(pa.BufferReader(data))
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    parts = [(group.column(at), at) for group in groups for at in range(group.num_columns)]
    names = {part.path_in_schema for part, _ in parts if fold(part.path_in_schema) in wanted}
    names = names if {*map(fold, names)} == wanted else set()
    parts = [(part, at) for part, at in parts if not names or part.path_in_schema in names]
    size = sum(
        max(part.total_uncompressed_size, part.num_values * metadata.schema.column(at).length)
        for part, at in parts
        if "BYTE" in part.physical_type
    )
    file.check_limits(path, size=size, cells=sum(part.num_values for part, _ in parts))
    # The metadata counts once a text, or the start of one, that many rows share. The first kind
    # is measured before it is copied to each row, and the second is read a few rows at a time.
    shared = {part.path_in_schema for part, _ in parts if part.has_dictionary_page}
    step = 64 if any("DELTA_BYTE_ARRAY" in part.encodings for part, _ in parts) else 2**20
    stored = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=[*shared])
    size, batches = 0, []
    for batch in stored.iter_batches(step, columns=sorted(names) or None, use_threads=False):
        for cells in batch.columns:
            if pa.types.is_dictionary(cells.type):
                size += pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
            elif not pa.types.is_primitive(cells.type):
                size += cells.nbytes
        file.check_limits(f"{path}, unpacked,", size=size)
        batches.append(batch)
    return pa.Table.from_batches(batches, None if batches else stored.schema_arrow)


def _arff(path: str, source: str, mark: str) -> list[Column]:
    import arff

    def retype(found: re.Match[str]) -> str:
        # The library would cut 1.5 in an `integer` column to 1, and has no dates or ranges.
        kinds = {"integer": "real", "real": "real", "numeric": "real", "date": "string"}
        kind = kinds.get(found[2].lower(), found[2] + found[3])
        return f"@attribute {found[1]} {kind}"

    lines = [line.strip() for line in _ARFF_TYPE.sub(retype, source).split("\n")]
    lines = [re.sub(r"(?i)^@relation\s.*", "@relation table", line) for line in lines]
    start = next((at for at, line in enumerate(lines, 1) if line.lower().startswith("@data")), 0)
    filled = [at for at, line in enumerate(lines, 1) if at > start and line[:1] not in ("", "%")]
    content = arff.load(lines, return_type=arff.DENSE_GEN)
    names, kinds = zip(*content["attributes"], strict=True)
    file.check_limits(path, cells=len(filled) * len(names))

    def records() -> Iterator[tuple[int, list[object]]]:
        for line in filled:
            try:
                yield line, next(content["data"])
            except arff.ArffException as error:
                error.line = line
                raise

    columns = _columns(path, [*names], _spelled(path, records(), mark))
    return [
        replace(one, nominal=isinstance(kind, list))
        for one, kind in zip(columns, kinds, strict=True)
    ]
