"""Validity on learners so small that every sample can be listed, so nothing is estimated."""

import itertools
import math

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binom, entropy

from slicebound import bounds

POINTS, HYPOTHESES, N = 4, 4, 3
ROUNDING = 1e-9
seeds = pytest.mark.parametrize("seed", range(25))


class Learner:
    """A random 0-1 loss, and a noisy risk minimizer that weighs the indices unequally."""

    def __init__(self, seed, split=False):
        rng = np.random.default_rng(seed)
        self.mu = np.full(POINTS, 1 / POINTS) if split else rng.dirichlet(np.full(POINTS, 3))
        self.loss = np.array([rng.permutation(POINTS) <= w % 3 for w in range(HYPOTHESES)], int)
        self.emphasis = rng.exponential(5, N)
        listed = itertools.product(range(POINTS), repeat=N)
        self.samples = np.array([s for s in listed if not split or len(set(s)) == N])
        chances = self.mu[self.samples].prod(axis=1)
        # (sample, hypothesis), as are `train` and `joint`.
        self.joint = self.choice(self.samples) * (chances / chances.sum())[:, None]
        self.train = self.loss.T[self.samples].mean(axis=1)
        self.risk = self.loss @ self.mu
        self.p, self.q = (self.joint * self.train).sum(), (self.joint * self.risk).sum()
        self.by_index = np.array([(z == np.c_[:POINTS]) @ self.joint for z in self.samples.T])
        self.mi = np.array([information(table) for table in self.by_index])
        self.pooled = information(self.by_index.mean(axis=0))

    def choice(self, samples):
        return softmax(-self.emphasis @ self.loss.T[samples], axis=-1)


def information(joint):
    value = entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint.ravel())
    return max(value, 0)


@seeds
@pytest.mark.parametrize("split", [False, True])
def test_information_bounds_hold_by_index_and_pooled(seed, split):
    learner = Learner(seed, split)
    for mi in (learner.mi, learner.pooled):
        assert learner.q - learner.p <= bounds.individual_mi(mi) + ROUNDING
        assert learner.q <= bounds.individual_mi_kl(learner.p, mi) + ROUNDING
    assert bounds.binary_kl(learner.p, learner.q) <= learner.pooled + ROUNDING


@seeds
def test_cumulant_bounds_enclose_the_gap(seed):
    learner = Learner(seed)
    q = learner.q

    def cumulant(t):
        return np.logaddexp(np.log(q) + (1 - q) * t, np.log(1 - q) - q * t)

    upper = bounds.cumulant_upper(lambda t: cumulant(-t), learner.mi)
    assert bounds.cumulant_lower(cumulant, learner.mi) < q - learner.p <= upper + ROUNDING
    assert upper <= bounds.individual_mi(learner.mi) + ROUNDING


@seeds
@pytest.mark.parametrize("split", [False, True])
def test_counting_and_coding_bounds_hold(seed, split):
    learner = Learner(seed, split)
    # The shortest code there is: its mean length is the entropy of the hypothesis.
    length = entropy(learner.joint.sum(axis=0))
    coded = bounds.code_length(length, N)
    assert abs(learner.q - learner.p) <= coded <= bounds.codebook(math.log(HYPOTHESES), N)
    assert learner.q <= bounds.code_length_kl(learner.p, length, N) <= learner.p + coded


@seeds
def test_supersample_bounds_hold_on_pooled_counts(seed):
    learner = Learner(seed)
    is_value = np.eye(2)[learner.loss]
    table = np.einsum("izw,wza,y,wyb->ab", learner.by_index, is_value, learner.mu, is_value)
    counts = bounds.pair_counts(table)
    assert abs(learner.q - learner.p) <= bounds.loss_difference_cmi(counts) + ROUNDING
    assert learner.q <= bounds.evaluated_cmi_kl(counts) + ROUNDING


@seeds
def test_direct_rate_distortion_holds_for_any_projection(seed):
    learner = Learner(seed)
    projected = np.array([0, 0, 2, 2])
    change = (learner.loss - learner.loss[projected]).T
    joint = learner.by_index.mean(axis=0)
    rate = bounds.individual_mi(information(joint @ np.eye(HYPOTHESES)[projected]))
    fresh = np.outer(learner.mu, joint.sum(axis=0))
    value = bounds.rate_distortion_direct(
        *(law.size * law * change for law in (fresh, joint)), rate
    )
    assert abs(learner.q - learner.p) <= value + ROUNDING


def test_direct_rate_distortion_pays_for_changes_that_training_points_hide():
    assert bounds.rate_distortion_direct([1, -1, 1, 0], [0, 0, -1, 0], 0.125) == 1.125


def test_the_held_out_factor_is_exact():
    learner = Learner(0, split=True)
    left_out = sum(range(POINTS)) - learner.samples.sum(axis=1)
    held_out = (learner.joint * learner.loss.T[left_out]).sum()
    gap = bounds.held_out_factor(POINTS, N) * (learner.q - learner.p)
    assert gap > 0
    assert gap == pytest.approx(held_out - learner.p)


@pytest.mark.parametrize(("rows", "n"), [(4, 3), (3, 2), (5, 1)])
@pytest.mark.parametrize("replacement", [True, False])
def test_a_learner_that_keeps_its_sample_attains_the_ceiling(rows, n, replacement):
    listed = itertools.product(range(rows), repeat=n)
    joint = np.array(
        [np.bincount(s, minlength=rows) for s in listed if replacement or len(set(s)) == n]
    )
    assert bounds.information_ceiling(rows, n, replacement) == pytest.approx(information(joint))


@pytest.mark.parametrize(("words", "options"), [(8, 1), (2, 4)])
def test_occam_fails_at_most_delta_of_the_time_for_the_best_of_many(words, options):
    """Every candidate has the same risk and independent errors, so the luckiest is picked."""
    n, delta = 30, 0.1
    certified = np.array(
        [bounds.occam(errors / n, math.log(words), n, delta, options) for errors in range(n + 1)]
    )
    risks = np.linspace(0.01, 0.99, 99)[:, None]
    fails = (binom.pmf(np.arange(n + 1), n, risks) * (certified < risks)).sum(axis=1)
    assert delta / 2 < (1 - (1 - fails) ** (words * options)).max() <= delta
