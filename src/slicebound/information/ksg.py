"""KSG, the nearest-neighbor estimator of Kraskov, Stögbauer and Grassberger.

If x and y depend on each other, rows that are close in x tend to be close in y as well. KSG
measures that by counting neighbors. The variables may be continuous, discrete or a mixture.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import digamma

from slicebound.errors import InputError
from slicebound.information.ensemble import Ensemble, EnsembleEstimate, by_index
from slicebound.information.variables import varying
from slicebound.records import Array, Estimate, Progress

# Standardized distances closer than this are ties, whatever rounding did to them.
TIE = 1e-8
# Share of the estimator's largest possible value at which it counts as saturated. On a
# Gaussian pair it is about a tenth short there.
SATURATED = 0.75
# With too few rows for its columns it levels off much earlier. In the workflow, an estimate above
# this many nats then counts as saturated; on the Gaussian mean it is half the truth or less.
SATURATED_IF_SPARSE = 0.25
# With this many columns in x and y together, the rows never count as too sparse.
LOW_DIMENSION = 3
DISTANCES_AT_ONCE = 2**18


def estimate_pair(x: Array, y: Array, neighbors: int = 3) -> Estimate:
    """I(X; Y) in nats, as the mean over points of ψ(k) + ψ(N) − ψ(n_x) − ψ(n_y).

    ψ is the digamma function and N the number of rows. Take a point's distance, in the maximum
    norm, to its `neighbors`-th nearest neighbor. Then k, n_x and n_y count the points, itself
    included, that are strictly closer than that: in x and y jointly, in x alone and in y alone.
    On continuous data this is KSG's first estimator. Where the distance is 0, they count the ties
    instead, as in Gao, Kannan, Oh and Viswanath (2017), so discrete data gives finite values.
    The standard error treats the points' terms as independent, so it is approximate.
    """
    if not isinstance(neighbors, int | np.integer) or neighbors < 1:
        raise InputError(f"neighbors must be a whole number, 1 or more, not {neighbors!r}.")
    if len(x) <= neighbors:
        raise InputError(
            f"Too few rows: KSG with {neighbors} neighbors needs {neighbors + 1}, got {len(x)}."
        )
    x, y = varying(x), varying(y)
    if x.size == 0 or y.size == 0:
        return Estimate(0.0, 0.0)
    # A tree only prunes when there are many more rows than 2^columns.
    tree_helps = len(x) > 2 ** (x.shape[1] + y.shape[1] + 4)
    both, in_x, in_y = (count_by_tree if tree_helps else count_by_distances)(x, y, neighbors)
    terms = digamma(both) + digamma(len(x)) - digamma(in_x) - digamma(in_y)
    return Estimate(float(terms.mean()), float(terms.std(ddof=1) / np.sqrt(len(x))))


def count_by_distances(x: Array, y: Array, neighbors: int) -> Array:
    """k, n_x and n_y for each row, of shape (3, rows), from all pairwise distances."""
    counts, step = [], max(1, DISTANCES_AT_ONCE // len(x))
    for start in range(0, len(x), step):
        apart = [cdist(rows[start : start + step], rows, "chebyshev") for rows in (x, y)]
        joint = np.maximum(*apart)
        radius = _radius(np.partition(joint, neighbors, axis=1)[:, neighbors, None])
        counts.append([(distances <= radius).sum(axis=1) for distances in (joint, *apart)])
    return np.concatenate(counts, axis=1)


def count_by_tree(x: Array, y: Array, neighbors: int) -> Array:
    """The same counts, from k-d trees."""
    joint = np.hstack([x, y])
    # Each distinct row is looked up once, since ties make a tree's search quadratic.
    distinct, position = np.unique(joint, axis=0, return_inverse=True)
    radius = _radius(KDTree(joint).query(distinct, [neighbors + 1], p=np.inf)[0][:, 0])
    counts = [
        KDTree(joint[:, part]).query_ball_point(
            distinct[:, part], radius, p=np.inf, return_length=True
        )
        for part in (slice(None), slice(x.shape[1]), slice(x.shape[1], None))
    ]
    return np.array(counts)[:, position]


def _radius(distance: Array) -> Array:
    return np.maximum(distance - TIE, TIE / 2)


def is_saturated(value: float, rows: int, neighbors: int = 3) -> bool:
    """Whether an estimate is near ψ(N) − ψ(k), the most that N points can show."""
    return value >= SATURATED * float(digamma(rows) - digamma(neighbors))


def has_too_few_rows(x: Array, y: Array, neighbors: int = 3) -> bool:
    """Whether the rows are too sparse in this many dimensions for KSG to see the dependence.

    Cut every column in three. With 3 neighbors KSG needs about one row for each cell of that
    grid, and with more neighbors proportionally more. Below that, it can miss over 30% of the
    information of a Gaussian pair. A discrete variable fills only as many cells as it has values.
    """
    parts = varying(x), varying(y)
    columns = [part.shape[1] for part in parts]
    if min(columns) == 0 or sum(columns) <= LOW_DIMENSION:
        return False
    cells = math.prod(min(3 ** part.shape[1], len(np.unique(part, axis=0))) for part in parts)
    return bool(3 * len(x) < neighbors * cells)


def estimate_ensemble(
    ensemble: Ensemble, indices: int, progress: Progress, neighbors: int
) -> EnsembleEstimate:
    weights = ensemble.finite_coordinates()

    def estimate(owner: Ensemble, index: int, _: int) -> Estimate:
        return estimate_pair(weights, owner.point(index), neighbors=neighbors)

    def saturated(index: int, found: Estimate) -> bool:
        large = found.value > max(SATURATED_IF_SPARSE, 3 * found.stderr)
        return is_saturated(found.value, len(weights), neighbors) or (
            large and has_too_few_rows(weights, ensemble.point(index), neighbors)
        )

    result = by_index(ensemble, indices, progress, estimate)
    return replace(result, saturated=[saturated(*pair) for pair in enumerate(result.by_index)])
