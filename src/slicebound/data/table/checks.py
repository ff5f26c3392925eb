"""Columns that would be misread or would leak the target: identifiers, dates and misspellings."""

import re
import unicodedata

import numpy as np

from slicebound.data.table.cells import Column, fold
from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.records import Array

_AMOUNT = re.compile(
    r"(?i)(?!\d+(?:st|nd|rd|th)$)[-+−(]?[$€£¥]?\s?-?\d[\d.,\s]*[a-zµ°%$€£¥/²³)]{0,5}"
)
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?:[T\s].*)?|\d{1,2}:\d\d.*")
_SPARSE = re.compile(r"\d+:[-+\d.e]+")
_ID_NAME = re.compile(
    r"(?i:(?:.*[\W_])?id(?:[\W_]?(?:no|number))?|index|idx|row(?:[\W_]?(?:no|number))?|n[or]\.?|#)"
    r"|.*[a-z]I[Dd]"
)
# In fewer rows than these, an honest column can look like an identifier by chance.
_ID_ROWS = 5
_COUNTER_ROWS = 10
_NAMELESS_ID_ROWS = 50
_YEARS = (1600, 2100)


def _mostly_distinct(column: Column) -> bool:
    rows = len(column.codes)
    return rows >= _ID_ROWS and len(column.values) > 0.9 * rows


def check_not_identifier(column: Column, numbers: Array) -> list[str]:
    """Refuse numbers that identify rows, or return a note on ones that may.

    In a file that is sorted by class, a model could read the class off such a column.
    """
    advice = "Name it in `drop`, or in `keep` if it is a measurement."
    named = _ID_NAME.fullmatch(column.name)
    # The first column of a file without a header has no name to go by.
    first = column.name == "0" and len(numbers) >= _NAMELESS_ID_ROWS
    if (named or first) and _mostly_distinct(column) and not (numbers % 1).any():
        if not named:
            return [f"{column.where} has distinct whole numbers, like an identifier. {advice}"]
        raise InputError(
            f"{column.where} looks like an identifier, by its name and its distinct whole "
            f"numbers. {advice}"
        )
    years = _YEARS[0] <= numbers[0] <= numbers[-1] <= _YEARS[1]
    if len(numbers) < _COUNTER_ROWS or years or np.ptp(numbers - column.rows) > 0:
        return []
    span = f"{numbers[0]:.0f} to {numbers[-1]:.0f}"
    note = f"{column.where} counts the rows ({span}) like an identifier. {advice}"
    if fold(column.name) == "n":
        raise InputError(note)
    return [note]


def check_categories(column: Column, kept: bool) -> None:
    """Refuse text that is not categories. `kept` means named in `keep`."""
    first = column.values[0]
    for pattern, kind in ((_DATE, "dates or times"), (_AMOUNT, "numbers with units or symbols")):
        if all(map(pattern.fullmatch, column.values)):
            raise InputError(
                f"{column.where} holds {kind}, such as {quoted(first)}. Write plain numbers, or "
                "name the column in `drop` or `categorical`."
            )
    if column.name.isdigit() and all(map(_SPARSE.fullmatch, column.values)):
        raise InputError(
            f"{column.where} holds index:value pairs, such as {quoted(first)}. Convert a LIBSVM "
            "file with sklearn.datasets.load_svmlight_file, or name the column in `categorical`."
        )
    if not kept and _mostly_distinct(column):
        raise InputError(
            f"{column.where} looks like an identifier: {len(column.values):,} different texts, "
            f"such as {quoted(first)}, in {len(column.codes):,} rows. Name it in `drop`, in "
            "`categorical` to keep it, or in `text` if it is free text."
        )
    check_spelling(column)


def named_like_an_identifier(column: Column) -> list[str]:
    """A note on categories that may name a patient or an animal, some of which recur."""
    count, rows = len(column.values), len(column.codes)
    note = (
        f"{column.where} has {count:,} different values in {rows:,} rows, and is named like an "
        "identifier. Name it in `drop`, or in `keep` if it holds categories."
    )
    return [note] * bool(_ID_NAME.fullmatch(column.name) and count > max(_ID_ROWS, rows / 4))


def check_spelling(column: Column) -> None:
    seen: dict[str, str] = {}
    for value in column.values:
        if (earlier := seen.setdefault(fold(value), value)) != value:
            raise InputError(
                f"{column.cell(value)}: {quoted(value)} is also written {quoted(earlier)}. Use "
                "one spelling, or name the column in `categorical` if they differ in meaning."
            )


def lookalikes(column: Column, levels: list[str]) -> list[str]:
    """A note on two categories that differ only in a final stop, width, or letters beyond ASCII."""
    seen: dict[str, str] = {}
    for level in levels:
        keys = [unicodedata.normalize("NFKC", level).rstrip(".,;:")]
        keys += [re.sub(r"[^\0-\x7f]+", "?", level)] * bool(re.search("[a-z]{2}", level))
        for earlier in {seen.setdefault(key, level) for key in keys} - {level}:
            return [
                f"{column.where}: {quoted(earlier)} and {quoted(level)} look alike, and were read "
                "as different values. If they are one, give them one spelling."
            ]
    return []


def check_discrete(column: Column, levels: list[str], numbers: Array) -> None:
    count, rows = len(levels), len(column.codes)
    fractions = np.flatnonzero(numbers != np.round(numbers))
    scattered = len(numbers) > 50 and numbers[-1] - numbers[0] >= len(numbers)
    if len(fractions):
        sign = f"it has fractions, such as {quoted(levels[fractions[0]])}"
    elif scattered or count > max(20, rows / 2):
        sign = f"it has {count:,} different values in {rows:,} rows"
    else:
        return
    other = "Choose another target"
    raise InputError(
        f"{column.where} looks {'continuous' if len(numbers) else 'like an identifier'}: {sign}. "
        f"{'To predict it as a number, set `task: regression`' if len(numbers) else other}. "
        "If these are classes, name the column in `categorical`."
    )


def second_header(categories: list[Column]) -> list[str]:
    """A note if the first row has a value of its own in every column of categories."""
    few = [one for one in categories if len(one.rows) >= _COUNTER_ROWS * len(one.values) / 2]
    if len(few) < 2 or any(one.rows[0] or (one.codes[1:] == 0).any() for one in few):
        return []
    return [
        f"{few[0].place(0)}: {quoted(few[0].values[0])} occurs in no other row, nor do the row's "
        "other categories. It was read as data. If it is a second header, join it to the first."
    ]
