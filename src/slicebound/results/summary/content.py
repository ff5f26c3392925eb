"""What the summary of an experiment says."""

from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path

import pandas as pd

from slicebound.certificates.conditions import FLAGS
from slicebound.figures.results import CELL, Results, flags_of
from slicebound.records import Settings
from slicebound.results.summary import dimensions
from slicebound.results.summary.certificates import certificate_notes, place, rounded_up
from slicebound.results.summary.headline import best_valid
from slicebound.results.summary.layout import Summary
from slicebound.tables.information import ROUNDING

HEADLINES = ("individual_mi", "individual_cmi", "f_cmi", "cgf_quadratic", "rate_distortion_direct")
HELD_OUT = "evaluated_cmi_kl"
PREDICTOR = ("variant", *CELL, "levels", "predictor", "loss")
# The other flags are about an estimator, or about the runs.
OF_BOUNDS = ("vacuous", "refuted", "repeated_rows")
MEANINGS = {
    "clipped": "a negative estimate was set to 0",
    "spurious": "independent data gives much the same estimate, so it measures overfitting",
    "saturated": "the information is more than the estimator can measure, so it may be far larger",
    "below_floor": "the estimate is too small to explain the measured gap",
    "above_ceiling": "the estimate is more than any learner could reveal of this table",
    "crossed": "a lower bound on the information is clearly above the upper one, so one of them is "
    "wrong; quote neither",
    "vacuous": "in the rows with this flag, the bound says nothing",
    "diverged": "some runs ended with non-finite weights; unless quantized, they are always wrong",
    "refuted": "the error on held-out data is above the bound by more than chance explains, so one "
    "of its conditions fails; most often the points are not independent draws from one law",
    "repeated_rows": FLAGS["repeated_rows"],
}


def summarize(
    name: str,
    variants: Sequence[Settings],
    results: Results,
    warnings: Sequence[str],
    folder: Path,
    about: Sequence[str] = (),
) -> Summary:
    """`variants` are the settings of each combination, and `about` describes the data and loss."""
    choices = list(_choices(results))
    intrinsic = dimensions.intrinsic_dimensions(results)
    best = [row for _, rows in choices for row in rows[:1]]
    return Summary(
        name,
        str(folder),
        lead=[*certificate_notes(results, variants), *best_valid(results, variants)],
        table=_table(results).to_string(index=False, na_rep="-").split("\n"),
        legend=list(_legend(results)),
        details=[*about, *_explanations(results)],
        d90=list(dimensions.described(intrinsic)),
        answers=[sentence for sentence, _ in choices],
        cautions=[
            *_shortfalls(results),
            *_flags(results),
            *dimensions.at_the_edge(results, best),
            *(f"Warning: {warning}" for warning in warnings),
        ],
    )


def _headlines(results: Results) -> pd.DataFrame:
    bounds = results.bounds
    rows = bounds[bounds["bound"].isin(HEADLINES) & (bounds["predictor"] == "trained")]
    return rows.assign(estimator=rows["estimator"].where(rows["estimator"] != "", "counts"))


def _table(results: Results) -> pd.DataFrame:
    risks = results.risks_of("trained", results.loss)
    cell = ["variant", *CELL]
    table = risks[[*results.keys, *cell, "train_risk", "test_risk", "gap"]]
    if results.has_unseen_risk:
        table = table.assign(unseen_risk=risks["unseen_risk"])
    if risks["diverged"].any():
        table = table.assign(diverged=risks["diverged"])
    # "analytic" sorts before "estimate", so the valid bounds come first.
    for (guarantee, label), rows in _headlines(results).groupby(["guarantee", "estimator"]):
        cells = [
            (rounded_up(value) if guarantee == "analytic" and value < inf else f"{value:.4g}")
            + (f" [{flag}]" if flag else "")
            for value, flag in zip(rows["value"], rows["flag"], strict=True)
        ]
        column = rows[cell].assign(**{f"bound({label})": cells})
        table = table.merge(column, how="left", on=cell)
    measured = dict.fromkeys(("train_risk", "test_risk", "gap", "unseen_risk"), 4)
    return table.drop(columns="variant").dropna(axis=1, how="all").round(measured)


def _legend(results: Results) -> Iterator[str]:
    for (guarantee, bound), rows in _headlines(results).groupby(["guarantee", "bound"]):
        labels = ", ".join(rows["estimator"].unique())
        status = "analytic" if guarantee == "analytic" else "an estimate, not a guarantee"
        yield f"bound({labels}) is {bound} on the gap: {status}."


def _explanations(results: Results) -> Iterator[str]:
    headlines = _headlines(results)
    if results.has_unseen_risk:
        yield (
            "test_risk, which the bounds are about, is over the whole table, a run's training rows "
            "included. unseen_risk is over the rows that the run did not draw."
        )
    for label in sorted(set(results.information["estimator"]) - set(headlines["estimator"])):
        yield (
            f"{label} gives no bound here: that needs sampling: iid and one sigma, and for "
            "linear_regression every index."
        )


def _shortfalls(results: Results) -> Iterator[str]:
    bounds = _headlines(results).merge(results.risks[[*PREDICTOR, "gap"]], on=list(PREDICTOR))
    short = bounds[(bounds["guarantee"] == "estimate") & _below(bounds["value"], bounds["gap"])]
    if len(short):
        yield (
            f"bound({', '.join(short['estimator'].unique())}) falls below the measured gap in "
            "some rows: do not quote those. More runs_per_projection may help."
        )


def _choices(results: Results) -> Iterator[tuple[str, list[pd.Series]]]:
    """For each n, a sentence and the rows that it names, a valid one before an estimate."""
    if not results.bounded:
        return
    bounds = results.bounds[results.bounds["quantity"] == "risk"].merge(
        results.risks[[*PREDICTOR, "test_risk"]], how="left", on=list(PREDICTOR)
    )
    # A bound must not win by being wrong, or by having seen held-out losses.
    bounds["doubtful"] = _below(bounds["value"], bounds["test_risk"]) & (
        bounds["guarantee"] == "estimate"
    )
    bounds["held_out"] = bounds["bound"] == HELD_OUT
    for n, risks in results.risks_of("trained", results.loss).groupby("n"):
        parts, named = [], []
        offered = bounds[bounds["n"] == n]
        candidates = offered[offered["flag"] == ""].sort_values(["held_out", "doubtful", "value"])
        valid = candidates[candidates["guarantee"] != "estimate"]
        if len(valid):
            parts.append(f"lowest risk bound {_described(valid.iloc[0])}")
            named.append(valid.iloc[0])
        if len(candidates) and (best := candidates.iloc[0])["guarantee"] == "estimate":
            named.append(best)
            passed_over = (offered["value"] < best["value"]).any()
            parts.append(
                f"lowest {'estimate' if len(valid) else 'risk bound'} {_described(best)}"
                + ", apart from doubtful or held-out ones" * int(passed_over)
            )
        if len(offered) and candidates.empty:
            parts.append("every risk bound is flagged")
        parts += _performance(results, risks)
        if parts:
            yield f"n = {n}: {'; '.join(parts)}.", named


def _performance(results: Results, risks: pd.DataFrame) -> Iterator[str]:
    """The best of one n's `risks`, judged on rows that training did not see if there are any."""
    risk, rows = dimensions.fresh_risk(results, risks)
    if risk.empty:
        return
    best = risks.loc[risk.idxmin()]
    if results.counts_errors:
        own = risks.loc[risk.index][risks["variant"][risk.index] == best["variant"]]
        enough = own[1 - risk[own.index] >= dimensions.SHARE * (1 - risk.min())]
        where = f", at {place(best)}" * bool(results.keys)
        # With the full model in the grid, d90 is the better answer.
        smallest = (
            f", and d = {enough['d'].min()} is the smallest to reach {dimensions.SHARE:.0%} of that"
        ) * (own["d"].nunique() > 1 and not (own["d"] == own["size"]).any())
        yield f"best accuracy {1 - risk.min():.1%} on {rows}{where}{smallest}"
    else:
        yield (
            f"lowest risk {risk.min():.4f} on {rows}, at {place(best)}, where the best constant "
            f"prediction has {best['constant_risk']:.4f}"
        )


def _described(bound: pd.Series) -> str:
    about = [bound["bound"], bound["estimator"], bound["guarantee"]]
    about += [f"{bound['predictor']} model"] * (bound["predictor"] != "trained")
    about += ["uses held-out losses"] * int(bound["held_out"])
    about += ["below the measured test risk"] * int(_below(bound["value"], bound["test_risk"]))
    value = (
        f"{bound['value']:.4f}" if bound["guarantee"] == "estimate" else rounded_up(bound["value"])
    )
    if bound["guarantee"] == "certified":
        about.append("on the conditions above")
    return f"{value} at {place(bound)} ({', '.join(filter(None, about))})"


def _flags(results: Results) -> Iterator[str]:
    bounds, information = results.bounds, results.information
    for flag, meaning in MEANINGS.items():
        flagged = bounds[flags_of(bounds, flag)]
        sources = flagged["bound"] if flag in OF_BOUNDS else flagged["estimator"]
        unused = information[~information["estimator"].isin(bounds["estimator"])]
        names = {*sources, *unused[flags_of(unused, flag)]["estimator"]} - {""}
        if names or flags_of(results.risks, flag).any():
            yield f"[{flag}] {', '.join(sorted(names))}{': ' * bool(names)}{meaning}."


def _below(bound: pd.Series | float, measured: pd.Series | float) -> pd.Series | bool:
    return bound < measured - ROUNDING
