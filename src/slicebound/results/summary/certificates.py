"""What the summary says of certificates. None is ever printed without its conditions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import fields

import pandas as pd

from slicebound.certificates.conditions import (
    conditions,
    copies_note,
    counted_rows,
    rounded_up,
    scope,
    tries,
)
from slicebound.figures.results import Results, flags_of
from slicebound.records import Settings
from slicebound.tables.copies import Recount

__all__ = [
    "about_copies",
    "best_certificate",
    "certificate_notes",
    "place",
    "rounded_up",
    "why_vacuous",
]


def best_certificate(bounds: pd.DataFrame) -> pd.Series | None:
    """The lowest certified row without a flag."""
    sound = bounds[(bounds["guarantee"] == "certified") & (bounds["flag"] == "")]
    return None if sound.empty else sound.loc[sound["value"].idxmin()]


def certificate_notes(results: Results, variants: Sequence[Settings]) -> Iterator[str]:
    """`variants` are the settings of each combination of the sweep."""
    certified = results.bounds[results.bounds["guarantee"] == "certified"]
    if certified.empty:
        return
    flags = ", ".join(sorted({*";".join(certified["flag"]).split(";")} - {""}))
    if (best := best_certificate(certified)) is None:
        yield f"No certificate stands: every one is flagged ({flags}), as explained below."
    else:
        kinds = certified["bound"][certified["variant"] == best["variant"]].unique()
        yield from _best(best, [*kinds], results.counts_errors, variants[best["variant"]])
        yield from _other_kinds(certified[certified["bound"] != best["bound"]], results, variants)
        if "refuted" in flags:
            yield "Another certificate here is refuted, so doubt these conditions for this one too."
    for bound, rows in certified.groupby("bound", sort=False):
        lowest = rows.loc[rows["value"].idxmin()]
        if flags_of(rows, "vacuous").all():
            yield why_vacuous(lowest, variants[lowest["variant"]])
        shown = lowest if (sound := best_certificate(rows)) is None else sound
        for note in about_copies(shown, variants[shown["variant"]], results.counts_errors):
            yield f"For {bound} at {place(shown)}, {note}"


def about_copies(row: pd.Series, experiment: Settings, counts_errors: bool) -> Iterator[str]:
    """A few sentences, if this certified row of bounds.csv counts any copies."""
    if row.get("copies", 0) > 0:
        figures = {field.name: row[field.name] for field in fields(Recount)}
        figures |= {name: int(row[name]) for name in ("counted", "copies")}
        yield copies_note(Recount(**figures), row["bound"], experiment, counts_errors)


def _best(
    best: pd.Series, kinds: list[str], counts_errors: bool, experiment: Settings
) -> Iterator[str]:
    bound, delta = best["bound"], experiment["certificate"]["delta"]
    yield (
        f"Best certificate: at most {rounded_up(best['value'])} with probability 1 - {delta:g}, "
        f"by {bound}, for projection 0, run 0 at {place(best)}, n = {best['n']}. It bounds "
        f"{scope(bound, experiment, counts_errors)}. {' '.join(conditions(bound, experiment))}"
    )
    measure, rows = "error" if counts_errors else "loss", counted_rows(bound, experiment)
    mean = best["errors"] / best["counted"]
    unseen = f", and {mean:.4f} on the {best['counted']:,.0f} {rows} rows" * (rows != "training")
    yield (
        f"The certified network itself, the {best['predictor']} one, has a training {measure} of "
        f"{best['own_train_risk']:.4f}{unseen}."
    )
    if len(kinds) > 1:
        yield f"{' and '.join(kinds)} share that {delta:g} equally, so the lowest may be quoted."


def _other_kinds(
    others: pd.DataFrame, results: Results, variants: Sequence[Settings]
) -> Iterator[str]:
    """Each answers another question, such as what the training rows alone can prove."""
    for bound, rows in others.groupby("bound", sort=False):
        if (best := best_certificate(rows)) is not None:
            experiment = variants[best["variant"]]
            yield (
                f"Beside it, {bound} gives at most {rounded_up(best['value'])} at {place(best)}, "
                f"from the {counted_rows(bound, experiment)} rows. It bounds "
                f"{scope(bound, experiment, results.counts_errors)}. "
                + " ".join(conditions(bound, experiment))
            )


def why_vacuous(row: pd.Series, experiment: Settings) -> str:
    """Names the largest of the terms that make up the bound."""
    bound, counted = row["bound"], int(row["counted"])
    mean, rows = row["errors"] / counted, counted_rows(bound, experiment)
    choice = math.log(tries(bound, experiment))
    if mean >= row["vacuous_from"]:
        cause = "The network itself does no better, so it has not learned enough"
    elif row["nats"] > max(choice, -math.log(experiment["certificate"]["delta"])):
        cause = f"Its weights cost {row['nats']:,.0f} nats, too many for so few rows: lower d"
        if not experiment["certificate"].get("holdout"):
            cause += ", or set certificate.holdout under sampling: all"
    elif choice > -math.log(experiment["certificate"]["delta"]):
        cause = f"Its {tries(bound, experiment):,} options cost too much for so few rows"
    else:
        cause = "So few rows cannot tell that from chance, so count more, or find a better model"
    return (
        f"{bound} is vacuous: the best constant prediction has a risk of "
        f"{row['vacuous_from']:.4f}, and the bound is no lower. At {place(row)}, the network has "
        f"{mean:.4f} on the {counted:,} {rows} rows. {cause}."
    )


def place(row: pd.Series) -> str:
    keys = ("d", "penalty", "levels")
    cell = [f"{key} = {row[key]:.10g}" for key in keys if pd.notna(row[key])]
    return ", ".join(filter(None, [row["setting"], *cell]))
