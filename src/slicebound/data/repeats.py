"""Rows of a table that copy one another, and whether independent draws would give so many.

A copy has the inputs and the target of another row. Where columns take few values, independent
rows coincide all the time. But they then also miss one another narrowly, and rows that were
copied do not. So near misses tell the two apart.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slicebound import seeding
from slicebound.records import Array, Points

# Copies are widespread from this share of all rows on, or from this share of one class.
MOST_REPEATED = 0.1 + 1e-12
MOST_OF_A_CLASS = 1 / 3
# Near misses are sought in so many columns, and only steps this close to a column's least count.
PROBED_COLUMNS = 32
ONE_STEP = 1.5
# Independent draws repeat a row with at most this multiple of the chance of a near miss.
SLACK = 1.5
# Among so many different rows, chance hardly ever gives all of them counts with a common factor.
FEWEST_MULTIPLES = 12
# Inputs determine the target if this share of the different rows differ in them.
DETERMINED = 0.9


@dataclass(frozen=True)
class Copies:
    """The copies among the rows that a certificate counts.

    Attributes:
        unexplained: whether there are more than independent draws would give.
        widespread: whether they make up much of the rows, or of a class.
    """

    count: int = 0
    unexplained: bool = False
    widespread: bool = False


def with_targets(inputs: Array, y: Array) -> Array:
    """Numbers (rows,) that are equal where both y and the numbers of the `inputs` are."""
    targets = np.unique(y, return_inverse=True)[1]
    return np.unique(inputs * len(y) + targets, return_inverse=True)[1]


def originals(counted: Array, seen: Array) -> Array:
    """Which of the `counted` identities copy neither an earlier one, nor one of those `seen`."""
    first = np.zeros(len(counted), bool)
    first[np.unique(counted, return_index=True)[1]] = True
    return first & ~np.isin(counted, seen)


def judge(counted: Array, seen: Array, examples: Points, labeled: bool) -> tuple[bool, bool]:
    """`unexplained` and `widespread` of `Copies`, for the `counted` identities.

    `seen` are those of the training rows, if these are another file's. `examples[i]` is a point
    with the identity i, and `labeled` says that its target is a class.
    """
    kinds, counts = np.unique(counted, return_counts=True)
    copies = counts - 1 + np.isin(kinds, seen)
    if not copies.any():
        return False, False
    present = np.union1d(kinds, seen)
    at = np.searchsorted(present, kinds)
    near, commonness = (one[..., at] for one in _near_misses(examples[present], labeled))

    def too_many(part: Array) -> bool:
        repeated, misses = np.count_nonzero(copies[part]), near[:, part].sum(axis=1).max()
        # A row or two may be far commoner than the rest, such as that of all zeros.
        return bool(repeated > 2 + SLACK * misses + 3 * math.sqrt(misses))

    def unexplained(part: Array) -> bool:
        # Where common rows coincide by chance, those with rare values still should not.
        rare = part[np.argsort(commonness[part], kind="stable")[: len(part) // 4]]
        multiplied = len(part) >= FEWEST_MULTIPLES and np.gcd.reduce(counts[part]) > 1
        return too_many(part) or too_many(rare) or bool(multiplied)

    classes = examples[kinds].y if labeled else np.zeros(len(kinds))
    order = np.argsort(classes, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(classes[order])) + 1)
    oversampled = any(
        copies[part].sum() >= MOST_OF_A_CLASS * counts[part].sum() and unexplained(part)
        for part in parts
    )
    return (
        oversampled or unexplained(order) or _leaked(counted, seen),
        oversampled or bool(copies.sum() > MOST_REPEATED * len(counted)),
    )


def _leaked(counted: Array, seen: Array) -> bool:
    """Under one law, a test row has a twin in training as often as a training row has."""
    if not len(seen):
        return False
    counts = np.unique(seen, return_counts=True)[1]
    usual, found = counts[counts > 1].sum() / len(seen), np.isin(counted, seen).mean()
    pooled = (usual * len(seen) + found * len(counted)) / (len(seen) + len(counted))
    # Twins in training come in pairs, which doubles their variance.
    variance = pooled * (1 - pooled) * (2 / len(seen) + 1 / len(counted))
    return bool(found - usual > 4 * math.sqrt(variance))


def _near_misses(points: Points, labeled: bool) -> tuple[Array, Array]:
    """For distinct points (m,): whether one step in a column leads to another, as (columns, m).

    The second array (m,) sums the logarithms of how many points share each of a point's values.
    A row's key is a random linear form of its bits, so a step changes one term of it.
    """
    x = points.x.reshape(*points.shape, -1).astype(np.float32, copy=False) + np.float32(0)
    weights = seeding.generator(0, "row keys").integers(2**64, size=x.shape[1] + 1, dtype=np.uint64)
    weights |= np.uint64(1)
    keys = _keys(x, weights[:-1])
    # A number to predict is one more column, unless the inputs all but determine it.
    if not labeled and len(np.unique(keys)) < DETERMINED * len(x):
        x = np.column_stack([x, points.y.astype(np.float32)])
        keys = _keys(x, weights)
    known, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    # The same inputs with another class are a near miss too.
    found, commonness = [(counts[places] > 1) & labeled], np.zeros(len(x))
    blocks = list(_blocks(x))
    for block in blocks[:: math.ceil(len(blocks) / PROBED_COLUMNS) or 1]:
        terms = _keys(x[:, block], weights[block])
        values = x[:, block.start] if block.stop - block.start == 1 else _category(x[:, block])
        levels, first, codes = np.unique(values, return_index=True, return_inverse=True)
        commonness += np.log(np.bincount(codes))[codes]
        gaps = np.diff(levels.astype(float))
        # Values that many rows share are next to each other, however they are spaced.
        adjacent = (gaps <= ONE_STEP * gaps.min(initial=np.inf)) | (2 * len(levels) <= len(x))
        steps, hit = np.diff(terms[first]) * adjacent, np.zeros(len(x), bool)
        for step in (np.append(steps, np.uint64(0)), np.append(np.uint64(0), -steps)):
            rows = np.flatnonzero(step[codes])
            moved = keys[rows] + step[codes[rows]]
            # Searching in order is several times quicker.
            order = np.argsort(moved)
            rows, moved = rows[order], moved[order]
            hit[rows] |= known[np.searchsorted(known, moved) % len(known)] == moved
        found.append(hit)
    return np.array(found), commonness


def _keys(x: Array, weights: Array) -> Array:
    return np.einsum("ij,j->i", x.view(np.uint32), weights, dtype=np.uint64)


def _blocks(x: Array) -> Iterator[slice]:
    """Each column alone, but indicators that exclude one another together, as a category's do."""
    low, high = x.min(axis=0), x.max(axis=0)
    marked = x > low
    indicator = ((x == high) | ~marked).all(axis=0)
    start, taken = 0, np.zeros(len(x), bool)
    for column in range(x.shape[1]):
        if column and not (
            indicator[column] and indicator[column - 1] and not (taken & marked[:, column]).any()
        ):
            yield slice(start, column)
            start, taken = column, np.zeros(len(x), bool)
        taken |= marked[:, column]
    yield from [slice(start, x.shape[1])] * bool(x.shape[1])


def _category(indicators: Array) -> Array:
    """The place of each row's mark among those that are used, with one place for no mark."""
    marked = indicators > indicators.min(axis=0)
    return np.unique(marked.argmax(axis=1) + marked.any(axis=1), return_inverse=True)[1]
