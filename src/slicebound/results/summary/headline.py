"""The sentences that open a summary: the best of the bounds that rest on no estimate."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import pandas as pd

from slicebound.figures.results import CELL, Results
from slicebound.records import Settings
from slicebound.results.summary.certificates import place, rounded_up

QUANTITIES = {"risk": "test risk", "gap": "gap"}


def best_valid(results: Results, variants: Sequence[Settings]) -> Iterator[str]:
    """The lowest unflagged `analytic` row for each quantity. Certificates have their own text."""
    bounds = results.bounds
    valid = bounds[(bounds["guarantee"] == "analytic") & (bounds["flag"] == "")]
    valid = valid[(valid["loss"] == results.loss) & (valid["side"] != "lower")]
    drawn = []
    for quantity, name in QUANTITIES.items():
        rows = valid[valid["quantity"] == quantity]
        if len(rows):
            best = rows.loc[rows["value"].idxmin()]
            # A model that has learned nothing has a small gap too.
            trained = _training_risk(results, best) if quantity == "gap" else ""
            yield f"Best valid bound on the expected {name}: {_described(best)}{trained}."
            drawn.append(bool(variants[best["variant"]].get("train", {}).get("posterior")))
    if any(drawn):
        which = "This" if all(drawn) else f"The {'first' if drawn[0] else 'second'}"
        about = "networks drawn from a learned posterior, not about ordinary training"
        yield f"{which} is about {about}."


def _training_risk(results: Results, bound: pd.Series) -> str:
    own = results.risks_of(bound["predictor"], bound["loss"])
    for key in ("variant", *CELL, "levels"):
        own = own[(own[key] == bound[key]) | own[key].isna()]
    risk = own["train_risk"].iloc[0]
    is_empty = results.bounded and risk + bound["value"] >= 1
    remark = ", so that it says nothing of the test risk" * bool(is_empty)
    return f", where the training risk is {risk:.4f}{remark}"


def _described(row: pd.Series) -> str:
    about = [row["bound"], row["estimator"]]
    about += [f"{row['predictor']} model"] * (row["predictor"] != "trained")
    interval = ""
    if row["ci_low"] < row["ci_high"]:
        low = Context(3, ROUND_FLOOR).create_decimal(str(row["ci_low"]))
        high = Context(3, ROUND_CEILING).create_decimal(str(row["ci_high"]))
        interval = f"; 95% interval {low:g} to {high:g}"
    where = f"{place(row)}, n = {row['n']}"
    return f"{rounded_up(row['value'])} at {where} ({', '.join(filter(None, about))}{interval})"
