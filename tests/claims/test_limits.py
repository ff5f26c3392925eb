"""The limits, against exact arithmetic and against their definitions."""

import math
from decimal import Decimal, localcontext
from itertools import product

import numpy as np
import pytest
from scipy.stats import binom, multinomial

from slicebound.bounds import holdout_kl
from slicebound.claims.limits import (
    SPREADS,
    betting_lower,
    betting_upper,
    binary_lower,
    binary_upper,
)


def exact_log_tail(k, m, p):
    """log P(Binomial(m, p) ≤ k), in 60 digits and with no logarithm before the last step."""
    if p == 1:
        return -math.inf
    with localcontext(prec=60, Emin=-(10**9)):
        p = Decimal(p)
        term = total = (1 - p) ** m
        for j in range(k):
            term *= (m - j) * p / ((j + 1) * (1 - p))
            total += term
        return float(total.ln())


@pytest.mark.parametrize("nats", [0.1, 3, 99.9, 100, 560, 650, 2000, 10_000])
@pytest.mark.parametrize(
    ("k", "m"), [(0, 7), (6, 7), (38, 1000), (1000, 10_000), (0, 10**6), (3000, 10**7)]
)
def test_the_binary_limit_is_where_the_exact_tail_reaches_delta(k, m, nats):
    value = binary_upper(k, m, -nats)
    assert exact_log_tail(k, m, min(1, value * (1 + 1e-9))) <= -nats
    assert exact_log_tail(k, m, value * (1 - 1e-9)) > -nats
    assert binary_lower(m - k, m, -nats) == 1 - value


def test_the_ends():
    assert binary_upper(5, 5, -1000) == binary_upper(0, 0, -3) == 1
    assert binary_lower(0, 5, -3) == binary_lower(0, 0, -3) == 0
    assert betting_upper(np.ones(9), -3, 1, 0) == betting_upper(np.empty(0), -3, 1) == 1
    assert betting_lower(np.empty(0), -3, -1, 1) == -1
    # With no loss at all, every stake is 1, which gives the binary limit.
    assert betting_upper(np.zeros(300), -3, 1, 0) == pytest.approx(binary_upper(0, 300, -3))


@pytest.mark.parametrize(
    "call",
    [
        lambda: binary_upper(6, 5, -3),
        lambda: binary_upper(math.nan, 5, -3),
        lambda: binary_upper(1, 5, 0.05),
        lambda: binary_upper(1, 5, math.nan),
        lambda: betting_upper(np.array([0, math.nan]), -3, 1),
        lambda: betting_upper(np.array([0, -math.inf]), -3, 1),
        lambda: betting_upper(np.array([0, 1.01]), -3, 1),
        lambda: betting_upper(np.array([-0.01, 1]), -3, 1, 0),
    ],
)
def test_what_would_collapse_a_bisection_is_refused(call):
    with pytest.raises(ValueError, match="must"):
        call()


def plain_log_wealth(values, mean, nats, most, least):
    scale = math.sqrt(2 * nats / len(values))
    scale = scale * math.sqrt((most - mean) / (mean - least)) if least == 0 else min(scale, 0.5)
    with localcontext(prec=40, Emin=-(10**9), Emax=10**9):
        products = (
            math.prod(map(Decimal, 1 - stake + stake * (most - values) / (most - mean)))
            for stake in np.minimum(1, scale / SPREADS)
        )
        return float((sum(products) / len(SPREADS)).ln())


@pytest.mark.parametrize("least", [0, -math.inf])
@pytest.mark.parametrize("nats", [3, 700, 10_000])
def test_the_betting_limit_is_where_the_plain_product_reaches_its_goal(nats, least):
    values = np.minimum(1, 0.1 * np.random.default_rng(0).standard_normal(1000) ** 2)
    value = betting_upper(values, -nats, 1, least)
    margin = min(value - values.mean(), 1 - value)
    assert plain_log_wealth(values, value + 1e-9 * margin, nats, 1, least) >= nats
    assert plain_log_wealth(values, value - 1e-3 * margin, nats, 1, least) < nats


@pytest.mark.parametrize("least", [0, -math.inf])
def test_the_exact_chance_that_betting_fails_is_within_delta(least):
    support, size, delta = np.array([0, 0.2, 1]), 12, 0.2
    counts = [(a, b, size - a - b) for a in range(size + 1) for b in range(size + 1 - a)]
    limits = [betting_upper(np.repeat(support, one), math.log(delta), 1, least) for one in counts]
    laws = [(a, b, 1 - a - b) for a, b in product(np.arange(1, 32) / 32, repeat=2) if a + b < 1]
    worst = max(multinomial.pmf(counts, size, law) @ (limits < support @ law) for law in laws)
    assert delta / 3 < worst <= delta


def test_betting_needs_only_one_end_of_the_range():
    samples = np.random.default_rng(0).exponential(size=(200, 8))
    limits = np.array([betting_lower(sample, math.log(0.2), least=0) for sample in samples])
    assert (limits > 1).sum() <= binom.isf(1e-3, 200, 0.2)
    assert np.median(limits) > 0.4


@pytest.mark.parametrize(("mean", "share"), [(1e-5, 1), (0.01, 0.5), (0.13, 0.7), (0.5, 1)])
def test_on_squared_errors_betting_beats_the_kl_form(mean, share):
    losses = np.minimum(1, mean * np.random.default_rng(0).standard_normal(600) ** 2)
    before = holdout_kl(losses.sum(), 600, 0.05) - losses.mean()
    assert betting_upper(losses, math.log(0.05), 1, 0) - losses.mean() <= share * before
