"""Theorem 2.2 for the mean of a Gaussian whose coordinates share one σ."""

from collections.abc import Iterator
from typing import cast

from slicebound.bounds.gaussian_mean import GaussianMeanBounds
from slicebound.tables.bound import Bound
from slicebound.tables.cell import Cell
from slicebound.tables.cumulant_bounds import cumulant_bounds
from slicebound.tables.family import Family
from slicebound.tables.information import for_bounds
from slicebound.tables.study import Study

FORMS = ("quadratic", "exact", "lower", "centered")


def gaussian_mean_bounds(cell: Cell) -> Iterator[Bound]:
    formulas = [_formula(cell)] * cell.projections
    for label in cell.estimates:
        yield from cumulant_bounds(cell, for_bounds(cell, label), formulas, FORMS)


def _formula(cell: Cell) -> GaussianMeanBounds:
    sigma = cast(float, cell.study.source.sigma)
    return GaussianMeanBounds(cell.study.size, cell.d, cell.n, sigma, cell.study.noise)


def _applies(study: Study) -> bool:
    shared = isinstance(study.source.sigma, float | int)
    return study.source.name == "gaussian_mean" and study.sampling.redraws_points and shared


FAMILY = Family(gaussian_mean_bounds, _applies, exact_gap=lambda cell: _formula(cell).gap())
