"""The rows of Theorem 2.2, for a problem whose cumulants are known."""

from collections.abc import Iterator, Sequence
from functools import partial

from slicebound.bounds.gaussian_mean import GaussianMeanBounds
from slicebound.bounds.regression import RegressionBounds
from slicebound.records import Array
from slicebound.tables.bound import Bound, by_projection, resting_on
from slicebound.tables.cell import Cell
from slicebound.tables.information import Bracketed
from slicebound.tables.intervals import over_projections

Formulas = Sequence[GaussianMeanBounds | RegressionBounds]


def cumulant_bounds(
    cell: Cell, estimate: Bracketed, formulas: Formulas, forms: Sequence[str]
) -> Iterator[Bound]:
    """`formulas` has one entry for each projection, and `forms` names their methods."""

    def value(form: str, number: int, mi: Array) -> float:
        return getattr(formulas[number], form)(mi.clip(0))

    for form in forms:
        interval = over_projections(*by_projection(estimate, partial(value, form)))
        side = "lower" if form == "lower" else "upper"
        interval = interval.clip(-float("inf"), 0) if side == "lower" else interval.clip(0)
        yield resting_on(estimate, Bound(f"cgf_{form}", cell.sliced, interval, side=side))
