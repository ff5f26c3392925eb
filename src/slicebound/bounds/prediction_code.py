"""The nats that it takes to name every class that a run predicts, given other runs' predictions.

F lists a run's classes for N points that were fixed before its sample S was drawn. For any law P
that does not depend on the run,

    I(F; S) ≤ H(F) ≤ K = E[−log P(F)].

So a poor reference law P loosens the bound, and never breaks it. Classes are numbered from 0, and
the last of the `symbols` stands for a prediction that is not finite.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr

from slicebound.records import Array
from slicebound.seeding import generator

FOLDS = 10
# The dimension of the Gaussian, and the most points that update it. They decide the time.
RANK, MOST_UPDATES = 32, 1000
# So many updates of a covariance are made at once, as one matrix product.
BLOCK = 8
# A point whose margin is this many standard deviations from 0 says little of the others.
FAR = 4.0
# Every margin's least standard deviation, in units of a run's mean lead.
LEAST_SPREAD = 0.005
# The least chance of a surprise at one point.
SURPRISE = 1e-5
# The chances with which a point of a copied list is drawn anew.
REDRAWN = np.array([0.01, 0.1, 0.5])
# Of the chain, of the copies with each of those chances, and of the uniform law.
SHARES = np.array([0.939, 0.02, 0.02, 0.02, 0.001])


def code_lengths(classes: Array, leads: Array, symbols: int) -> Array:
    """−log P(F) for each run, in nats, under a P that is fitted to the runs of the other folds.

    `classes` and `leads` are (runs, N). A lead is how far the largest logit is above the next. Only
    those of the fitting runs are read, so they help the code and are not part of F.
    """
    runs, points = classes.shape
    if runs == 1:
        return np.array([points * np.log(symbols)])
    lengths, folds = np.empty(runs), np.arange(runs) % FOLDS
    masks = (folds == fold for fold in range(min(runs, FOLDS)))
    parts = ((classes[scored], classes[~scored], leads[~scored]) for scored in masks)
    lengths[np.argsort(folds, kind="stable")] = -_log_references(parts, symbols)
    return lengths


def log_reference(scored: Array, classes: Array, leads: Array, symbols: int) -> Array:
    """log P of the lists `scored` (lists, N), for the P that these fitting runs give.

    The chain serves runs that scatter about one function, and the copies serve runs that end in a
    few distinct ones. The uniform law limits what a stray run pays.
    """
    return _log_references([(scored, classes, leads)], symbols)


def _log_references(folds: Iterable[tuple[Array, Array, Array]], symbols: int) -> Array:
    """`log_reference` of several folds, end to end. Their chains are followed side by side."""
    signs, laws = [], []
    for scored, classes, leads in folds:
        own, others = _chain(scored, classes, leads, symbols)
        uniform = np.full(len(scored), -scored.shape[1] * np.log(symbols))
        signs.append(own)
        laws.append(np.column_stack([others, *_copies(scored, classes, symbols), uniform]))
    chances = np.concatenate(laws)
    chances[:, 0] += _log_chances(signs)
    return logsumexp(chances + np.log(SHARES), axis=1)


@dataclass(frozen=True)
class _Signs:
    """The `signs` (lists, N) of margins that are taken to be mean + Bu + noise, with u ~ N(0, I).

    B is `loadings` (N, rank), and `noise` a variance. The `near` points update u, in that order.
    """

    signs: Array
    mean: Array
    loadings: Array
    noise: Array
    near: Array


def _chain(scored: Array, classes: Array, leads: Array, symbols: int) -> tuple[_Signs, Array]:
    """Whether each point has its usual class; and the log chance of the lists, given that."""
    usual = classes[0].copy()
    for point in np.flatnonzero(2 * (classes == usual).sum(axis=0) <= len(classes)):
        usual[point] = np.bincount(classes[:, point]).argmax()
    margins = leads.astype(np.float64) * np.where(classes == usual, 1.0, -1.0)
    # A point that no fitting run tells from an earlier one is most likely a copy of it.
    first: dict[bytes, int] = {}
    # Adding 0 turns −0.0 into 0.0, which is equal but has other bytes.
    columns = np.ascontiguousarray(np.vstack([margins + 0, classes]).T)
    twin = np.array([first.setdefault(one.tobytes(), at) for at, one in enumerate(columns)])
    own = twin == np.arange(len(twin))
    agrees = scored[:, ~own] == scored[:, twin[~own]]
    total = np.log(np.where(agrees, 1 - SURPRISE, SURPRISE / (symbols - 1))).sum(axis=1)
    scored, classes, usual = scored[:, own], classes[:, own], usual[own]
    signs = _fitted(np.where(scored == usual, 1.0, -1.0), margins[:, own])
    return signs, total + _other_classes(scored, classes, usual, symbols)


def _fitted(signs: Array, margins: Array) -> _Signs:
    """With the moments of the fitting runs' margins (runs, N)."""
    runs, mean = len(margins), margins.mean(axis=0)
    # A new run lies a little farther from the mean than those that the mean was fitted to.
    centered = (margins - mean) * np.sqrt((1 + 1 / runs) / max(runs - 1, 1))
    variance = (centered**2).sum(axis=0) + LEAST_SPREAD**2
    distance = np.abs(mean) / np.sqrt(variance)
    # The directions are chosen to explain the points whose class is in doubt.
    weighted = centered * np.exp(-(distance**2) / 8) / np.sqrt(variance)
    loadings = centered.T @ np.linalg.eigh(weighted @ weighted.T)[1][:, -RANK:]
    noise = np.maximum(variance - (loadings**2).sum(axis=1), LEAST_SPREAD**2)
    nearest = np.argsort(distance, kind="stable")[:MOST_UPDATES]
    # In a sorted table, a string of like signs would narrow the Gaussian too much.
    near = generator(0, "prediction_code").permutation(nearest[distance[nearest] < FAR])
    return _Signs(signs, mean, loadings, noise, near)


def _log_chances(folds: Sequence[_Signs]) -> Array:
    """Of each list's signs: the near ones in turn, and then the others given those."""
    sizes, steps = [len(fold.signs) for fold in folds], max(len(fold.near) for fold in folds)
    owner = np.repeat(np.arange(len(folds)), sizes)
    # A fold with fewer near points ends in signs of 0, which cost nothing and change nothing.
    signs, (mean, noise) = np.zeros((len(owner), steps)), np.ones((2, len(folds), steps))
    loadings = np.zeros((len(folds), steps, max(fold.loadings.shape[1] for fold in folds)))
    for at, fold in enumerate(folds):
        count, rank = fold.loadings[fold.near].shape
        signs[owner == at, :count] = fold.signs[:, fold.near]
        mean[at, :count], noise[at, :count] = fold.mean[fold.near], fold.noise[fold.near]
        loadings[at, :count, :rank] = fold.loadings[fold.near]

    total, center = np.zeros(len(owner)), np.zeros((len(owner), loadings.shape[2]))
    covariance = np.tile(np.eye(loadings.shape[2]), (len(owner), 1, 1))
    for start in range(0, steps, BLOCK):
        block = slice(start, start + BLOCK)
        moments = (part[owner, block] for part in (mean, loadings, noise))
        total += _updated(center, covariance, signs[:, block], *moments)

    for at, fold in enumerate(folds):
        far, rank = np.delete(np.arange(len(fold.mean)), fold.near), fold.loadings.shape[1]
        mean, loadings, noise = fold.mean[far], fold.loadings[far], fold.noise[far]
        lists = np.flatnonzero(owner == at)
        variances = [np.vecdot(loadings @ one, loadings) for one in covariance[lists, :rank, :rank]]
        z = (mean + center[lists, :rank] @ loadings.T) / np.sqrt(variances + noise)
        total[lists] += np.log(_chance(fold.signs[:, far] * z)).sum(axis=1)
    return total


def _updated(
    center: Array, covariance: Array, signs: Array, mean: Array, loadings: Array, noise: Array
) -> Array:
    """The log chance of a few signs (lists, points). Each list's law of u is updated in place.

    After each sign, that law is replaced by the Gaussian with its new mean and covariance. That is
    not exact, and need not be: each sign's two chances sum to 1 whatever came before.
    """
    gains, chances = loadings @ covariance, np.empty(signs.shape)
    for point, sign in enumerate(signs.T):
        # So far the covariance has lost ggᵀ for each of the earlier gains g.
        earlier, loading = gains[:, :point], loadings[:, point]
        gain = gains[:, point] - ((earlier @ loading[:, :, None]).mT @ earlier)[:, 0]
        spread = np.sqrt(np.vecdot(gain, loading) + noise[:, point])
        z = sign * (mean[:, point] + np.vecdot(center, loading)) / spread
        chances[:, point] = chance = _chance(z)
        pull = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / chance
        center += (sign * pull / spread)[:, None] * gain
        gains[:, point] = (np.sqrt((pull * (pull + z)).clip(0, 1)) / spread)[:, None] * gain
    covariance -= gains.mT @ gains.copy()
    return np.log(chances).sum(axis=1, where=signs != 0)


def _chance(z: Array) -> Array:
    return SURPRISE + (1 - 2 * SURPRISE) * ndtr(z)


def _other_classes(scored: Array, classes: Array, usual: Array, symbols: int) -> Array:
    """The log chance of the classes that are not the usual ones, given where they are.

    A point's own counts are smoothed by those of all points with the same usual class.
    """
    lists, points = np.nonzero(scored != usual)
    where = np.nonzero(classes != usual)[1]
    found, taken = classes[classes != usual], scored[lists, points]
    chance = np.full(len(points), 1 / (symbols - 1))
    for groups in (usual.astype(np.int64), np.arange(len(usual))):
        seen, own = np.sort(groups[where] * symbols + found), groups[points] * symbols
        edges = np.searchsorted(seen, [own + taken, own + taken + 1, own, own + symbols])
        chance = (edges[1] - edges[0] + chance) / (edges[3] - edges[2] + 1)
    return np.bincount(lists, np.log(chance), len(scored))


def _copies(scored: Array, classes: Array, symbols: int) -> Array:
    """log P (chances, lists) of a fitting run's list, with some points drawn from their counts."""
    shares = (np.arange(len(classes) + 1) + 0.1 / symbols) / (len(classes) + 0.1)
    drawn, found = REDRAWN * shares[:, None], []
    # By the number of fitting runs that have the list's class at a point.
    if_drawn, more_if_same = np.log(drawn), np.log1p((1 - REDRAWN) / drawn)
    for one in scored:
        same = (classes == one).astype(np.float64)
        counts = (np.ones(len(same)) @ same).astype(int)
        total = np.bincount(counts, minlength=len(drawn)) @ if_drawn
        found.append(same @ more_if_same.take(counts, axis=0) + total)
    return np.logaddexp.reduce(found, axis=1).T - np.log(len(classes))
