"""The main bound, the measured gap and the risks."""

import math
from dataclasses import replace

from slicebound.figures import words
from slicebound.figures.plots import Curve, Plot, Point, Row, Tables, grouped

# The bounds that the paper compares with their own value at d = D.
SLICED = ("individual_mi", "individual_cmi", "rate_distortion_direct", "cgf_quadratic")
RISKS = ("train_risk", "test_risk", "unseen_risk")


def bound(tables: Tables) -> list[Plot]:
    """Without an estimator there is no such bound, and the gap stands alone."""
    plots = []
    for loss, risks in tables.judged.items():
        bounds = [tables.bound(row) for row in _main(tables, "gap", loss)]
        points = [*bounds, *(tables.measured(row, "gap") for row in risks)]
        scale = "auto" if bounds else "linear"
        plots.append(Plot(words.quantity("gap", loss), points, "", scale, splits_estimators=True))
    return plots


def risk_bound(tables: Tables) -> list[Plot]:
    return [
        Plot(
            words.quantity("risk", loss),
            [*map(tables.bound, rows), *tables.beside(rows)],
            splits_estimators=True,
        )
        for loss in tables.judged
        if (rows := _main(tables, "risk", loss))
    ]


def risk(tables: Tables) -> list[Plot]:
    return [
        Plot(
            words.quantity("risk", loss),
            [tables.measured(row, column) for column in RISKS for row in risks],
            scale="linear",
        )
        for loss, risks in tables.judged.items()
    ]


def accuracy(tables: Tables) -> list[Plot]:
    return [
        Plot(
            "accuracy (%)",
            [_turned(tables.measured(row, key, "accuracy")) for key in RISKS for row in risks],
            scale="linear",
        )
        for loss, risks in tables.judged.items()
        if words.counts_errors(loss)
    ]


def bound_and_accuracy(tables: Tables) -> list[Plot]:
    return [*bound(tables), *accuracy(tables)]


def risk_and_bound(tables: Tables) -> list[Plot]:
    """The paper's Figure 4."""
    return [*risk(tables), *bound(tables)]


def sliced_and_unsliced(tables: Tables) -> list[Plot]:
    """The paper's Figure 1: the bound at each d, that at d = D as a level, and the gap."""
    plots = []
    for loss, risks in tables.judged.items():
        rows = [row for row in _main(tables, "gap", loss) if row["bound"] in SLICED]
        points = [tables.bound(row, "sliced bound") for row in rows]
        for row in rows:
            if row["d"] == row["size"]:
                level = tables.bound(row, "unsliced bound")
                at = {key: value for key, value in level.at.items() if key != "d"}
                points.append(replace(level, at=at))
        points += (_gap(tables, row) for row in risks)
        plots.append(Plot(words.quantity("gap", loss), points, splits_estimators=True))
    return plots


def _main(tables: Tables, quantity: str, loss: str) -> list[Row]:
    groups = grouped(tables.bounds, "predictor", "quantity", "loss")
    rows = groups.get(("trained", quantity, loss), [])
    return [row for row in rows if row["bound"] in words.MAIN_BOUNDS]


def _gap(tables: Tables, row: Row) -> Point:
    if math.isnan(row.get("exact_gap", math.nan)):
        return tables.measured(row, "gap")
    return tables.point(Curve("exact gap", "reference", "exact"), row, "exact_gap")


def _turned(error: Point) -> Point:
    value, low, high = (100 * (1 - rate) for rate in (error.value, error.high, error.low))
    return replace(error, value=value, low=low, high=high)
