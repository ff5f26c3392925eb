"""Certificates from held-out rows and from a test set. They need no quantizer."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from slicebound.bounds.holdout import clopper_pearson, holdout_kl
from slicebound.tables.bound import Bound, Evidence, certified, summed
from slicebound.tables.cell import Cell, Counted, Predictor
from slicebound.tables.family import Family
from slicebound.tables.study import loss_named


def holdout_bounds(cell: Cell) -> Iterator[Bound]:
    """One for each network that `occam` could speak of, so that one count of tries serves both."""
    terms, loss = cell.study.certificate, cell.study.loss
    assert terms is not None
    tail = clopper_pearson if loss_named(loss).counts_errors else holdout_kl
    formula = partial(tail, delta=terms.delta, options=terms.holdout_options)
    quantized = [Predictor("quantized", loss, levels) for levels in cell.study.levels]
    for predictor in quantized or [Predictor("trained", loss)]:
        for name, quantity, rows in _unseen(cell):
            errors = summed(predictor, cell.measured(predictor, quantity), rows.size)
            value = formula(errors, int(rows.size))
            yield certified(name, predictor, value, Evidence(rows, errors, formula))


def _unseen(cell: Cell) -> Iterator[tuple[str, str, Counted]]:
    """The bound's name, that of the stored risk, and the rows."""
    if cell.held_out:
        # These are a random part of the table, and all of it shows its law better than they do.
        yield "holdout", "held_out_risk", replace(cell.held_out, constant_risk=cell.constant_risk)
    if cell.test_set:
        yield "holdout_test" if cell.held_out else "holdout", "test_risk", cell.test_set


FAMILY = Family(
    holdout_bounds, lambda study: bool(study.certificate and "holdout" in study.certificate.kinds)
)
