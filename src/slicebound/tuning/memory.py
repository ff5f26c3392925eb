"""Keep the outputs that a costly model has given, so that no row is run twice with one weight.

They are plain arrays, which a job's checkpoint and its artifact hold as they are.
"""

import hashlib
from collections.abc import Callable, Iterable

import numpy as np

from slicebound.records import Array, Arrays

PREFIX = "outputs/"
# Past this, only those of the untuned model and of the first run stay.
MOST_BYTES = 2**26
ALWAYS_KEPT = 2

Scoring = Callable[[Array], Iterable[tuple[Array, Array]]]
"""For some rows x, yields the places of a batch among them, and its outputs (batch, outputs)."""


def outputs(kept: Arrays, weights: Array, x: Array, scoring: Scoring) -> Array:
    """The outputs (m, outputs) at x (m, ...), from `kept` or else from `scoring`."""
    name = PREFIX + hashlib.blake2b((weights + 0).tobytes(), digest_size=16).hexdigest()
    rows, scores = f"{name}/rows", f"{name}/outputs"
    keys = np.array([_key(row) for row in x.astype(np.int32)], np.uint64)
    distinct, first = np.unique(keys, return_index=True)
    wanted = np.sort(first[~np.isin(distinct, kept.get(rows, keys[:0]))])
    for places, found in scoring(x[wanted]):
        for key, new in ((rows, keys[wanted[places]]), (scores, found)):
            kept[key] = np.concatenate([kept.get(key, new[:0]), new])
    order = np.argsort(kept[rows])
    found = kept[scores][order[np.searchsorted(kept[rows], keys, sorter=order)]]
    held = [key for key in kept if key.startswith(PREFIX)]
    if rows not in held[: 2 * ALWAYS_KEPT] and sum(kept[key].nbytes for key in held) > MOST_BYTES:
        del kept[rows], kept[scores]
    return found


def _key(row: Array) -> int:
    return int.from_bytes(hashlib.blake2b(row.tobytes(), digest_size=8).digest())
