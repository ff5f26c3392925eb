"""All claims of a certificate hold together, on laws whose truth is known."""

import math

import numpy as np
import pytest
from scipy.stats import beta, binom

from slicebound.claims import outcomes as tallies
from slicebound.claims.families import claims_about
from slicebound.claims.flags import flags_of
from slicebound.claims.outcomes import Outcomes, Subsets, confusion, wrong
from slicebound.claims.transfer import disagreement, transferred

CLASSES, SITES = ("common", "other", "rare"), ("north", "south", "island")


def population(size=20_000):
    """Each row is equally likely. The rare class is often absent from a sample of 150."""
    rng = np.random.default_rng(0)
    y, site = (rng.choice(3, size, p=p) for p in ([0.7, 0.29, 0.01], [0.6, 0.38, 0.02]))

    def guesses(chance):
        return np.where(rng.random(size) < chance, rng.choice(3, size, p=[0.6, 0.3, 0.1]), y)

    return y, guesses(0.2 + 0.2 * y + 0.1 * site), guesses(0.5), site


def classified(y, guess, other, site):
    sites = Subsets("site", SITES, site).of(np.arange(len(y)))
    return Outcomes(wrong(y, guess), Subsets("y", CLASSES, y), guess, (sites,), wrong(y, other))


def is_false(claim, truth):
    true = truth[claim.quantity, claim.member]
    return true > claim.value if claim.side == "at_most" else true < claim.value


@pytest.mark.parametrize("count", [100, pytest.param(2000, marks=pytest.mark.slow)])
def test_joint_coverage_with_a_rare_class(count):
    y, guess, other, site = columns = population()
    truth = {("error", None): (y != guess).mean()}
    truth["improvement", None] = (y != other).mean() - (y != guess).mean()
    for at in range(3):
        truth["recall", CLASSES[at]] = (guess[y == at] == at).mean()
        truth["precision", CLASSES[at]] = (y[guess == at] == at).mean()
        truth["error", SITES[at]] = (y != guess)[site == at].mean()
    failures, undivided, absent = 0, 0, 0
    for rows in np.random.default_rng(1).integers(len(y), size=(count, 150)):
        claims = claims_about(classified(*(one[rows] for one in columns)), 0.2, per_class=True)
        failures += any(is_false(claim, truth) for claim in claims)
        absent += any(claim.n == 0 for claim in claims)
        undivided += any(
            beta.ppf(0.2, k := round(one.measured * one.n), one.n - k + 1)
            > truth[one.quantity, one.member]
            for one in claims
            if one.n and one.quantity in ("recall", "precision")
        )
    print(f"{failures} failures in {count}, and {undivided} if each claim took all of delta")
    assert failures <= binom.isf(1e-3, count, 0.2) < undivided
    assert absent > count / 10


@pytest.mark.slow
def test_joint_coverage_in_a_regression():
    rng, site = np.random.default_rng(0), population()[3]
    losses, other = np.minimum(1, (0.05 + 0.1 * site) * rng.standard_normal((2, len(site))) ** 2)
    truth = {("loss", name): losses[site == at].mean() for at, name in enumerate(SITES)}
    truth |= {("loss", None): losses.mean(), ("improvement", None): (other - losses).mean()}
    failures = 0
    for rows in rng.integers(len(site), size=(1000, 100)):
        by = (Subsets("site", SITES, site).of(rows),)
        claims = claims_about(Outcomes(losses[rows], by=by, versus=other[rows]), 0.2)
        failures += any(is_false(claim, truth) for claim in claims)
    print(f"{failures} failures in 1000")
    assert failures <= binom.isf(1e-3, 1000, 0.2)


def test_delta_is_divided_among_families_and_then_among_members():
    y, guess, other, site = (one[:3000] for one in population())
    claims = claims_about(classified(y, guess, other, site), 0.1, options=7, per_class=True)
    assert [claim.delta for claim in claims] == pytest.approx([0.02, *[0.02 / 3] * 9, 0.02])
    found = {(claim.quantity, claim.column, claim.member): claim for claim in claims}
    for quantity, among in (("recall", y == 2), ("precision", guess == 2)):
        k, m, claim = (y == guess)[among].sum(), among.sum(), found[quantity, "y", "rare"]
        assert (claim.side, claim.n, claim.measured) == ("at_least", m, k / m)
        assert claim.value == pytest.approx(beta.ppf(0.02 / 3 / 7, k, m - k + 1))
    k, m = (y != guess)[site == 1].sum(), (site == 1).sum()
    assert found["error", "site", "south"].value == pytest.approx(beta.isf(0.02 / 21, k + 1, m - k))
    assert 0 < claims[-1].value < claims[-1].measured


def test_the_limit_follows_what_a_quantity_can_be():
    (claim,) = claims_about(Outcomes(np.arange(100) % 2.0), 0.05)
    assert claim.quantity == "loss"
    assert claim.value > beta.isf(0.05, 51, 50)


def test_a_confusion_matrix_keeps_its_diagonal_and_commonest_mistakes(monkeypatch):
    monkeypatch.setattr(tallies, "MOST_MISTAKES", 2)
    y, guess = np.array([0, 1, 1, 1, 1, 1, -1, 0]), np.array([0, 0, 0, -1, -1, 1, -1, 1])
    assert wrong(y, guess).sum() == 6
    found = confusion(Outcomes(wrong(y, guess), Subsets("y", ("a", "b"), y), guess))
    assert found.cells == ((0, 0, 1), (1, -1, 2), (1, 0, 2), (1, 1, 1))
    assert (found.labeled, found.predicted, found.omitted) == ((2, 5), (3, 2), 2)


def test_flags():
    assert flags_of(0.1, 0.3, [(0.12, 100)]) == flags_of(2, math.inf) == []
    assert flags_of(0.3, 0.3, [(0.5, 1000)]) == ["vacuous", "refuted"]


def test_a_transfer_holds_where_the_triangle_inequality_is_tight():
    """f differs from h only where h is right, so their errors and disagreements add up."""
    rng, failures = np.random.default_rng(0), 0
    for errors, differing in zip(*rng.binomial(200, [0.1, 0.05], (1000, 2)).T, strict=True):
        first = beta.isf(0.2, errors + 1, 200 - errors)
        claim = transferred(first, 0.2, disagreement(differing, 200, 0.1))
        assert claim.value == pytest.approx(first + beta.isf(0.1, differing + 1, 200 - differing))
        failures += claim.value < 0.15
    assert claim.delta == pytest.approx(0.3)
    assert 0 < failures <= binom.isf(1e-3, 1000, 0.3)


def test_an_improvement_pays_for_a_pair_of_the_models_that_were_tried():
    outcomes = Outcomes(np.zeros(200), versus=np.arange(200) % 3 == 0)
    tried, alone = claims_about(outcomes, 0.05, options=30), claims_about(outcomes, 0.05 / 30**2)
    assert tried[1].value == pytest.approx(alone[1].value)
