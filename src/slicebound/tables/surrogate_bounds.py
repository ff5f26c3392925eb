"""A bound for any classifier f, through a drawn one h that was trained on the same samples.

    risk(f) ≤ risk(h) + P(f(x) ≠ h(x))

The first term has h's own valid bound, and the second is measured without labels.
"""

from collections.abc import Iterator
from dataclasses import replace

from slicebound.records import Arrays
from slicebound.tables.bound import Bound, risk_bound, risk_by_projection
from slicebound.tables.cell import Cell, Predictor
from slicebound.tables.family import Family
from slicebound.tables.information import Information
from slicebound.tables.intervals import over_projections, standard_errors, widening


def surrogate_bounds(cell: Cell) -> Iterator[Bound]:
    """The lowest of several noisy values tends to be too low, so its interval pays for them all."""
    best = min((_through(cell, one) for one in cell.surrogates), key=lambda one: one.interval.value)
    value, factor = best.interval.value, widening(len(cell.surrogates), cell.projections)
    interval = best.interval.map(lambda end: value + factor * (end - value))
    yield replace(best, interval=interval.clip(0, 1))


FAMILY = Family(surrogate_bounds, lambda study: study.has_surrogate)


def _through(cell: Cell, surrogate: Arrays) -> Bound:
    """`rate` is the surrogate's own bound, and `distortion` is the disagreement."""
    trained = Predictor("trained", cell.study.loss)
    information = Information(surrogate["mi"], surrogate["stderr"])
    own, errors = risk_by_projection(cell, information, surrogate["train_risk"], on_test_rows=False)
    differs = cell.over_population(surrogate["differs/train_risk"], surrogate["differs/test_risk"])
    # It is the risk of f that a split transfers to the rows left out, so by f's training risk.
    train, factor = cell.measured(trained, "train_risk"), cell.gap_factor
    values = cell.test_risk_bound(train.mean(axis=1), own + differs.mean(axis=1))
    # The terms come from the same runs, so their errors may add up.
    errors = factor * errors + standard_errors(factor * differs - (factor - 1) * train)
    bound = risk_bound("surrogate", trained, over_projections(values, errors), "analytic")
    return replace(bound, rate=own.mean(), distortion=differs.mean())
