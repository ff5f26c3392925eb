"""What a column holds: numbers, categories or class labels, or something to report."""

import re

import numpy as np

from slicebound.data.dataset import Feature
from slicebound.data.table import checks
from slicebound.data.table.cells import MISSING, Column, Findings
from slicebound.data.table.numbers import Notation, is_number, number
from slicebound.data.validation import check_classes, quoted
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


def gap_problem(column: Column, missing: Array, advice: str, can_declare: bool) -> str:
    index, count = int(missing.argmax()), int(missing.sum())
    if value := column.text[index].as_py():
        problem = f"{quoted(value)} marks a missing value"
        advice += " If it is a category, name the column in `categorical`." * can_declare
    else:
        problem = "the value is missing"
    more = f", with {count - 1:,} more in this column" if count > 1 else ""
    return f"{column.place(index)}: {problem}{more}. {advice}"


def categories(column: Column, notation: Notation, spelled: bool) -> tuple[str, ...]:
    """`spelled` keeps 1 and 1.0 apart."""
    names = {value if spelled else level(value, notation) for value in column.values}
    return (*in_order(names, notation),)


def in_order(names: set[str], notation: Notation) -> list[str]:
    """By value if all are numbers, and otherwise by spelling: never by the order of the rows."""
    found = sorted(names)
    if all(map(is_number, found)):
        found.sort(key=lambda one: number(one, notation) or 0)
    return found


def level(value: str, notation: Notation) -> str:
    """1, 1.0 and 1e0 are one level; codes such as 007 and 1.10 keep their spelling."""
    found = number(value, notation)
    if found is None or not found.is_integer() or abs(found) >= 2**53 or re.match(r"0\d", value):
        return value
    return str(int(found))


def positions(column: Column, notation: Notation, known: tuple[str, ...], spelled: bool) -> Array:
    """Each row's index into the `known` categories, or −1."""
    position = {name: index for index, name in enumerate(known)}
    names = column.values if spelled else [level(value, notation) for value in column.values]
    return np.array([position.get(name, -1) for name in names], dtype=np.int64)[column.codes]


def check_target(column: Column, target: Feature, notation: Notation, found: Findings) -> None:
    names = list(target.categories or ())
    if not target.declared:
        values = [number(name, notation) for name in names] if is_numeric(column) else []
        checks.check_discrete(column, names, np.array(values, dtype=float))
        if not values:
            checks.check_spelling(column)
        found.notes += checks.lookalikes(column, names)
    # The other classes may be in rows that could not be read.
    if not found.problems:
        check_classes(column.where, names)


def is_numeric(column: Column) -> bool:
    """True for numbers and False for text; a mixture is reported at a cell of the rarer kind."""
    if column.plain is not None or column.plain_with_commas is not None:
        return True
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
