"""The rows of risks.csv and projections.csv."""

from collections.abc import Iterator

import numpy as np

from slicebound.records import Arrays
from slicebound.tables.cell import Cell, Predictor, Row
from slicebound.tables.family import families
from slicebound.tables.intervals import Interval, over_projections, over_runs, standard_errors


def risk_rows(cell: Cell) -> Iterator[Row]:
    diverged = cell.runs["diverged"]
    formulas = [family.exact_gap for family in families(cell.study) if family.exact_gap]
    for predictor in cell.predictors:
        row = _key(cell, predictor) | {"runs": diverged.size, "diverged": int(diverged.sum())}
        largest = predictor.largest_loss
        for name, values in _quantities(cell, predictor).items():
            interval = over_runs(values).clip(-largest if name == "gap" else 0, largest)
            if not cell.has_intervals(cell.projections):
                interval = Interval(interval.value)
            row |= _columns(name, interval)
        row |= _columns("unseen_risk", _unseen(cell, predictor))
        row["constant_risk"] = cell.constant_risk
        row["exact_gap"] = formulas[0](cell) if formulas else np.nan
        yield row | {"flag": "diverged" if diverged.any() else ""}


def projection_rows(cell: Cell) -> Iterator[Row]:
    for predictor in cell.predictors:
        quantities = _quantities(cell, predictor)
        for projection in range(cell.projections):
            means = {name: values[projection].mean() for name, values in quantities.items()}
            yield _key(cell, predictor) | {"projection": projection} | means


def _unseen(cell: Cell, predictor: Predictor) -> Interval:
    """A run that drew every row has no such risk, and is left out of its projection's mean."""
    values = cell.measured(predictor, "unseen_risk") if cell.has(predictor, "unseen_risk") else ()
    kept = [own[~np.isnan(own)][None] for own in values if not np.isnan(own).all()]
    if not kept:
        return Interval(np.nan)
    means, errors = [own.mean() for own in kept], [standard_errors(own)[0] for own in kept]
    freedom = sum(own.size - 1 for own in kept)
    interval = over_projections(np.array(means), np.array(errors), freedom)
    return interval.clip(0, predictor.largest_loss)


def _columns(name: str, interval: Interval) -> Row:
    return {name: interval.value, f"{name}_ci_low": interval.low, f"{name}_ci_high": interval.high}


def _key(cell: Cell, predictor: Predictor) -> Row:
    return cell.key(predictor.levels) | {"predictor": predictor.name, "loss": predictor.loss}


def _quantities(cell: Cell, predictor: Predictor) -> Arrays:
    train, test = (cell.measured(predictor, name) for name in ("train_risk", "test_risk"))
    return {"train_risk": train, "test_risk": test, "gap": test - train}
