"""For each setting: what was measured, what is guaranteed, and what is only estimated."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context, Decimal

import numpy as np
import pandas as pd

from slicebound.figures.results import CELL, Results
from slicebound.figures.words import IN_BITS

# It holds for any learner whatever, and so says nothing of this one.
UNINFORMATIVE = "population_ceiling"
NETWORK = ["variant", *CELL, "predictor", "levels"]
MEASURED = [
    "train_risk",
    "train_risk_ci_high",
    "test_risk",
    "test_risk_ci_low",
    "gap",
    "gap_ci_low",
    "constant_risk",
]
COLUMNS = {"certified": "certified", "analytic": "guaranteed", "estimate": "estimated"}


@dataclass(frozen=True)
class Standings:
    """The networks that were measured, and the unflagged bounds on them.

    `bounds` are on the test risk if the loss is bounded, and otherwise on the gap. Each has
    what was measured too, and `row`, its network's index in `risks`.
    """

    results: Results
    risks: pd.DataFrame
    bounds: pd.DataFrame

    @classmethod
    def of(cls, results: Results) -> "Standings":
        risks = results.risks[results.risks["loss"] == results.loss].reset_index(drop=True)
        bounds = results.bounds
        bounds = bounds[(bounds["loss"] == results.loss) & (bounds["flag"] == "")]
        bounds = bounds[(bounds["side"] != "lower") & (bounds["bound"] != UNINFORMATIVE)]
        # A bound on another network may rest on a grid, and so name its levels.
        bounds = bounds.assign(levels=bounds["levels"].where(bounds["predictor"] == "quantized"))
        measured = risks[[*NETWORK, *MEASURED]]
        bounds = bounds.merge(measured.reset_index(names="row"), on=NETWORK)
        if results.bounded:
            bounds = _on_the_risk(bounds)
        # An estimate from the losses on test rows cannot tell more than the test risk does.
        by_estimator = bounds["estimator"] != ""
        if len(results.information):
            bounds = bounds[(bounds["guarantee"] != "estimate") | by_estimator]
        return cls(results, risks, bounds)

    @property
    def measure(self) -> str:
        in_bits = self.results.loss == IN_BITS
        return "error" if self.results.counts_errors else "bits" if in_bits else "loss"

    @property
    def subject(self) -> str:
        """What the bounds are on."""
        return f"test {self.measure}" if self.results.bounded else "gap"

    def shown(self, guarantee: str) -> pd.DataFrame:
        """One bound for each network. Estimators may err low, so the first wins, not the lowest."""
        rows = self.bounds[self.bounds["guarantee"] == guarantee]
        if guarantee == "estimate":
            rows = rows[rows["estimator"] == rows.groupby("row")["estimator"].transform("first")]
        return rows.sort_values("value", kind="stable").drop_duplicates("row")

    def figure(self, value: float, rounding: str = ROUND_HALF_EVEN) -> str:
        """An error rate in percent, and any other loss with four digits."""
        if not np.isfinite(value):
            return "-" if np.isnan(value) else "infinite"
        if self.results.counts_errors:
            return f"{(100 * Decimal(f'{value:.12f}')).quantize(Decimal('0.1'), rounding)}%"
        return f"{Context(4, rounding).create_decimal(f'{value:.12g}'):f}"

    def varying(self) -> list[str]:
        """The columns that tell one setting from another. d is always among them."""
        keys = [key for key in ("n", "penalty") if self.risks[key].nunique() > 1]
        return [*self.results.keys, "d", *keys]

    def place(self, row: pd.Series) -> str:
        keys = (key for key in self.varying() if key not in self.results.keys)
        cell = [f"{key} = {row[key]:.10g}" for key in keys if pd.notna(row[key])]
        network = f" ({_network(row)})" * (row["predictor"] != "trained")
        return ", ".join(filter(None, [row["setting"], *cell])) + network

    def table(self) -> list[str]:
        risks = self.risks
        table = risks[self.varying()].map(
            lambda one: one if isinstance(one, str) else f"{one:.10g}"
        )
        if risks["predictor"].nunique() > 1:
            table["weights"] = risks.apply(_network, axis=1)
        measured = {f"training {self.measure}": "train_risk", f"test {self.measure}": "test_risk"}
        for title, key in (measured | ({} if self.results.bounded else {"gap": "gap"})).items():
            table[title] = risks[key].map(self.figure)
        for guarantee, title in COLUMNS.items():
            rounding = ROUND_HALF_EVEN if guarantee == "estimate" else ROUND_CEILING
            if len(rows := self.shown(guarantee)):
                values = rows.set_index("row")["value"].reindex(risks.index)
                table[title] = [self.figure(value, rounding) for value in values]
        cells = [[*table.columns], *table.replace("nan", "-").to_numpy().tolist()]
        widths = [max(map(len, column)) + 3 for column in zip(*cells, strict=True)]
        return ["".join(map(str.rjust, row, widths)) for row in cells]

    def legend(self) -> Iterator[str]:
        yield "d is the number of directions in which training may move the weights."
        if "n" in self.varying():
            yield "n is the number of training points."
        if (self.bounds["quantity"] == "gap").any() and not self.results.bounded:
            yield "A bound beside a gap, the test loss minus the training loss, is on that gap."
        if self.results.has_unseen_risk:
            yield "On a table, a model is tested on all of it, its training rows included."
        if self.measure == "bits":
            yield "Bits are what it takes to predict a text, for each token. Fewer are better."
        if len(self.shown("estimate")):
            yield '"Estimated" guarantees nothing.'


def _on_the_risk(bounds: pd.DataFrame) -> pd.DataFrame:
    """A bound on the gap gives one on the risk, and is used where there is none of its kind."""
    is_gap = bounds["quantity"] == "gap"
    alone = is_gap.groupby([bounds["row"], bounds["guarantee"], bounds["estimator"]]).transform(
        "all"
    )
    added = {"value": bounds["train_risk"], "ci_high": bounds["train_risk_ci_high"]}
    added["ci_low"] = 2 * added["value"] - added["ci_high"]
    bounds = bounds.assign(
        **{key: bounds[key] + one.where(is_gap, 0) for key, one in added.items()}
    )
    # As for a bound on the risk itself, one that a constant prediction meets says nothing.
    return bounds[~is_gap | (alone & (bounds["value"] < bounds["constant_risk"].fillna(1)))]


def _network(row: pd.Series) -> str:
    return f"rounded to {row['levels']:.0f} levels" if pd.notna(row["levels"]) else row["predictor"]
