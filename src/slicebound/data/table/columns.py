"""What a column holds: numbers, categories or class labels, or something to report."""

import re

import numpy as np

from slicebound.data.table import checks as table_checks
from slicebound.data.table import numbers as table_numbers
from slicebound.data.table.cells import MISSING, Column
from slicebound.data.table.numbers import Notation, is_number, number
from slicebound.data.validation import check_classes, listed, quoted
from slicebound.errors import InputError
from slicebound.records import Array


def gaps(column: Column, literal: bool) -> Array:
    """Which cells are missing. In a `literal` column, marks such as NA are values."""
    if column.plain is not None or column.plain_with_commas is not None:
        return np.zeros(len(column.rows), dtype=bool)
    pattern = "^$" if literal and not column.typed else MISSING.pattern
    # Categories are few, so testing each once is quicker than testing every cell.
    if len(column.text[:1000].unique()) < 100:
        return np.array([bool(re.match(pattern, value)) for value in column.values])[column.codes]
    return column.matches(pattern)


def gap_error(column: Column, missing: Array, advice: str) -> InputError:
    if missing.all() and len(missing) > 1:
        return InputError(
            f"{column.where} is empty, or holds only marks such as NA. Fill it in, or name it in "
            "`drop` if it is a feature."
        )
    index, count = int(missing.argmax()), int(missing.sum())
    if value := column.text[index].as_py():
        problem = f"{quoted(value)} marks a missing value"
        advice += " If it is a category, name the column in `categorical`."
    else:
        problem = "the value is missing"
    more = f", with {count - 1:,} more in this column" if count > 1 else ""
    return InputError(f"{column.place(index)}: {problem}{more}. {advice}")


def numbers(column: Column, notation: Notation) -> Array:
    """The number in each row."""
    plain = table_numbers.parse_plain(column, notation)
    return table_numbers.parse(column, notation) if plain is None else plain


def numbers_unless_text(column: Column, notation: Notation) -> Array | None:
    plain = table_numbers.parse_plain(column, notation)
    return table_numbers.parse(column, notation) if plain is None and _is_numeric(column) else plain


def classes(column: Column, notation: Notation, declared: bool) -> list[str]:
    """The names of the target's classes. `declared` means named in `categorical`."""
    names = levels(column, notation)
    if not declared:
        values = [number(name, notation) for name in names] if _is_numeric(column) else []
        table_checks.check_discrete(column, names, np.array(values, dtype=float))
        if not values:
            table_checks.check_spelling(column)
    check_classes(column.where, names)
    return names


def level(value: str, notation: Notation) -> str:
    """1, 1.0 and 1e0 are one level; codes such as 007 and 1.10 keep their spelling."""
    found = number(value, notation)
    if found is None or not found.is_integer() or abs(found) >= 2**53 or re.match(r"0\d", value):
        return value
    return str(int(found))


def levels(column: Column, notation: Notation) -> list[str]:
    """The categories, in an order that does not depend on that of the rows."""
    found = sorted({level(value, notation) for value in column.values})
    if all(map(is_number, found)):
        found.sort(key=lambda one: number(one, notation) or 0)
    return found


def positions(
    column: Column, notation: Notation, levels: list[str], unknown: int | None = None
) -> Array:
    """Each row's index into `levels`. Any other value gives `unknown`, or else an error."""
    position = {name: index for index, name in enumerate(levels)}
    found = [position.get(level(value, notation), unknown) for value in column.values]
    if None in found:
        value = column.values[found.index(None)]
        raise InputError(
            f"{column.cell(value)}: {quoted(value)} does not occur in the training file, which "
            f"has {listed(levels)}. Correct it or delete that row."
        )
    return np.array(found, dtype=np.int64)[column.codes]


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
        "`categorical` if its values are categories, or in `drop`."
    )
