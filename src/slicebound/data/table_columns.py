"""What a column holds: numbers, categories or class labels, or something to report."""

import re

import numpy as np

from slicebound.data import table_numbers
from slicebound.data.table_file import Column, fold
from slicebound.data.table_numbers import Notation, is_number, number
from slicebound.data.validation import check_classes, listed, quoted
from slicebound.errors import InputError
from slicebound.records import Array

# "None" is absent on purpose: in a text column it is an ordinary answer.
_MISSING = re.compile(r"(?i)n/?a|n\.a\.|nan|null|<na>|\\n|[?.]|-+|#[a-z/0]+[!?]|#n/a")
_AMOUNT = re.compile(
    r"(?i)(?!\d+(?:st|nd|rd|th)$)[-+−(]?[$€£¥]?\s?-?\d[\d.,\s]*[a-zµ°%$€£¥/²³)]{0,5}"
)
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?:[T\s].*)?|\d{1,2}:\d\d.*")
_ID_NAME = re.compile(
    r"(?i:(?:.*[\W_])?id(?:[\W_]?(?:no|number))?|index|idx|row(?:[\W_]?(?:no|number))?|n[or]\.?|#)"
    r"|.*[a-z]I[Dd]"
)
# In fewer rows than these, an honest column can look like an identifier by chance.
_ID_ROWS = 5
_COUNTER_ROWS = 10
_YEARS = (1600, 2100)


def feature(column: Column, notation: Notation, declared: bool) -> tuple[Array, list[str] | None]:
    """Each row's number, or its level and the levels. `declared` means named in `categorical`."""
    _check_filled(column, declared)
    if not declared:
        if _is_numeric(column):
            numbers = table_numbers.parse(column, notation)
            _check_not_counter(column, numbers)
            return numbers, None
        _check_categories(column)
    levels = _levels(column, notation)
    return _positions(column, notation, levels), levels


def target(column: Column, notation: Notation, declared: bool) -> tuple[Array, list[str]]:
    """Each row's class, and the names of the classes."""
    _check_filled(column, declared)
    levels = _levels(column, notation)
    if not declared:
        numbers = [number(level, notation) for level in levels] if _is_numeric(column) else []
        _check_discrete(column, levels, np.array(numbers, dtype=float))
        if not numbers:
            _check_spelling(column)
    check_classes(column.where, levels)
    return _positions(column, notation, levels), levels


def encode_like(column: Column, notation: Notation, levels: list[str] | None) -> Array:
    """Encode a test column as the training column with these levels was."""
    _check_filled(column, declared=levels is not None)
    if levels is None:
        return table_numbers.parse(column, notation)
    return _positions(column, notation, levels)


def _level(value: str, notation: Notation) -> str:
    """1, 1.0 and 1e0 are one level; codes such as 007 and 1.10 keep their spelling."""
    found = number(value, notation)
    if found is None or not found.is_integer() or abs(found) >= 2**53 or re.match(r"0\d", value):
        return value
    return str(int(found))


def _levels(column: Column, notation: Notation) -> list[str]:
    levels = sorted({_level(value, notation) for value in column.values})
    if all(map(is_number, levels)):
        levels.sort(key=lambda level: number(level, notation) or 0)
    return levels


def _positions(column: Column, notation: Notation, levels: list[str]) -> Array:
    position = {level: index for index, level in enumerate(levels)}
    found = [position.get(_level(value, notation)) for value in column.values]
    if None in found:
        value = column.values[found.index(None)]
        raise InputError(
            f"{column.cell(value)}: {quoted(value)} does not occur in the training file, which "
            f"has {listed(levels)}. Correct it or delete that row."
        )
    return np.array(found, dtype=np.int64)[column.codes]


def _check_filled(column: Column, declared: bool) -> None:
    if column.values == [""]:
        raise InputError(
            f"{column.where} is empty. Fill it in, or name it in `drop` if it is a feature."
        )
    if "" in column.values:
        count = np.count_nonzero(column.codes == column.values.index(""))
        more = f", with {count - 1:,} more in this column" if count > 1 else ""
        raise InputError(
            f"{column.cell('')}: the value is missing{more}. Fill it in or delete the row."
        )
    if not declared and (value := next(filter(_MISSING.fullmatch, column.values), None)):
        raise InputError(
            f"{column.cell(value)}: {quoted(value)} marks a missing value. Fill it in or delete "
            "the row. If it is a category, name the column in `categorical`."
        )


def _is_numeric(column: Column) -> bool:
    """True for numbers and False for text; a mixture is reported at a cell of the rarer kind."""
    numeric = np.array([is_number(value) for value in column.values])
    if numeric.all() or not numeric.any():
        return bool(numeric[0])
    if numeric[column.codes].mean() >= 0.5:
        value, problem = column.values[numeric.argmin()], "is not a number, unlike other cells"
    else:
        value, problem = column.values[numeric.argmax()], "is a number, but most cells are text"
    raise InputError(
        f"{column.cell(value)}: {quoted(value)} {problem}. Correct it, or name the column in "
        "`categorical` if its values are categories."
    )


def _mostly_distinct(column: Column) -> bool:
    rows = len(column.codes)
    return rows >= _ID_ROWS and len(column.values) > 0.9 * rows


def _check_not_counter(column: Column, numbers: Array) -> None:
    if _ID_NAME.fullmatch(column.name) and _mostly_distinct(column) and not (numbers % 1).any():
        raise InputError(
            f"{column.where} looks like an identifier, by its name and its distinct whole numbers. "
            "Name it in `drop`, or rename it if it is a measurement."
        )
    years = _YEARS[0] <= numbers[0] <= numbers[-1] <= _YEARS[1]
    if len(numbers) >= _COUNTER_ROWS and not years and (np.diff(numbers) == 1).all():
        raise InputError(
            f"{column.where} counts the rows ({numbers[0]:.0f} to {numbers[-1]:.0f}) like an "
            "identifier. Name it in `drop`, or reorder the rows if it is a measurement."
        )


def _check_categories(column: Column) -> None:
    first = column.values[0]
    for pattern, kind in ((_DATE, "dates or times"), (_AMOUNT, "numbers with units or symbols")):
        if all(map(pattern.fullmatch, column.values)):
            raise InputError(
                f"{column.where} holds {kind}, such as {quoted(first)}. Write plain numbers, or "
                "name the column in `drop` or `categorical`."
            )
    if _mostly_distinct(column):
        raise InputError(
            f"{column.where} looks like an identifier: {len(column.values):,} different texts, "
            f"such as {quoted(first)}, in {len(column.codes):,} rows. Name it in `drop`, or in "
            "`categorical` to keep it."
        )
    _check_spelling(column)


def _check_spelling(column: Column) -> None:
    seen: dict[str, str] = {}
    for value in column.values:
        if (earlier := seen.setdefault(fold(value), value)) != value:
            raise InputError(
                f"{column.cell(value)}: {quoted(value)} is also written {quoted(earlier)}. Use "
                "one spelling, or name the column in `categorical` if they differ in meaning."
            )


def _check_discrete(column: Column, levels: list[str], numbers: Array) -> None:
    count, rows = len(levels), len(column.codes)
    fractions = np.flatnonzero(numbers != np.round(numbers))
    scattered = len(numbers) > 50 and numbers[-1] - numbers[0] >= len(numbers)
    if len(fractions):
        sign = f"it has fractions, such as {quoted(levels[fractions[0]])}"
    elif scattered or count > max(20, rows / 2):
        sign = f"it has {count:,} different values in {rows:,} rows"
    else:
        return
    raise InputError(
        f"{column.where} looks {'continuous' if len(numbers) else 'like an identifier'}: {sign}. "
        "The target must hold classes: choose another column or bin this one. If these are "
        "classes, name the column in `categorical`."
    )
