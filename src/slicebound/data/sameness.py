"""Which rows are equal, before a front end and after it.

A numbering gives each row an int64, which is the same for two rows exactly if they are equal.
"""

import hashlib
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from slicebound.records import Array, Arrays

LOST_IN_READING = (
    "differ only in what resizing, gray or the ground behind transparent parts removes. Crop them "
    "to what matters, or in a config set a larger data.size, or data.color."
)
PAY_FOR_TRIES = "A certificate must pay for each choice that you try: divide delta by their number."


def digest(row: Array | str) -> bytes:
    # Adding 0 turns −0.0 into 0.0, which is equal but has other bytes.
    content = row.encode() if isinstance(row, str) else b"%a" % (row.shape,) + (row + 0).tobytes()
    return hashlib.blake2b(content, digest_size=16).digest()


def numbered(keys: Iterable[Hashable]) -> Array:
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)


def refined(numbers: Array, key: Callable[[int], Hashable]) -> Array:
    """Tell rows apart by a costly `key`, which is asked only of those that share their number."""
    shared = np.bincount(numbers)[numbers] > 1
    return numbered((one, shared[row] and key(row)) for row, one in enumerate(numbers.tolist()))


def merged(before: Array, after: Array) -> Array:
    """A mask of the rows that have become equal to a row from which they differed."""
    kinds = np.unique(np.stack([after, before]), axis=1)[0]
    return np.bincount(kinds)[after] > 1


def identity_arrays(numbers: Array, training_rows: int) -> Arrays:
    """As a table stores the numbering of its training rows, followed by any test rows."""
    parts = {"row_identity": numbers[:training_rows], "test_row_identity": numbers[training_rows:]}
    return {name: part for name, part in parts.items() if len(part)}
