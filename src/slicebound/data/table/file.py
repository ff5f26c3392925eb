"""A table's file: its size limits, its compression and its text.

Formats are told by their first bytes, since a job's digest covers a file's content, not its name.
"""

import bz2
import gzip
import io
import lzma
import re
from pathlib import Path
from typing import Any
from zipfile import ZipFile, ZipInfo

from bs4 import UnicodeDammit
from charset_normalizer import detect

from slicebound.data.validation import check_size, listed, reading
from slicebound.errors import InputError

MAX_BYTES = 500_000_000
MAX_VALUES = 100_000_000
MAX_COLUMNS = 1_000_000
ZIP = b"PK\3\4"
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_NO_TABLE = re.compile(
    r"(?i)(.*/)?(|__MACOSX/.*|\.[^/]*|index|(readme|licen[cs]e)[^/]*|.*\.(names|md|pdf|html|docx?))"
)


def check_limits(path: str, *, size: int = 0, cells: int = 0, columns: int = 0) -> None:
    check_size(path, size, MAX_BYTES, "bytes")
    check_size(path, cells, MAX_VALUES, "cells")
    check_size(path, columns, MAX_COLUMNS, "columns")


def content(path: str) -> bytes:
    """The file's bytes, out of any compression. A workbook stays the zip archive that it is."""
    with reading(path, "file"):
        check_limits(path, size=Path(path).stat().st_size)
        # Twice, for a workbook or a .gz file within a zip archive.
        return _unpacked(path, _unpacked(path, Path(path).read_bytes()))


def text(path: str, data: bytes, known: str | None) -> tuple[bytes, str | None]:
    """The text in UTF-8 with one kind of line end, and the file's encoding if that is unusual."""
    read = UnicodeDammit(data, user_encodings=["utf-8", known or "cp1252", "latin-1"])
    decoded, unusual = read.unicode_markup or "", known if read.original_encoding == known else None
    # Every file is valid Latin-1. Left to itself, the library asks any detector that is installed.
    if read.original_encoding == "latin-1" and (unusual := detect(data)["encoding"]):
        decoded = data.decode(unusual, "replace")
    if "\0" in (decoded := decoded.rstrip("\0\x1a")):
        raise InputError(
            f"{path} is not a text file, an .xlsx workbook or a Parquet file. "
            "Save the table as one of these, such as CSV in UTF-8. Unpack a tar archive first."
        )
    lines = io.IncrementalNewlineDecoder(None, translate=True).decode(decoded, final=True)
    return lines.encode(), unusual


def _unpacked(path: str, data: bytes) -> bytes:
    for magic, opener in _OPENERS.items():
        if data.startswith(magic):
            with opener(io.BytesIO(data)) as stream:
                # Seeking measures the content without keeping it.
                check_limits(f"The unpacked start of {path}", size=stream.seek(MAX_BYTES + 1))
                stream.seek(0)
                return stream.read()
    if not data.startswith(ZIP):
        return data
    with ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        check_limits(f"{path}, unpacked,", size=sum(member.file_size for member in members))
        if "[Content_Types].xml" in archive.namelist():
            return data
        member = _only_table(path, members)
        return archive.open(member).read(member.file_size)


def _only_table(path: str, members: list[ZipInfo]) -> ZipInfo:
    tables = [member for member in members if not _NO_TABLE.fullmatch(member.filename)]
    if len(tables) != 1:
        raise InputError(
            f"{path} holds {listed([member.filename for member in tables or members])}, not a "
            "single table. Unpack it and name one file, as CSV, .xlsx, Parquet or ARFF."
        )
    return tables[0]
