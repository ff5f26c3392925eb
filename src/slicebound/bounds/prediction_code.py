"""The nats that it takes to name every class that a run predicts, given other runs' predictions.

F lists a run's classes for N points that were fixed before its sample S was drawn. For any law P
that does not depend on the run,

    I(F; S) ≤ H(F) ≤ K = E[−log P(F)].

So a poor reference law P loosens the bound, and never breaks it. Classes are numbered from 0, and
the last of the `symbols` stands for a prediction that is not finite.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, ndtr

from slicebound.records import Array
from slicebound.seeding import generator

FOLDS = 10
# The dimension of the Gaussian, and the most points that update it. They decide the time.
RANK, MOST_UPDATES = 32, 1000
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
    for fold in np.unique(folds):
        scored = folds == fold
        lengths[scored] = -log_reference(classes[scored], classes[~scored], leads[~scored], symbols)
    return lengths


def log_reference(scored: Array, classes: Array, leads: Array, symbols: int) -> Array:
    """log P of the lists `scored` (lists, N), for the P that these fitting runs give.

    The chain serves runs that scatter about one function, and the copies serve runs that end in a
    few distinct ones. The uniform law limits what a stray run pays.
    """
    scored, classes = scored.astype(np.int64), classes.astype(np.int64)
    laws = [
        _chain(scored, classes, leads.astype(np.float64), symbols),
        *_copies(scored, classes, symbols),
        np.full(len(scored), -scored.shape[1] * np.log(symbols)),
    ]
    return logsumexp(np.stack(laws, axis=1) + np.log(SHARES), axis=1)


def _chain(scored: Array, classes: Array, leads: Array, symbols: int) -> Array:
    """Whether each point has its usual class, given the points before it; and if not, which."""
    usual = np.array([np.bincount(column).argmax() for column in classes.T])
    margins = np.where(classes == usual, leads, -leads)
    # A point that no fitting run tells from an earlier one is most likely a copy of it.
    _, own, twin = np.unique(
        np.vstack([margins, classes]), axis=1, return_index=True, return_inverse=True
    )
    repeats = np.setdiff1d(np.arange(len(usual)), own)
    agrees = scored[:, repeats] == scored[:, own[twin[repeats]]]
    total = np.log(np.where(agrees, 1 - SURPRISE, SURPRISE / (symbols - 1))).sum(axis=1)
    own = np.sort(own)
    scored, classes, usual = scored[:, own], classes[:, own], usual[own]
    total += _signs(np.where(scored == usual, 1.0, -1.0), margins[:, own])
    return total + _other_classes(scored, classes, usual, symbols)


def _signs(signs: Array, margins: Array) -> Array:
    """The log chance of signs (lists, N), if margins are Gaussian with the moments of (runs, N).

    The margins are mean + Bu + noise, with u ~ N(0, I). After each sign, the law of u is replaced
    by the Gaussian with its new mean and covariance. That is not exact, and need not be: each
    sign's two chances sum to 1 whatever came before.
    """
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

    total, center = np.zeros(len(signs)), np.zeros((len(signs), loadings.shape[1]))
    covariance = np.tile(np.eye(loadings.shape[1]), (len(signs), 1, 1))
    for point in near:
        sign, gain = signs[:, point], covariance @ loadings[point]
        spread = np.sqrt(gain @ loadings[point] + noise[point])
        z = sign * (mean[point] + center @ loadings[point]) / spread
        chance = _chance(z)
        total += np.log(chance)
        pull, gain = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / chance, gain / spread[:, None]
        center += (sign * pull)[:, None] * gain
        covariance -= ((pull * (pull + z)).clip(0, 1)[:, None] * gain)[:, :, None] * gain[:, None]

    far = np.setdiff1d(np.arange(len(mean)), near)
    mean, loadings, noise = mean[far], loadings[far], noise[far]
    for one, sign in enumerate(signs[:, far]):
        spread = np.sqrt(((loadings @ covariance[one]) * loadings).sum(axis=1) + noise)
        total[one] += np.log(_chance(sign * (mean + loadings @ center[one]) / spread)).sum()
    return total


def _chance(z: Array) -> Array:
    return SURPRISE + (1 - 2 * SURPRISE) * ndtr(z)


def _other_classes(scored: Array, classes: Array, usual: Array, symbols: int) -> Array:
    """The log chance of the classes that are not the usual ones, given where they are.

    A point's own counts are smoothed by those of all points with the same usual class.
    """
    lists, points = np.nonzero(scored != usual)
    if not len(points):
        return np.zeros(len(scored))
    where = np.nonzero(classes != usual)[1]
    found, taken = classes[classes != usual], scored[lists, points]
    chance = np.full(len(points), 1 / (symbols - 1))
    for groups in (usual, np.arange(len(usual))):
        size = (groups.max() + 1, symbols)
        counts = csr_array((np.ones(len(where)), (groups[where], found)), shape=size)
        own = groups[points]
        chance = (counts[own, taken] + chance) / (counts.sum(axis=1)[own] + 1)
    return np.bincount(lists, np.log(chance), len(scored))


def _copies(scored: Array, classes: Array, symbols: int) -> Array:
    """log P (chances, lists) of a fitting run's list, with some points drawn from their counts."""
    found = []
    for one in scored:
        same = classes == one
        drawn = REDRAWN * ((same.sum(axis=0) + 0.1 / symbols) / (len(classes) + 0.1))[:, None]
        each = same @ np.log1p((1 - REDRAWN) / drawn) + np.log(drawn).sum(axis=0)
        found.append(each)
    return logsumexp(found, axis=1).T - np.log(len(classes))
