"""Numbers as people write them, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from slicebound.data.table_file import Column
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
        for value in column.values:
            if "." not in value and "," not in value:
                continue
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(value)]
            if len(marks) == 1:
                return Notation(marks[0], f"{column.cell(value)} has {quoted(value)}")
            # Between commas, 1.234 has a decimal point unless another cell says otherwise.
            if marks and doubt is None and ("," in value or delimiter != ","):
                doubt = f"{column.cell(value)}: {quoted(value)}"
    if doubt and default.reason is None:
        raise InputError(
            f"{doubt} could have a decimal mark or a thousands separator. "
            'Set `decimal` to "." or "," to name the decimal mark.'
        )
    return default


def parse(column: Column, notation: Notation) -> Array:
    """The number in each row."""
    pattern, to_python = _NUMBER[notation.mark], _TO_PYTHON[notation.mark]
    for value in column.values:
        if not pattern.fullmatch(value):
            if is_number(value):
                raise InputError(
                    f"{column.cell(value)}: {quoted(value)} is not a number with a decimal "
                    f"{_WORD[notation.mark]}, which is expected because {notation.reason}. "
                    "Use one decimal mark throughout."
                )
            raise InputError(f"{column.cell(value)}: {quoted(value)} is not a number. Correct it.")
    numbers = np.array([float(value.translate(to_python)) for value in column.values])
    if not np.isfinite(numbers).all():
        value = column.values[np.isfinite(numbers).argmin()]
        raise InputError(f"{column.cell(value)}: {quoted(value)} is too large. Correct it.")
    return numbers[column.codes]
