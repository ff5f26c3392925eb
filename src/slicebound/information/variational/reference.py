"""Candidates for the reference law P, fitted to the posteriors of some runs.

The best P is the mean of Q over all samples. Where the runs agree, one Gaussian is close to that.
Networks spread along curved valleys and over several modes, which takes a mixture of local ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import gammaln, logsumexp

from slicebound.models.posterior import Posterior
from slicebound.records import Array

# How many runs a local Gaussian is matched to. At 1 it is a run's own Q.
NEIGHBORHOODS = (1, 6, 24, 96)
# The numbers in one mixture's covariances, which decide its cost. Past d = 51, only some of 400
# runs get a part of their own.
MIXTURE_NUMBERS = 2**20
# Above this d, diagonal posteriors get diagonal references, and no d×d matrix is formed.
MOST_DENSE = 256
BLOCK_NUMBERS = 2**20
STUDENT_FREEDOM = 10.0
# Keeps a covariance positive definite under rounding, relative to its diagonal.
JITTER = 1e-10
# Each candidate's share is at least this many runs' worth, so a stray run pays a bounded price.
PSEUDO_RUNS = 0.05
SHARE_ROUNDS = 100


@dataclass(frozen=True)
class Mixture:
    """Equally weighted Gaussians, or Student's laws if `freedom` is finite.

    `means` is (parts, d). `covariances` is (parts, d, d), or (parts, d) for diagonal ones.
    """

    means: Array
    covariances: Array
    freedom: float = np.inf

    def log_density(self, points: Array) -> Array:
        """Shape (m,), at points (m, d)."""
        parts, d = self.means.shape
        whitener, volumes = _whitener(self.covariances)
        # Measured from a nearby origin, so that a large common mean costs no digits.
        origin = self.means.mean(axis=0)
        centers = np.einsum(
            "pij,pj->pi" if whitener.ndim == 3 else "pi,pi->pi", whitener, self.means - origin
        )
        step, blocks = max(64, BLOCK_NUMBERS // (parts * d)), []
        for start in range(0, len(points), step):
            block = points[start : start + step] - origin
            if whitener.ndim == 3:
                white = (block @ whitener.reshape(-1, d).T).reshape(-1, parts, d)
            else:
                white = block[:, None] * whitener
            white -= centers
            squares = np.einsum("mpi,mpi->mp", white, white)
            blocks.append(logsumexp(self._radial(squares, d) - volumes, axis=1))
        return np.concatenate(blocks) - np.log(parts)

    def _radial(self, squares: Array, d: int) -> Array:
        if np.isinf(self.freedom):
            return -(squares + d * np.log(2 * np.pi)) / 2
        power = (self.freedom + d) / 2
        constant = gammaln(power) - gammaln(self.freedom / 2) - d / 2 * np.log(self.freedom * np.pi)
        return constant - power * np.log1p(squares / self.freedom)


class Pool:
    """The posteriors that reference laws may be fitted to."""

    def __init__(self, posterior: Posterior) -> None:
        self.means, self.covariances = posterior.mean.astype(np.float64), posterior.covariance()
        self.prior_scale = posterior.prior_scale
        self.d = self.means.shape[1]
        self.dense = not posterior.is_diagonal or self.d <= MOST_DENSE

    def candidates(self, runs: Array) -> Iterator[Mixture]:
        """Laws that depend on these runs alone."""
        means = self.means[runs]
        center, within, between = self._moments(runs, np.ones((1, len(runs))))
        whitener = _whitener(within)[0][0]
        white = (means - center) @ whitener.T if self.dense else (means - center) * whitener
        # A new run lies a little farther from the center than those that the center was fitted to.
        widening = 1 + 2 / len(runs)
        shrinkage = _shrinkage(white) if self.dense else 0
        between = shrinkage * np.mean(white**2) * within + (1 - shrinkage) * between
        yield Mixture(center, within + widening * between)
        yield Mixture(center, within + widening * between, STUDENT_FREEDOM)
        if self.prior_scale is not None:
            yield Mixture(
                np.zeros((1, self.d)), np.full((1, self.d), self.prior_scale[runs[0]] ** 2)
            )

        anchors = white[: max(4, MIXTURE_NUMBERS // self.d**2)]
        ranks = cdist(anchors, white, "sqeuclidean").argsort(axis=1).argsort(axis=1)
        for size in NEIGHBORHOODS:
            centers, within, between = self._moments(runs, (size - ranks).clip(0))
            yield Mixture(centers, within + between)

    def _moments(self, runs: Array, weights: Array) -> tuple[Array, Array, Array]:
        """For each row of `weights` (parts, runs): the means of m and LLᵀ, and m's covariance."""
        centers, between = [], []
        for row in weights:
            used, shares = runs[row > 0], row[row > 0] / row.sum()
            centers.append(shares @ self.means[used])
            spread = (self.means[used] - centers[-1]) * np.sqrt(shares)[:, None]
            between.append(spread.T @ spread if self.dense else (spread**2).sum(axis=0))
        everywhere = np.zeros((len(weights), len(self.means)))
        everywhere[:, runs] = weights / weights.sum(axis=1, keepdims=True)
        within = np.tensordot(everywhere, self.covariances, 1)
        if self.dense and within.ndim == 2:
            within = within[:, None] * np.eye(self.d)
        return np.array(centers), within, np.array(between)


def fit_shares(densities: Array) -> Array:
    """The candidates' likeliest shares, by EM, from log densities (runs, draws, candidates)."""
    runs, draws, count = densities.shape
    likelihoods = np.exp(densities - densities.max(axis=2, keepdims=True)).reshape(-1, count)
    shares = np.full(count, 1 / count)
    for _ in range(SHARE_ROUNDS):
        claimed = shares * ((1 / (likelihoods @ shares)) @ likelihoods) / draws
        shares = (claimed + PSEUDO_RUNS) / (runs + count * PSEUDO_RUNS)
    return shares


def mixed(densities: Array, shares: Array) -> Array:
    """The log density of the mixture, from the candidates' along the last axis."""
    return logsumexp(densities + np.log(shares), axis=-1)


def _whitener(covariances: Array) -> tuple[Array, Array]:
    """Each covariance's inverse Cholesky factor, and half of its log determinant."""
    if covariances.ndim == 2:
        return covariances**-0.5, np.log(covariances).sum(axis=1) / 2
    identity = np.eye(covariances.shape[1])
    factors = np.linalg.cholesky(covariances * (1 + JITTER * identity))
    inverses = [solve_triangular(one, identity, lower=True, check_finite=False) for one in factors]
    return np.array(inverses), np.log(np.einsum("pii->pi", factors)).sum(axis=1)


def _shrinkage(centered: Array) -> float:
    """Ledoit and Wolf's weight for a multiple of I, against the covariance of rows (runs, d)."""
    runs, d = centered.shape
    covariance = centered.T @ centered / runs
    size = (covariance**2).sum()
    error = (np.mean((centered**2).sum(axis=1) ** 2) - size) / runs
    distance = size - np.trace(covariance) ** 2 / d
    return 1.0 if error >= distance else float(max(error, 0) / distance)
