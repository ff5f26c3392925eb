"""Many bounds beside what they bound. Risks are always those of the bounds' predictor and loss."""

import math
from collections.abc import Iterable

from slicebound.figures import words
from slicebound.figures.plots import Curve, Plot, Row, Tables, grouped

FORMS = {"rate_distortion_direct": "direct form", "rate_distortion_lipschitz": "Lipschitz form"}


def all_bounds(tables: Tables) -> list[Plot]:
    """Which bound is tightest? Quantized networks have a figure of their own."""
    upper = (row for row in tables.bounds if row["quantity"] == "gap" and row["side"] != "lower")
    return _compare(tables, tables.telling([row for row in upper if math.isnan(row["levels"])]))


def choose_d(tables: Tables) -> list[Plot]:
    """Which d should I take?"""
    return _compare(tables, (row for row in tables.bounds if row["quantity"] == "risk"))


def quantization(tables: Tables) -> list[Plot]:
    return _compare(tables, (row for row in tables.bounds if not math.isnan(row["levels"])))


def rate_distortion(tables: Tables) -> list[Plot]:
    forms = [row for row in tables.bounds if row["bound"] in FORMS]
    plots = []
    for (form, loss), rows in grouped(forms, "bound", "loss").items():
        distortion = Curve("distortion", "measured", "distortion")
        points = [
            *(tables.bound(row, "rate + distortion") for row in rows),
            *(tables.point(Curve("rate", row["guarantee"]), row, "rate") for row in rows),
            *(tables.point(distortion, row, "distortion") for row in rows),
            *tables.beside(rows),
        ]
        plots.append(Plot(words.quantity("gap", loss), points, FORMS[form], splits_estimators=True))
    return plots


def _compare(tables: Tables, bounds: Iterable[Row]) -> list[Plot]:
    groups = grouped(list(bounds), "quantity", "loss", "predictor")
    is_plain = all(predictor == "trained" for _, _, predictor in groups)
    return [
        Plot(
            words.quantity(quantity, loss),
            [*map(tables.bound, rows), *tables.beside(rows)],
            "" if is_plain else f"{predictor} model",
        )
        for (quantity, loss, predictor), rows in groups.items()
    ]
