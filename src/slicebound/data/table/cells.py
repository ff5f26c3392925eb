"""A table as named columns of cells, which know their place in the file."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicebound.data.dataset import READING, Layout
from slicebound.data.sameness import numbered
from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.records import Array

# "None" is absent on purpose: in a text column it is an ordinary answer.
MISSING = re.compile(r"(?i)^(?:|n/?a|n\.a\.|nan|null|<na>|\\n|[?.]|-+|#[a-z/0]+[!?]|#n/a)$")
MOST_LISTED = 20
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
BLANKS = "\0\u200b\ufeff" + "".join(filter(str.isspace, map(chr, range(0x3001))))

Missing = Literal["refuse", "drop", "mark"]


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip(BLANKS)


def fold(name: object) -> str:
    """The form in which column names are compared."""
    return " ".join(clean(str(name)).casefold().split())


def floats(cells: pa.ChunkedArray) -> Array | None:
    """The cells as float64, rounded as Python rounds, if all are plain finite numbers."""
    with suppress(pa.ArrowInvalid):
        # Arrow is slow to fail on a whole column of text.
        cells[:20].cast(pa.float64())
        numbers = cells.cast(pa.float64()).to_numpy()
        return numbers if np.isfinite(numbers).all() else None
    return None


def _bytes(chunk: pa.Array) -> bytes:
    """The characters of all the cells, end to end."""
    return bytes(chunk.buffers()[-1] or b"")


@dataclass(frozen=True)
class Column:
    """Some of a column's cells: those in `rows`, which index the file's `lines`."""

    path: str
    name: str
    cells: pa.ChunkedArray
    rows: Array
    lines: Array
    nominal: bool = False
    """Whether the file itself declares the values to be categories."""

    @property
    def typed(self) -> bool:
        """Whether the file stores numbers here, and not their spelling."""
        return pa.types.is_floating(self.cells.type) or pa.types.is_integer(self.cells.type)

    @cached_property
    def text(self) -> pa.ChunkedArray:
        try:
            return pc.utf8_trim(self.cells.cast(pa.large_string()).fill_null(""), BLANKS)
        except pa.ArrowException as error:
            raise InputError(
                f"{self.where} holds {self.cells.type}, not numbers or text. Name it in `drop`."
            ) from error

    @cached_property
    def plain(self) -> Array | None:
        """The numbers, if each cell is one as a program writes it. Most columns end here."""
        direct = floats(self.cells) if self.typed or self.cells.type == pa.string() else None
        if direct is None and floats(replace(self, cells=self.cells[:20]).text) is not None:
            return floats(self.text)
        return direct

    @cached_property
    def plain_with_commas(self) -> Array | None:
        """The same for numbers with decimal commas."""
        if self.cells.type != pa.string():
            return None
        swapped = [
            pa.Array.from_buffers(
                chunk.type,
                len(chunk),
                [*chunk.buffers()[:2], pa.py_buffer(_bytes(chunk).translate(_SWAP_MARKS))],
                offset=chunk.offset,
            )
            for chunk in self.cells.chunks
        ]
        return floats(pa.chunked_array(swapped, pa.string()))

    def may_contain(self, mark: str) -> bool:
        """A quick test, which is never false if a cell of text contains `mark`."""
        return any(mark.encode() in _bytes(chunk) for chunk in self.cells.chunks)

    @cached_property
    def _distinct(self) -> tuple[list[str], Array]:
        encoded = self.text.combine_chunks().dictionary_encode()
        spellings = [*map(clean, encoded.dictionary.to_pylist())]
        return [*dict.fromkeys(spellings)], numbered(spellings)[encoded.indices.to_numpy()]

    @property
    def values(self) -> list[str]:
        """The distinct values, in order of appearance."""
        return self._distinct[0]

    @property
    def codes(self) -> Array:
        """Each row's index into `values`."""
        return self._distinct[1]

    def matches(self, pattern: str) -> Array:
        return pc.match_substring_regex(self.text, pattern).to_numpy()

    def only(self, wanted: Array) -> "Column":
        if wanted.all():
            return self
        return replace(self, cells=self.cells.filter(wanted), rows=self.rows[wanted])

    @property
    def where(self) -> str:
        return f"{self.path}, column {quoted(self.name)}"

    def cell(self, value: str) -> str:
        """Where `value` first occurs."""
        return self.place(int(np.argmax(self.codes == self.values.index(value))))

    def place(self, index: int) -> str:
        return f"{self.path}, row {self.lines[self.rows[index]]}, column {quoted(self.name)}"


@dataclass
class Findings:
    """All that is wrong with a table, so that one refusal lists it, and all that is doubtful."""

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def going_on(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))

    def refuse_any(self) -> None:
        self.problems = [*dict.fromkeys(self.problems)]
        if len(self.problems) > 1:
            heading = f"There are {len(self.problems):,} problems"
            heading += f", of which these are {MOST_LISTED}" * (len(self.problems) > MOST_LISTED)
            raise InputError("\n- ".join([f"{heading}:", *self.problems[:MOST_LISTED]]))
        if self.problems:
            raise InputError(self.problems[0])


@dataclass(frozen=True)
class Form:
    """How to read a file. `reader.load` explains the options.

    Attributes:
        anchor, role: a name that the header has, and what that column is.
        known: the layout that a certificate recorded, which settles what the file leaves open.
        new_rows: whether the rows are to be predicted, so that none may be skipped.
        reading: the edition of the rules.
        unlabeled: whether there is no target, so that the `anchor` may be the only column.
        only: the names of the columns that are needed, if a format can pass over the others.
    """

    anchor: str
    role: str = "the target"
    header: bool | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    missing: Missing = "refuse"
    known: Layout | None = None
    new_rows: bool = False
    reading: int = READING
    only: tuple[str, ...] = ()
    unlabeled: bool = False


@dataclass(frozen=True)
class Sheet:
    """A file's columns, in order. Only delimited text has a `separator` and an `encoding`."""

    path: str
    columns: list[Column]
    separator: str | None = None
    encoding: str | None = None
    padded: bool = False
    filled: Array | None = None
    """Each row's place in the file, if rows of empty cells were passed over."""
    empty_rows: int = 0

    @cached_property
    def named(self) -> dict[str, list[Column]]:
        """The columns of each folded name."""
        named: dict[str, list[Column]] = {}
        for column in self.columns:
            named.setdefault(fold(column.name), []).append(column)
        return named

    def places(self, rows: Array) -> Array | None:
        """Where these rows are among the file's, from 0. None if they are its first ones."""
        found = rows if self.filled is None else self.filled[rows]
        return None if np.array_equal(found, np.arange(len(rows))) else found
