"""Test whether a sampler's calls all draw from one law.

A sampler that picks new class centers on each call gives every run another problem. Its points
are then not independent, no bound holds, and a certificate can be far below the test error.
"""

import numpy as np
from scipy.spatial import KDTree

from slicebound import seeding
from slicebound.data.source import Source
from slicebound.errors import InputError
from slicebound.records import Array

CALLS = 16
POINTS = 256
DIRECTIONS = 48
NEIGHBOR_DIRECTIONS = 8
LABEL_CODES = 4
SHUFFLES = 64
# With a single feature the statistic is a χ² of 15 degrees, which passes this once in 10⁸ times.
CLEARLY = 10


def check_independence(source: Source) -> None:
    points = source.draw([seeding.generator(0, "calls", call) for call in range(CALLS)], POINTS)
    rng = seeding.generator(0, "regrouping")
    if calls_differ(points.x, points.y, rng) or calls_clump(points.x, rng):
        raise InputError(
            "Points from one call of the sampler are more alike than points from different calls, "
            "so they are not independent of one another, and no bound would hold. Fix the "
            "problem (its centers, weights or labeling rule) outside the function, with a seed of "
            "its own, and draw each point on its own, with no copies."
        )


def calls_differ(x: Array, y: Array, rng: np.random.Generator) -> bool:
    """Whether points x (calls, m, ...) with targets y (calls, m) vary too much between calls.

    The scatter of the calls' mean features is compared with that of random regroupings of the
    same points, which has the same law if the points are independent.
    """
    calls, count = y.shape
    features = _features(x.reshape(calls * count, -1), y.reshape(-1), rng)
    features -= features.mean(axis=0)

    def scatter(rows: Array) -> float:
        return float(np.square(rows.reshape(calls, count, -1).sum(axis=1)).sum())

    shuffled = [scatter(rng.permutation(features)) for _ in range(SHUFFLES)]
    return bool(scatter(features) > np.mean(shuffled) + CLEARLY * np.std(shuffled) + 1e-3)


def calls_clump(x: Array, rng: np.random.Generator) -> bool:
    """Whether the points x (calls, m, ...) too often have their nearest neighbor in their own call.

    Copies and slightly changed copies do. For independent points the neighbor is in any call alike,
    so about m of them do, with a variance of at most 2m.
    """
    calls, count = x.shape[:2]
    # In random order, so that a tie between neighbors says nothing of the calls.
    order = rng.permutation(calls * count)
    views = _mixed(x.reshape(len(order), -1)[order], NEIGHBOR_DIRECTIONS, rng)
    nearest = KDTree(views).query(views, 2)[1]
    neighbor = np.where(nearest[:, 0] == np.arange(len(order)), nearest[:, 1], nearest[:, 0])
    together = np.count_nonzero(order // count == order[neighbor] // count)
    return bool(together > count + CLEARLY * np.sqrt(2 * count))


def _mixed(x: Array, directions: int, rng: np.random.Generator) -> Array:
    """Random combinations of the columns, each column in units of its own spread."""
    centered = x - np.median(x, axis=0)
    spread = np.abs(centered).mean(axis=0)
    return centered / np.where(spread > 0, spread, 1) @ rng.normal(size=(x.shape[1], directions))


def _features(x: Array, y: Array, rng: np.random.Generator) -> Array:
    """Signs of where a point lies and how far out, each also times signs made from its target.

    Signs are bounded, so heavy tails and units cannot raise a false alarm.
    """
    columns = x[:, rng.permutation(x.shape[1])[:DIRECTIONS]].astype(np.float64)
    views = np.hstack([columns, _mixed(x, DIRECTIONS, rng)])
    views -= np.median(views, axis=0)
    inputs = np.hstack([np.ones((len(x), 1)), _above_median(views), _above_median(np.abs(views))])
    values, ranks = np.unique(y, return_inverse=True)
    codes = rng.choice([-1, 1], (len(values), LABEL_CODES))
    codes[:, 0], codes[:, 1] = 1, np.where(np.arange(len(values)) < len(values) / 2, -1, 1)
    return (inputs[:, :, None] * codes[ranks][:, None]).reshape(len(x), -1).astype(np.float32)


def _above_median(values: Array) -> Array:
    return np.sign(values - np.median(values, axis=0))
