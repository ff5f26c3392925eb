"""Certificates from held-out rows and from a test set. They need no quantizer."""

from collections.abc import Iterator
from dataclasses import replace

from slicebound.tables.bound import Bound, certified, row_by_row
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
    unseen = cell.unseen[rows.part]
    outcomes = unseen.outcomes(cell.of_certified_run(predictor, f"{rows.part}_scored"))
    evidence = row_by_row(cell, rows, outcomes, unseen.originals)
    return certified(name, predictor, evidence.claims[0].value, evidence)


FAMILY = Family(
    holdout_bounds,
    lambda study: bool(
        study.bounded and study.certificate and "holdout" in study.certificate.kinds
    ),
)
