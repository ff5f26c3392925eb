"""Theorem 2.2 for the two problems whose cumulants are known."""

from collections.abc import Iterator, Sequence
from functools import partial

from slicebound.bounds.gaussian_mean import GaussianMeanBounds
from slicebound.bounds.regression import RegressionBounds
from slicebound.data import linear_regression
from slicebound.projections.subspace import Subspace
from slicebound.records import Array
from slicebound.tables.bound import Bound, estimated, resting_on
from slicebound.tables.cell import Cell
from slicebound.tables.information import Bracketed, bracket, for_bounds

Formulas = Sequence[GaussianMeanBounds | RegressionBounds]


def cumulant_bounds(cell: Cell) -> Iterator[Bound]:
    source, projections = cell.study.source, len(cell.runs["diverged"])
    if source["name"] == "gaussian_mean" and not isinstance(source["sigma"], list):
        same = [GaussianMeanBounds(source["dim"], cell.d, cell.n, source["sigma"])] * projections
        for label in cell.estimates:
            forms = ("quadratic", "exact", "lower", "centered")
            yield from _bounds(cell, for_bounds(cell, label), same, forms)
    elif source["name"] == "linear_regression":
        each = [_regression(cell, number) for number in range(projections)]
        for label in cell.estimates:
            estimate = bracket(cell, label, pooled=False)
            # The indices differ here, so some of them cannot stand for the rest.
            if estimate.mi.shape[1] == cell.n:
                yield from _bounds(cell, estimate, each, ("quadratic", "exact", "lower"))


def _bounds(
    cell: Cell, estimate: Bracketed, formulas: Formulas, forms: Sequence[str]
) -> Iterator[Bound]:
    def value(form: str, number: int, mi: Array) -> float:
        return getattr(formulas[number], form)(mi.clip(0))

    for form in forms:
        interval = estimated(estimate, partial(value, form))
        side = "lower" if form == "lower" else "upper"
        interval = interval.clip(-float("inf"), 0) if side == "lower" else interval.clip(0)
        yield resting_on(estimate, Bound(f"cgf_{form}", cell.sliced, interval, side=side))


def _regression(cell: Cell, number: int) -> RegressionBounds:
    study = cell.study
    source = linear_regression.build(study.seed, cell.n, study.size, study.source["sigma"])
    factors = {name: array[number] for name, array in cell.factors.items()}
    projection = Subspace(cell.projection, factors, study.size, cell.d).projection
    return RegressionBounds(projection.reduce(source.design), source.signal, source.sigma)
