"""Theorem 2.2 for least squares on a fixed design."""

from collections.abc import Iterator
from typing import cast

from slicebound.bounds.regression import RegressionBounds
from slicebound.data.synthetic import linear_regression
from slicebound.projections.subspace import Subspace
from slicebound.store.layout import FACTORS, under
from slicebound.tables.bound import Bound
from slicebound.tables.cell import Cell
from slicebound.tables.cumulant_bounds import cumulant_bounds
from slicebound.tables.family import Family
from slicebound.tables.information import bracket
from slicebound.tables.study import Study

FORMS = ("quadratic", "exact", "lower")


def regression_bounds(cell: Cell) -> Iterator[Bound]:
    study, sigma, formulas = cell.study, cast(float, cell.study.source.sigma), []
    source = linear_regression.build(study.seed, cell.n, study.size, sigma)
    for number in range(cell.projections):
        factors = {name: array[number] for name, array in under(FACTORS, cell.stored).items()}
        design = Subspace(cell.projection, factors, study.size, cell.d).projection.reduce(
            source.design
        )
        formulas.append(RegressionBounds(design, source.signal, source.sigma))
    for label in cell.estimates:
        estimate = bracket(cell, label, pooled=False)
        # The indices differ here, so some of them cannot stand for the rest.
        if estimate.mi.shape[1] == cell.n:
            yield from cumulant_bounds(cell, estimate, formulas, FORMS)


def _exact_gap(cell: Cell) -> float:
    return 2 * cast(float, cell.study.source.sigma) ** 2 * cell.d / cell.n


def _applies(study: Study) -> bool:
    return study.source.name == "linear_regression" and study.sampling.redraws_points


FAMILY = Family(regression_bounds, _applies, arrays=(FACTORS,), exact_gap=_exact_gap)
