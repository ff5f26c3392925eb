"""Whether the rows of one table turn up again in another."""

from contextlib import suppress

import numpy as np

from slicebound.data import sameness
from slicebound.data.table.cells import Column, Sheet, fold
from slicebound.errors import InputError
from slicebound.records import Array

# Rows are recognized only if at least this share of the first table's differ from one another.
DISTINCT = 0.9


def rows_in_both(first: Sheet, second: Sheet) -> int:
    """How many of the first's rows the second has too, going by the columns that they share.

    It is 0 where those columns take so few values that independent rows would coincide.
    """
    named = {fold(column.name): column for column in second.columns}
    size = len(first.columns[0].rows)
    keys = np.zeros(size + len(second.columns[0].rows), np.int64)
    for column in first.columns:
        # A column may hold anything, such as lists.
        with suppress(InputError):
            if other := named.get(fold(column.name)):
                keys = np.unique(keys * len(keys) + _codes(column, other), return_inverse=True)[1]
    if len(np.unique(keys[:size])) < DISTINCT * size:
        return 0
    return int(np.isin(keys[:size], keys[size:]).sum())


def _codes(first: Column, second: Column) -> Array:
    if first.plain is not None and second.plain is not None:
        # Another program may have saved the numbers with fewer digits.
        both = np.concatenate([first.plain, second.plain]).astype(np.float32)
        return np.unique(both, return_inverse=True)[1]
    numbers = sameness.numbered(first.values + second.values)
    return np.concatenate([numbers[first.codes], numbers[len(first.values) + second.codes]])
