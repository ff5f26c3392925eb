"""Certificates from held-out rows and from a test set. They need no quantizer."""

from collections.abc import Iterator
from dataclasses import replace

from slicebound.claims.families import Claim, claims_about
from slicebound.claims.outcomes import Outcomes
from slicebound.tables.bound import Bound, Evidence, certified
from slicebound.tables.cell import Cell, Counted, Predictor
from slicebound.tables.family import Family


def holdout_bounds(cell: Cell) -> Iterator[Bound]:
    for predictor in cell.certifiable:
        if cell.held_out:
            # These are a random part of the table, and all of it shows its law better than they do.
            rows = replace(cell.held_out, constant_risk=cell.constant_risk)
            yield _certified(cell, "holdout", predictor, rows)
        if cell.test_set:
            name = "holdout_test" if cell.held_out else "holdout"
            yield _certified(cell, name, predictor, cell.test_set)


def _certified(cell: Cell, name: str, predictor: Predictor, rows: Counted) -> Bound:
    terms, unseen = cell.study.certificate, cell.unseen[rows.part]
    assert terms is not None

    def about(outcomes: Outcomes) -> tuple[Claim, ...]:
        delta, options = terms.delta * terms.shares, terms.holdout_options * terms.shares
        return claims_about(outcomes, delta, options, per_class=terms.target is not None)

    outcomes = unseen.outcomes(cell.of_certified_run(predictor, f"{rows.part}_scored"))
    claims = about(outcomes)
    evidence = Evidence(
        rows,
        outcomes.losses.sum().item(),
        lambda errors, n: about(outcomes.of(unseen.originals))[0].value,
        claims=claims,
        outcomes=outcomes,
    )
    return certified(name, predictor, claims[0].value, evidence)


FAMILY = Family(
    holdout_bounds,
    lambda study: bool(
        study.bounded and study.certificate and "holdout" in study.certificate.kinds
    ),
)
