"""The subsets into which a column of a table divides its rows."""

from collections.abc import Sequence

import numpy as np

from slicebound.claims.outcomes import MOST_MEMBERS, Subsets
from slicebound.data.table.cells import MISSING, Column
from slicebound.data.table.columns import in_order, level
from slicebound.data.table.numbers import Notation
from slicebound.errors import InputError
from slicebound.records import Array

EMPTY = "(empty)"


def classes(column: Column, notation: Notation, literal: bool) -> Subsets:
    """A missing value has the code −1. In a `literal` column NA is a class, and 1.0 is not 1."""
    if literal and not column.typed:
        names = [value or None for value in column.values]
    else:
        names = [None if MISSING.match(one) else level(one, notation) for one in column.values]
    return gathered(column.name, names, column.codes)


def are_literal(names: Sequence[str]) -> bool:
    """Whether these classes can only have come from a `literal` column."""
    return any(MISSING.match(name) or level(name, Notation()) != name for name in names)


def subgroups(column: Column, notation: Notation, literal: bool = False) -> Subsets:
    """Every row is in one: the empty cells make a subgroup, and so does a mark such as NA."""
    if len(column.values) > MOST_MEMBERS:
        raise InputError(
            f"{column.where} has {len(column.values):,} different values, and `by` can have "
            f"{MOST_MEMBERS:,}. Add a column of bins, which you fix without looking at the errors."
        )
    names = [(one if literal else level(one, notation)) or EMPTY for one in column.values]
    return gathered(column.name, names, column.codes)


def gathered(column: str, names: Sequence[str | None], codes: Array) -> Subsets:
    """`codes` index `names`, which may repeat. None is a missing value."""
    distinct = {name for name in names if name is not None}
    members = in_order(distinct, Notation()) if len(distinct) <= MOST_MEMBERS else sorted(distinct)
    places: dict[str | None, int] = {name: place for place, name in enumerate(members)}
    return Subsets(column, tuple(members), np.array([places.get(one, -1) for one in names])[codes])
