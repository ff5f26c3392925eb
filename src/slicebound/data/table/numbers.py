"""Numbers as people write them, with a decimal point or comma, and perhaps a currency or %."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from slicebound.data.table.cells import Column, Form, Sheet
from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.records import Array

_GAPS = " \u00a0\u2009\u202f'’"
_OTHER = {".": ",", ",": "."}
_UNIT = re.compile(r"(?:[A-Z]{1,2})?[$]|[€£¥₹%]")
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


def without_unit(column: Column, unit: str | None) -> Column:
    """$5 gives 5, and ($5) gives −5. 12% gives 12, so beside it a bare 0.12 is refused."""
    if unit == "%" and not (marked := column.matches("%$")).all():
        place = column.place(int(marked.argmin()))
        raise InputError(f"{place} has no % sign, as the training file had. Write 0.12 as 12%.")
    if unit is None or column.typed:
        return column
    sign = rf"[\s\pZ]*{unit.replace('$', '[$]')}[\s\pZ]*"
    bare = pc.replace_substring_regex(column.text, rf"^([-+−(]?){sign}|{sign}(\)?)$", r"\1\2")
    return replace(column, cells=pc.replace_substring_regex(bare, r"^\((.*)\)$", r"-\1"))


def unit_of(column: Column) -> str | None:
    """The currency or % with which every cell is written, if there is one."""
    found = column.plain is None and _UNIT.search(column.text[0].as_py())
    if not found or not all(found[0] in value for value in column.values):
        return None
    with suppress(InputError):
        return found[0] if all(map(is_number, without_unit(column, found[0]).values)) else None
    return None


def find_notation(sheet: Sheet, columns: list[Column], form: Form) -> Notation:
    """`decimal`, else the mark of the first number with one reading only, else training's."""
    if form.decimal:
        return Notation(form.decimal, f'`decimal` is "{form.decimal}"')
    known, shown = form.known if sheet.separator else None, _shown(columns)
    usual = Notation(known.decimal, "the training file has it") if known and known.decimal else None
    if not shown and not usual:
        # Between commas, 1.234 has a decimal point unless another cell says otherwise.
        _refuse_ambiguous(columns, "," if sheet.separator in (",", None) else ".,")
    alone = usual.mark if usual else "." if sheet.separator == "," else None
    if known and form.new_rows and alone:
        # No cell may be read otherwise among these rows than it would be alone. Spreadsheets
        # that write semicolons write decimal commas, whatever the training file had.
        foreign = sheet.separator == ";" != known.separator and alone == "."
        if shown and shown.mark != alone:
            _refuse_ambiguous(columns, "." if foreign else ".,")
        elif foreign and not shown:
            _refuse_ambiguous(columns, ",")
    if sheet.separator is None:
        # Stored numbers were spelled with a point, so a text such as 2,5 must not change the mark.
        return Notation(".", "the file is not plain text")
    return shown or usual or Notation()


def _refuse_ambiguous(columns: list[Column], marks: str) -> None:
    """Refuse a number with one of these `marks` that can be read in two ways."""
    for column in _spelled_with(columns, marks):
        both = column.matches(_IN_ARROW["."]) & column.matches(_IN_ARROW[","])
        for index in np.flatnonzero(both & column.matches(f"[{marks}]"))[:1].tolist():
            raise InputError(
                f"{column.place(index)}: {quoted(column.text[index])} could have a decimal mark "
                'or a thousands separator. Set `decimal` to "." or "," to name the decimal mark.'
            )


def _shown(columns: list[Column]) -> Notation | None:
    for column in _spelled_with(columns, ".,"):
        # The first few cells usually tell.
        for part in (replace(column, cells=column.cells[:100]), column):
            point = part.matches(_IN_ARROW["."]) if column.plain is None else np.True_
            comma = part.matches(_IN_ARROW[","])
            for index in np.flatnonzero(point != comma)[:1].tolist():
                reason = f"{part.place(index)} has {quoted(part.text[index])}"
                return Notation("," if comma[index] else ".", reason)
    return None


def _spelled_with(columns: list[Column], marks: str) -> Iterator[Column]:
    return (one for one in columns if not one.typed and any(map(one.may_contain, marks)))


def parse(column: Column, notation: Notation) -> Array:
    """The number in each row. Plain numbers are read at Arrow's speed."""
    plain = column.plain if notation.mark == "." or column.typed else column.plain_with_commas
    if plain is not None:
        return plain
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
    numbers = np.array([float(value.translate(to_python)) for value in column.values], float)
    if not np.isfinite(numbers).all():
        value = column.values[np.isfinite(numbers).argmin()]
        raise InputError(f"{column.cell(value)}: {quoted(value)} is too large. Correct it.")
    return numbers[column.codes]
