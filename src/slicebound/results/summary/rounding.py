"""When it was rounding to a grid, and not training or the nats, that made a network bad."""

import pandas as pd

from slicebound.figures.results import CELL, Results
from slicebound.records import Settings

# Rounding has ruined a network if it costs this share of its lead over a constant prediction,
# and also this much training risk, since a share of next to no lead is noise.
RUINOUS_SHARE, RUINOUS_RISE = 0.15, 0.03
NETWORK = ["variant", *CELL, "levels"]


def ruined(results: Results) -> pd.DataFrame:
    """The rows of risks.csv that rounding ruined, each with its `unrounded` training risk."""
    cell = ["variant", *CELL]
    # Under a penalty it is the projected network that is rounded.
    before = pd.concat([results.risks_of(name, results.loss) for name in ("projected", "trained")])
    before = before.drop_duplicates(cell).set_index(cell)["train_risk"].rename("unrounded")
    rows = results.risks_of("quantized", results.loss).merge(before.reset_index(), on=cell)
    rise, lead = rows["train_risk"] - rows["unrounded"], rows["constant_risk"] - rows["unrounded"]
    return rows[(lead > 0) & (rise > RUINOUS_SHARE * lead) & (rise > RUINOUS_RISE)]


def is_ruined(bound: pd.Series, results: Results) -> bool:
    """Whether this row of bounds.csv is about a network that rounding ruined."""
    rows, own = ruined(results)[NETWORK], bound[NETWORK]
    return bool(((rows == own) | (rows.isna() & own.isna())).all(axis=1).any())


def what_rounding_did(row: pd.Series, experiment: Settings, counts_errors: bool) -> str:
    """For a row of `ruined`: the harm, and then the remedy."""
    if counts_errors:
        change = f"error from {row['unrounded']:.1%} to {row['train_risk']:.1%}"
    else:
        change = f"loss from {row['unrounded']:.4f} to {row['train_risk']:.4f}"
    remedy = "Use more levels, or train through the grid with `train.quantizer`"
    if (reach := experiment["quantize"]["range"]) != "auto":
        remedy = f"A range of {reach:g} may not suit the weights: set `quantize.range: auto`"
    return f"It took the {'mean ' * bool(row['runs'] > 1)}training {change}. {remedy}."
