"""Bounds for losses in [0, 1] that rest on an estimator's information, on and near the subspace."""

from collections.abc import Iterator

import numpy as np

from slicebound.bounds.population import population_ceiling
from slicebound.bounds.rate_distortion import lipschitz_distortion
from slicebound.records import Array
from slicebound.tables.bound import Bound, estimated_gaps, estimated_risk, resting_on, risk_bound
from slicebound.tables.cell import Cell, Predictor
from slicebound.tables.family import Family
from slicebound.tables.information import for_bounds
from slicebound.tables.intervals import Interval, over_projections, standard_errors


def information_bounds(cell: Cell) -> Iterator[Bound]:
    study = cell.study
    name = "individual_mi" if study.sampling.redraws_points else "individual_cmi"
    for label in cell.estimates:
        estimate = for_bounds(cell, label)
        rates, errors = estimated_gaps(cell, estimate)
        risk = estimated_risk(cell, estimate, cell.measured(cell.sliced, "train_risk"))
        found = [
            Bound(name, cell.sliced, over_projections(rates, errors).clip(0)),
            risk_bound(f"{name}_kl", cell.sliced, risk, "estimate"),
            *_rate_distortion(cell, rates, errors),
        ]
        yield from (resting_on(estimate, bound) for bound in found)
    if study.population:
        value = population_ceiling(study.population, cell.n, study.sampling.with_replacement)
        yield Bound("population_ceiling", Predictor("trained", study.loss), Interval(*[value] * 3))


FAMILY = Family(information_bounds, lambda study: study.bounded and study.sampling.redraws_points)


def _rate_distortion(cell: Cell, rates: Array, rate_errors: Array) -> Iterator[Bound]:
    if cell.penalty is None or not cell.study.sampling.redraws_points:
        return
    train, test = cell.runs["projected/train_change"], cell.runs["projected/test_change"]
    forms = [("direct", cell.study.loss, train + cell.over_population(train, test))]
    if "projected/lipschitz" in cell.runs:
        moved = cell.runs["projected/lipschitz"], cell.runs["projected/distance"]
        forms.append(("lipschitz", cell.gradual.loss, lipschitz_distortion(*moved)))
    for form, loss, distortion in forms:
        distortion = distortion[: len(rates)]
        errors = np.hypot(standard_errors(distortion), rate_errors)
        interval = over_projections(distortion.mean(axis=1) + rates, errors)
        yield Bound(
            f"rate_distortion_{form}",
            Predictor("trained", loss),
            interval.clip(0),
            rate=rates.mean(),
            distortion=distortion.mean(),
        )
