"""What the summary of an experiment says."""

from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path

from slicebound.certificates.conditions import rounded_up
from slicebound.claims.flags import FLAGS
from slicebound.figures.results import CELL, Results, flags_of
from slicebound.records import Settings
from slicebound.results.summary import dimensions
from slicebound.results.summary.certificates import certificate_notes, rounding_notes
from slicebound.results.summary.headline import lowest_guarantee, next_step
from slicebound.results.summary.layout import Summary
from slicebound.results.summary.standings import COLUMNS, Standings
from slicebound.tables.information import ROUNDING

ON_THE_GAP = ("individual_mi", "individual_cmi", "f_cmi", "cgf_quadratic", "rate_distortion_direct")
# What the valid bounds for ordinary training rest on.
GROUNDS = {
    "prediction_code": "prediction_code counts the nats that it takes to list a model's "
    "predictions for every point that it could have been trained on. It bounds the information in "
    "those predictions, and not that in the weights, and it grows with their number.",
    "surrogate": "surrogate is the bound of a second model, drawn from a posterior that was "
    "learned on the same points (`rate` in bounds.csv), plus the share of inputs on which the two "
    "disagree (`distortion`). It is about the experiment's own model, and not the second.",
}
NO_BOUND = (
    "{} gives no bound here: that needs sampling: iid and one sigma, and for linear_regression "
    "every index."
)
# The other flags are about an estimator.
OF_BOUNDS = ("vacuous", "refuted", "repeated_rows")
# These put every figure in doubt. The others only keep their own rows off the screen.
ALARMS = {
    "crossed": "a lower bound on the information is clearly above the upper one, so one of them is "
    "wrong; quote neither",
    "diverged": "some runs ended with weights that are not finite. Lower `train.learning_rate`",
    "refuted": "the error on unseen data is above the bound by more than chance explains, so one "
    "of its conditions fails; most often the points are not independent of one another",
    "repeated_rows": FLAGS["repeated_rows"],
}
REMARKS = {
    "clipped": "a negative estimate was set to 0",
    "spurious": "independent data gives much the same estimate, so it measures overfitting",
    "saturated": "the information is more than the estimator can measure, so it may be far larger",
    "below_floor": "the estimate is too small to explain the measured gap",
    "above_ceiling": "the estimate is more than any learner could reveal of this table",
    "vacuous": "in the rows with this flag, the bound says nothing",
}


def summarize(
    name: str,
    variants: Sequence[Settings],
    results: Results,
    warnings: Sequence[str],
    folder: Path,
    about: Sequence[str] = (),
    rows: int | None = None,
) -> Summary:
    """`variants` are the settings of each combination. `about` and `rows` describe the data."""
    standings = Standings.of(results)
    d90 = [*dimensions.described(dimensions.intrinsic_dimensions(results))]
    verdict = " ".join([*lowest_guarantee(standings, variants), *next_step(standings)])
    certified, other_kinds = certificate_notes(results, variants)
    few, idle = len(d90) <= 2, {*results.information["estimator"]} - {*results.bounds["estimator"]}
    return Summary(
        name,
        str(folder),
        title=_title(standings, variants, rows),
        table=standings.table(),
        lead=[*certified, verdict, *d90 * few],
        legend=[*standings.legend()],
        cautions=[
            *rounding_notes(results, variants),
            *_shortfalls(standings),
            *_flags(results, ALARMS),
            *(f"Warning: {warning}" for warning in warnings),
        ],
        details=[
            *about,
            *other_kinds,
            *d90 * (not few),
            *_sources(standings),
            *(text for name, text in GROUNDS.items() if (results.bounds["bound"] == name).any()),
            *_flags(results, REMARKS),
            *(NO_BOUND.format(label) for label in sorted(idle)),
        ],
        gaps=_gaps(results),
    )


def _title(standings: Standings, variants: Sequence[Settings], rows: int | None) -> str:
    sizes, runs = sorted(set(standings.risks["n"])), standings.risks["runs"].max()
    drawn = [bool(one.get("train", {}).get("posterior")) for one in variants]
    points = (
        " or ".join(f"{size:,}" for size in sizes)
        if len(sizes) < 4
        else f"{sizes[0]:,} to {sizes[-1]:,}"
    )
    source = f"{'of' if sizes[-1] <= rows else 'draws from'} {rows:,} rows" if rows else "points"
    how = " with noisy weights" * any(drawn) + " or without" * (any(drawn) > all(drawn))
    times = f"{runs:,} times" if runs > 1 else "once"
    return f"a model trained{how} on {points} {source}, {times}" + " for each setting" * (
        len(standings.risks) > 1
    )


def _sources(standings: Standings) -> Iterator[str]:
    """Where each column of the table is in the CSV files."""
    for guarantee, title in (("analytic", "guaranteed"), ("estimate", "estimated")):
        rows = standings.shown(guarantee)
        names = rows["bound"] + (" by " + rows["estimator"]).where(rows["estimator"] != "", "")
        if len(rows):
            added = ", plus the training risk where it is on the gap" * bool(
                standings.results.bounded and (rows["quantity"] == "gap").any()
            )
            names = " or ".join(sorted(set(names)))
            yield f'"{title.capitalize()}" is {names} in bounds.csv{added}.'
    if any(line.split().count("-") for line in standings.table()):
        yield "A dash stands for a figure that was not computed, or has a flag."
    risk, judged_on = dimensions.fresh_risk(standings.results, standings.risks)
    if standings.results.has_unseen_risk and len(risk):
        lowest, place = (
            standings.figure(risk.min()),
            standings.place(standings.risks.loc[risk.idxmin()]),
        )
        yield f"On {judged_on} (unseen_risk), the lowest risk is {lowest}, at {place}."
    if standings.results.bounded:
        constant = standings.figure(standings.risks["constant_risk"].min())
        yield f"The best prediction that ignores its input has the {standings.measure} {constant}."


def _gaps(results: Results) -> list[str]:
    """The gap of test to training risk, beside each of the main bounds on it."""
    cell, bounds = ["variant", *CELL], results.bounds
    shown = bounds["bound"].isin([*ON_THE_GAP, "prediction_code"])
    bounds = bounds[shown & (bounds["predictor"] == "trained")]
    table = results.risks_of("trained", results.loss)[[*results.keys, *cell, "gap"]]
    # "analytic" sorts before "estimate", so the valid bounds come first.
    for (guarantee, *names), rows in bounds.groupby(["guarantee", "bound", "estimator"]):
        title = f"{' by '.join(filter(None, names))} ({COLUMNS[guarantee]})"
        cells = [
            (rounded_up(value) if guarantee == "analytic" and value < inf else f"{value:.4g}")
            + (f" [{flag}]" if flag else "")
            for value, flag in zip(rows["value"], rows["flag"], strict=True)
        ]
        table = table.merge(rows[cell].assign(**{title: cells}), how="left", on=cell)
    table = table.drop(columns="variant").dropna(axis=1, how="all").round({"gap": 4})
    return table.to_string(index=False, na_rep="-").split("\n") if len(bounds) else []


def _shortfalls(standings: Standings) -> Iterator[str]:
    rows = standings.shown("estimate")
    key = "test_risk" if standings.results.bounded else "gap"
    measured = rows[f"{key}_ci_low"].fillna(rows[key])
    if short := (rows["value"] < measured - ROUNDING).sum():
        yield (
            f"Warning: in {short} of {len(rows)} rows the estimate is below the measured "
            f"{standings.subject}, so do not quote it. It may help to train more models, by "
            "raising `runs_per_projection`."
        )


def _flags(results: Results, meanings: dict[str, str]) -> Iterator[str]:
    bounds, information = results.bounds, results.information
    for flag, meaning in meanings.items():
        flagged = bounds[flags_of(bounds, flag)]
        sources = flagged["bound"] if flag in OF_BOUNDS else flagged["estimator"]
        unused = information[~information["estimator"].isin(bounds["estimator"])]
        names = {*sources, *unused[flags_of(unused, flag)]["estimator"]} - {""}
        if names or flags_of(results.risks, flag).any():
            yield f"[{flag}] {', '.join(sorted(names))}{': ' * bool(names)}{meaning}."
