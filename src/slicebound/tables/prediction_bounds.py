"""Bounds for any classifier, from the code length K of its predictions.

K bounds the information in the predictions, and not that in the weights. So it has no row in
information.csv, and is never held against an estimator.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from slicebound.sampling import listing
from slicebound.sampling.listing import NATS, TRAIN_RISK
from slicebound.tables.bound import FEW_ERRORS, Bound, estimated_gaps, estimated_risk, risk_bound
from slicebound.tables.cell import Cell, Predictor
from slicebound.tables.family import Family
from slicebound.tables.information import Information
from slicebound.tables.intervals import over_projections, standard_errors
from slicebound.tables.study import Study, loss_named

# Fewer runs code one another so nearly alike that their scatter hides K's error.
FEWEST_RUNS = 5


def prediction_bounds(cell: Cell) -> Iterator[Bound]:
    if NATS not in cell.stored or cell.stored[NATS].shape[1] < FEWEST_RUNS:
        return
    per_point, trained = cell.stored[NATS] / cell.n, Predictor("trained", cell.study.loss)
    code = Information(per_point.mean(axis=1)[:, None], standard_errors(per_point)[:, None])
    gap = over_projections(*estimated_gaps(cell, code)).clip(0)
    # Runs that all predict alike show no scatter, yet 3 in so many might have any gap.
    gap = replace(gap, high=float(np.maximum(gap.high, FEW_ERRORS / per_point.size)))
    yield Bound("prediction_code", trained, gap, rate=gap.value)
    risk = estimated_risk(cell, code, cell.stored[TRAIN_RISK])
    yield risk_bound("prediction_code_kl", trained, risk, "analytic")


def _applies(study: Study) -> bool:
    has_list = study.population or study.source.sampling == "supersample"
    return loss_named(study.loss).counts_errors and bool(has_list)


def _left_out(study: Study, n: int, runs: int) -> str:
    if runs < FEWEST_RUNS:
        return (
            "prediction_code is left out: it describes each run's predictions by those of the "
            f"other runs, so it needs a `runs_per_projection` of {FEWEST_RUNS} or more."
        )
    if study.population and not listing.fits(study.population, n):
        return (
            f"prediction_code is left out at n = {n}: it pays for a prediction on each of the "
            f"table's {study.population:,} rows, and with over {listing.ALWAYS_LISTED:,} rows and "
            f"{listing.LISTED_PER_POINT} for each training point it is nearly always vacuous. For "
            "a valid bound that does not grow with the table, add `surrogate: {}`."
        )
    return ""


FAMILY = Family(prediction_bounds, _applies, (NATS, TRAIN_RISK), left_out=_left_out)
