"""Numbers as people write them, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from slicebound.data.table.cells import Column
from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.records import Array

_GAPS = " \u00a0\u2009\u202f'’"
_OTHER = {".": ",", ",": "."}
_WORD = {".": "point", ",": "comma"}


def _pattern(mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER[mark]}{_GAPS}]\d{{3}})+"
    return re.compile(rf"[-+−]?(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+−]?\d+)?")


_NUMBER = {mark: _pattern(mark) for mark in _OTHER}
# Arrow's \d is ASCII, and Python's is any digit.
_IN_ARROW = {mark: f"^{_NUMBER[mark].pattern}$".replace(r"\d", r"\p{Nd}") for mark in _OTHER}
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}−", ".-", other + _GAPS) for mark, other in _OTHER.items()
}


@dataclass(frozen=True)
class Notation:
    """A file's decimal mark, and why that is its mark if anything says so."""

    mark: str = "."
    reason: str | None = None


def is_number(value: str) -> bool:
    """Whether `value` is a number with either decimal mark."""
    return bool(_NUMBER["."].fullmatch(value) or _NUMBER[","].fullmatch(value))


def number(value: str, notation: Notation) -> float | None:
    """A label or category as a number, if it is one."""
    for mark in (notation.mark, _OTHER[notation.mark]):
        if _NUMBER[mark].fullmatch(value):
            return float(value.translate(_TO_PYTHON[mark]))
    return None


def find_notation(columns: Iterable[Column], delimiter: str, default: Notation) -> Notation:
    """Follow the first number that can be read in one way only, such as 2.5 or 1.234,5."""
    doubt = None
    for column in columns:
        commas = column.plain is None and column.may_contain(",")
        if not commas and not column.may_contain("."):
            continue
        # The first few cells usually tell.
        for part in (replace(column, cells=column.cells[:100]), column):
            point = part.matches(_IN_ARROW["."]) if column.plain is None else np.True_
            comma = part.matches(_IN_ARROW[","])
            for index in np.flatnonzero(point != comma)[:1].tolist():
                reason = f"{part.place(index)} has {quoted(part.text[index])}"
                return Notation("," if comma[index] else ".", reason)
        # Between commas, 1.234 has a decimal point unless another cell says otherwise.
        if doubt is None and (commas or delimiter != ","):
            doubtful = comma & column.matches("," if delimiter == "," else "[.,]")
            for index in np.flatnonzero(doubtful)[:1].tolist():
                doubt = f"{column.place(index)}: {quoted(column.text[index])}"
    if doubt and default.reason is None:
        raise InputError(
            f"{doubt} could have a decimal mark or a thousands separator. "
            'Set `decimal` to "." or "," to name the decimal mark.'
        )
    return default


def parse_plain(column: Column, notation: Notation) -> Array | None:
    """What `parse` gives, at Arrow's speed, or None unless all cells are plain numbers."""
    return column.plain if notation.mark == "." or column.typed else column.plain_with_commas


def parse(column: Column, notation: Notation) -> Array:
    """The number in each row."""
    pattern, to_python = _NUMBER[notation.mark], _TO_PYTHON[notation.mark]
    for value in column.values:
        if not pattern.fullmatch(value):
            if is_number(value):
                raise InputError(
                    f"{column.cell(value)}: {quoted(value)} is not a number with a decimal "
                    f"{_WORD[notation.mark]}, which is expected because {notation.reason}. "
                    "Use one decimal mark throughout, and name it in `decimal`."
                )
            raise InputError(f"{column.cell(value)}: {quoted(value)} is not a number. Correct it.")
    numbers = np.array([float(value.translate(to_python)) for value in column.values])
    if not np.isfinite(numbers).all():
        value = column.values[np.isfinite(numbers).argmin()]
        raise InputError(f"{column.cell(value)}: {quoted(value)} is too large. Correct it.")
    return numbers[column.codes]
