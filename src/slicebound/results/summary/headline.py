"""The sentences below a summary's table: the lowest guarantee, and one next step."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR

import numpy as np
import pandas as pd

from slicebound.records import Settings
from slicebound.results.summary.standings import Standings
from slicebound.tables.bound import FEW_ERRORS
from slicebound.tables.information import ROUNDING
from slicebound.tables.intervals import FEWEST_RUNS, widening

UNSURE = (
    'The "guaranteed" figures are themselves measured, on too few models to say how far they are '
    "off, so do not quote them."
)


def lowest_guarantee(standings: Standings, variants: Sequence[Settings]) -> Iterator[str]:
    """The lowest of several noisy values tends to be too low, so its interval pays for them all."""
    valid = standings.bounds[standings.bounds["guarantee"] == "analytic"]
    if valid.empty:
        return
    best, figure = valid.loc[valid["value"].idxmin()], standings.figure
    settings, interval = variants[best["variant"]], ""
    # A bound on the risk holds a measured training risk, even where the runs happen to agree.
    results, every = standings.results, standings.results.bounds
    is_exact = (valid["ci_high"] - valid["ci_low"] <= ROUNDING) & (not results.bounded)
    projections = _projections(standings, best, settings)
    if not is_exact[best.name]:
        few = settings["runs_per_projection"] < FEWEST_RUNS
        if few or np.isnan(best["ci_high"]):
            yield UNSURE
            if settings["data"]["sampling"] != "all":
                key = "runs_per_projection" if few else "num_projections"
                yield f"To train more models, raise `{key}`{f' to {FEWEST_RUNS} or more' * few}."
            return
        # Chance also decided which bounds came out vacuous.
        vacuous = every.query(
            "guarantee == 'analytic' and quantity == 'risk' and flag == 'vacuous'"
        )
        count = int((~is_exact).sum()) + len(vacuous)
        half = widening(count, projections) * (best["ci_high"] - best["value"])
        # What no run showed may still happen in 3 of so many.
        half = max(
            half, results.bounded * FEW_ERRORS / (projections * settings["runs_per_projection"])
        )
        low = figure(max(0, best["value"] - half), ROUND_FLOOR)
        high = min(best["value"] + half, 1 if results.bounded else np.inf)
        if results.bounded and high >= standings.risks["constant_risk"][best["row"]]:
            yield f"{UNSURE} To train in more subspaces, raise `num_projections`."
            return
        among = "settings" if count <= len(standings.risks) and valid["row"].is_unique else "bounds"
        allowing = f", allowing for {count} {among}" * (count > 1)
        interval = f" ({low} to {figure(high, ROUND_CEILING)}{allowing})".replace("%", "")
    alone = " in one subspace" * (projections == 1 < settings["num_projections"])
    yield (
        f"Averaged over training sets{alone}, the {standings.subject} at {standings.place(best)} "
        f"is at most {figure(best['value'], ROUND_CEILING)}{interval}."
    )


def _projections(standings: Standings, bound: pd.Series, settings: Settings) -> int:
    """An estimator may use fewer subspaces than were trained."""
    information = standings.results.information
    own = (information["estimator"] == bound["estimator"]) & (
        information["variant"] == bound["variant"]
    )
    return information["projection"][own].nunique() or settings["num_projections"]


def next_step(standings: Standings) -> Iterator[str]:
    """The best setting is that of the surest kind of bound, or else of the lowest test risk."""
    offers = [standings.shown(kind) for kind in ("certified", "analytic")]
    best = next((rows.iloc[0] for rows in offers if len(rows)), None)
    measured = standings.risks.query("predictor != 'untuned'").dropna(subset="test_risk")
    if best is None and len(measured):
        best = measured.loc[measured["test_risk"].idxmin()]
        yield (
            f"Nothing is guaranteed here. The lowest test {standings.measure} is "
            f"{standings.figure(best['test_risk'])}, at {standings.place(best)}."
        )
    # A small gap is no reason for a d at which the model learns less.
    if best is not None and standings.results.bounded:
        tried = standings.risks["d"][standings.risks["variant"] == best["variant"]]
        if tried.nunique() > 1 and best["size"] > best["d"] == tried.max():
            yield "A larger d may do better."
        elif tried.nunique() > 1 and 1 < best["d"] == tried.min():
            yield "A smaller d may do better."
