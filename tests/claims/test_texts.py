"""The claims about a language model, on a law small enough to list."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binom

from slicebound.claims.families import claims_about
from slicebound.claims.flags import refutes_bits
from slicebound.claims.outcomes import Outcomes
from slicebound.claims.texts import Texts

# Texts of up to 5 of the tokens 1 and 2. The token 0 ends one, unless it is cut there.
VOCABULARY, LONGEST = 3, 5
ALL = [
    (*body, 0)[:LONGEST]
    for length in range(LONGEST + 1)
    for body in itertools.product((1, 2), repeat=length)
]
TOKENS = np.array([len(text) for text in ALL])


def chances(*of_token):
    return np.array([math.prod(of_token[token] for token in text) for text in ALL])


def texts(base, tuned):
    with np.errstate(divide="ignore"):
        return Texts(-np.log2(base) / TOKENS, -np.log2(tuned) / TOKENS, TOKENS, VOCABULARY)


def test_the_mixtures_in_exact_fractions():
    base, tuned, uniform = Fraction(1, 64), Fraction(1, 4), Fraction(1, 10**3)
    first = Fraction(15, 16) * base + uniform / 16
    second = (Fraction(15, 16) * tuned + uniform / 16) / 2 + first / 2
    own = Texts(np.array([2.0]), np.array([2 / 3]), np.array([3]), 10)
    assert own.base_bits[0] == pytest.approx(-math.log2(first) / 3)
    assert own.saved[0] == pytest.approx(math.log2(second / first) / 3)


def test_the_mixtures_are_laws():
    own = texts(chances(0.5, 0.1, 0.4), chances(0.2, 0.7, 0.1))
    for bits in (own.base_bits, own.base_bits - own.saved):
        assert np.sum(2 ** (-bits * TOKENS)) == pytest.approx(1)


def test_the_ends_hold_for_ruined_models_and_long_texts():
    bad = np.array([np.inf, np.nan, 1e4])
    own = Texts(bad, bad, np.array([1, 1, 30_000]), 50_000)
    assert own.base_bits == pytest.approx(math.log2(50_000) + np.array([4, 4, 4 / 30_000]))
    assert not own.improved.any()
    ruined = Texts(np.zeros(3), bad, np.ones(3, int), 2**60)
    assert ruined.saved == pytest.approx(-1)
    assert claims_about(Outcomes.of_texts(ruined), 0.05)[2].value == -1


def test_the_claims_share_delta_and_only_two_pay_for_the_code():
    rows = np.random.default_rng(0).choice(len(ALL), 500, p=chances(0.2, 0.7, 0.1))
    own = Outcomes.of_texts(texts(chances(0.5, 0.1, 0.4), chances(0.2, 0.7, 0.1)).of(rows))
    free, paid = (claims_about(own, 0.06, 10, nats=nats) for nats in (0, 20))
    total, base, saved, improved = paid
    assert [one.delta for one in paid] == pytest.approx([0, 0.02, 0.02, 0.02])
    assert total.value == base.value - saved.value
    assert (base.value, saved.value < free[2].value) == (free[1].value, True)
    count = round(500 * improved.measured)
    assert binom.sf(count - 1, 500, improved.value) == pytest.approx(0.002 * math.exp(-20))
    assert not refutes_bits(own.texts, total.value)
    assert refutes_bits(own.texts, total.measured - 0.3)


def false_claims(samples, pays):
    """Of a tuned model that knows by heart the texts that it saw, and rules out all others."""
    rng, delta, n = np.random.default_rng(1), 0.2, 40
    law, base, count = chances(0.15, 0.45, 0.4), chances(0.6, 0.2, 0.2), 0
    for _ in range(samples):
        rows = rng.choice(len(ALL), n, p=law)
        seen = np.isin(np.arange(len(ALL)), rows)
        own = texts(base, seen / seen.sum())
        # The code names how many texts were seen, and which.
        nats = math.log(n) + math.log(math.comb(len(ALL), seen.sum()))
        claims = claims_about(Outcomes.of_texts(own.of(rows)), delta, nats=nats * pays)
        truths = law @ np.stack(
            [own.base_bits - own.saved, own.base_bits, own.saved, own.improved], 1
        )
        signs = np.array([1 if one.side == "at_most" else -1 for one in claims])
        count += (signs * (truths - [one.value for one in claims]) > 0).any()
    return count, binom.ppf(1 - 1e-4, samples, delta)


@pytest.mark.parametrize("samples", [60, pytest.param(2000, marks=pytest.mark.slow)])
def test_coverage_with_a_model_that_memorizes(samples):
    count, most = false_claims(samples, pays=True)
    assert count <= most
    # The test can fail: without the price of the code, the same claims are mostly false.
    count, most = false_claims(samples, pays=False)
    assert count > most


@pytest.mark.parametrize("samples", [100, pytest.param(3000, marks=pytest.mark.slow)])
def test_coverage_of_a_fixed_model_where_the_limits_are_tight(samples):
    rng, law = np.random.default_rng(2), chances(0.3, 0.5, 0.2)
    own = texts(chances(0.5, 0.2, 0.3), chances(0.25, 0.7, 0.05))
    truths = law @ np.stack([own.base_bits, own.saved, own.improved], axis=1)
    limits = np.array(
        [
            [one.value for one in claims_about(Outcomes.of_texts(own.of(rows)), 0.6)[1:]]
            for rows in rng.choice(len(ALL), (samples, 200), p=law)
        ]
    )
    margins = (limits - truths) * [1, -1, -1]
    assert ((margins < 0).sum(axis=0) <= binom.ppf(1 - 1e-4, samples, 0.2)).all()
    assert (margins.mean(axis=0) < 0.15).all()
