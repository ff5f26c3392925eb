"""What the summary says of certificates. None is ever printed without its conditions."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from functools import partial

import pandas as pd

from slicebound.certificates.conditions import (
    as_figure,
    conditions,
    copies_note,
    counted_rows,
    rounded_up,
    scope,
    tries,
)
from slicebound.figures.results import Results, flags_of
from slicebound.records import Settings
from slicebound.results.summary import rounding
from slicebound.tables.copies import Recount


def best_certificate(bounds: pd.DataFrame) -> pd.Series | None:
    """The lowest certified row without a flag."""
    sound = bounds[(bounds["guarantee"] == "certified") & (bounds["flag"] == "")]
    return None if sound.empty else sound.loc[sound["value"].idxmin()]


def certificate_notes(
    results: Results, variants: Sequence[Settings]
) -> tuple[list[str], list[str]]:
    """The best certificate or why there is none, and then the best of each other kind.

    Each kind answers another question, such as what the training rows alone can prove.
    `variants` are the settings of the sweep.
    """
    certified = results.bounds[results.bounds["guarantee"] == "certified"]
    if certified.empty:
        return [], []
    first, lead, copies = _foremost(certified, results, variants)
    if first["flag"]:
        flags = ", ".join(sorted({*";".join(certified["flag"]).split(";")}))
        lead.insert(0, f"No certificate stands: every one is flagged ({flags}).")
    elif flags_of(certified, "refuted").any():
        lead += ["Another certificate here is refuted, so doubt these conditions for this one too."]
    kinds = " and ".join(certified["bound"][certified["variant"] == first["variant"]].unique())
    shared = f"{kinds} share the chance of being wrong equally, so the lowest may be quoted."
    others = [shared] * (certified["bound"].nunique() > 1)
    for kind, rows in certified[certified["bound"] != first["bound"]].groupby("bound", sort=False):
        _, said, notes = _foremost(rows, results, variants)
        others += [*said, *(f"For {kind}, {note}" for note in notes)]
    return lead + copies, others


def _foremost(
    certified: pd.DataFrame, results: Results, variants: Sequence[Settings]
) -> tuple[pd.Series, list[str], list[str]]:
    """The best row or else the lowest, what it says or why it says nothing, and its copies."""
    best = best_certificate(certified)
    row = certified.loc[certified["value"].idxmin()] if best is None else best
    experiment, said = variants[row["variant"]], []
    if best is not None:
        said.append(_stated(row, results, experiment))
    elif flags_of(certified[certified["bound"] == row["bound"]], "vacuous").all():
        said.append(why_vacuous(row, experiment, rounding.is_ruined(row, results)))
    return row, said, [*about_copies(row, experiment, results.counts_errors)]


def about_copies(row: pd.Series, experiment: Settings, counts_errors: bool) -> Iterator[str]:
    """A few sentences, if this certified row of bounds.csv counts any copies."""
    if row.get("copies", 0) > 0:
        figures = {field.name: row[field.name] for field in fields(Recount)}
        figures |= {name: int(row[name]) for name in ("counted", "copies")}
        yield copies_note(Recount(**figures), row["bound"], experiment, counts_errors)


def _stated(row: pd.Series, results: Results, experiment: Settings) -> str:
    bound, counts_errors = row["bound"], results.counts_errors
    measure, rows = "error" if counts_errors else "loss", counted_rows(bound, experiment)
    figure: Callable[[float], str] = partial(as_figure, counts_errors=counts_errors)
    first = "first " * (experiment["num_projections"] * experiment["runs_per_projection"] > 1)
    measured = f"a training {measure} of {figure(row['own_train_risk'])}"
    if rows != "training":
        mean = figure(row["errors"] / row["counted"])
        measured += f", and {mean} on the {row['counted']:,.0f} {rows} rows"
    if experiment["data"].get("task") == "language":
        measure, figure = "cost, with fallbacks,", "{:.4f} bits a token".format
        measured = f"a mean of {figure(row['errors'] / row['counted'])} on the {rows} rows"
    return (
        f"With probability at least {100 * (1 - experiment['certificate']['delta']):.12g}%, the "
        f"{measure} of the {first}model at {place(row)}, n = {row['n']} is at most "
        f"{figure(float(rounded_up(row['value'])))}. That model has {measured}. This is the "
        f"{bound} certificate. It bounds {scope(bound, experiment, counts_errors)}. "
    ) + " ".join(conditions(bound, experiment))


def why_vacuous(row: pd.Series, experiment: Settings, ruined_by_rounding: bool) -> str:
    rows = f"{row['counted']:,.0f} {counted_rows(row['bound'], experiment)} rows"
    is_language = experiment["data"].get("task") == "language"
    guess = "a uniform guess" if is_language else "the best constant prediction"
    return (
        f"{row['bound']} is vacuous: {guess} has a risk of "
        f"{row['vacuous_from']:.4f}, and the bound is no lower. At {place(row)}, the model has "
        f"{row['errors'] / row['counted']:.4f} on the {rows}. "
        + largest_term(row, experiment, ruined_by_rounding)
    )


def largest_term(row: pd.Series, experiment: Settings, ruined_by_rounding: bool = False) -> str:
    """A sentence on what most keeps a vacuous bound high."""
    bound, mean = row["bound"], row["errors"] / row["counted"]
    choice = math.log(tries(bound, experiment))
    if ruined_by_rounding:
        cause = "Rounding did great harm at this setting, so mend that first"
    elif mean >= row["vacuous_from"]:
        cause = "The model itself does no better, so it has not learned enough"
        grid = experiment["train"]["quantizer"]
        if grid and grid["range"] != "auto":
            cause += ". Its grid may not suit the weights: set `train.quantizer.range: auto`"
    elif row["nats"] > max(choice, -math.log(experiment["certificate"]["delta"])):
        cause = f"Its weights cost {row['nats']:,.0f} nats, too many for so few rows: lower d"
        if not experiment["certificate"].get("holdout"):
            cause += ", or set certificate.holdout under sampling: all"
    elif choice > -math.log(experiment["certificate"]["delta"]):
        cause = f"Its {tries(bound, experiment):,} options cost too much for so few rows"
    else:
        cause = "So few rows cannot tell that from chance, so add rows, or find a better model"
    return f"{cause}."


def rounding_notes(results: Results, variants: Sequence[Settings]) -> Iterator[str]:
    """Of several grids that ruined their networks, the finest is the one that surprises."""
    if len(rows := rounding.ruined(results)):
        row = rows.loc[rows["levels"].idxmax()]
        others = f" It did so at {len(rows)} settings in all; see risks.csv." * (len(rows) > 1)
        harm = rounding.what_rounding_did(row, variants[row["variant"]], results.counts_errors)
        yield f"Rounding ruined the network at {place(row)}, n = {row['n']}. {harm}{others}"


def place(row: pd.Series) -> str:
    keys = ("d", "penalty", "levels")
    cell = [f"{key} = {row[key]:.10g}" for key in keys if pd.notna(row[key])]
    return ", ".join(filter(None, [row["setting"], *cell]))
