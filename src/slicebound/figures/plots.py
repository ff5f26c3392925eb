"""What a kind of figure has to show, before any key is made the x axis, the color or the panel."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from slicebound.figures import words
from slicebound.figures.results import Results
from slicebound.figures.words import UNSLICED, Value, Words

Row = dict[str, Any]
NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
CEILING = "population_ceiling"
GUARANTEES = ("certified", "analytic", "estimate")


@dataclass(frozen=True)
class Curve:
    """What some points are values of.

    Attributes:
        role: a bound's guarantee, `measured`, or `reference` for a value that is known.
        column: for the last two roles, the table's column, which decides the look.
    """

    name: str
    role: str
    column: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.role})" if self.role in GUARANTEES else self.name


@dataclass(frozen=True)
class Point:
    """A point holds for every value of a key that `at` lacks. `size` is its model's D."""

    curve: Curve
    at: Mapping[str, Value]
    value: float
    low: float = math.nan
    high: float = math.nan
    flag: str = ""
    size: int = 0


@dataclass(frozen=True)
class Plot:
    """Points that may share a y axis.

    Attributes:
        quantity: the label of that axis.
        about: words for the title of each of its panels.
        scale: auto, linear or log.
        splits_estimators: whether a crowded plot gets a panel for each estimator.
    """

    quantity: str
    points: Sequence[Point]
    about: str = ""
    scale: str = "auto"
    splits_estimators: bool = False


@dataclass(frozen=True)
class Tables:
    """The rows of some results, as points. `named` are the bounds that the user asked for."""

    results: Results
    own_words: Mapping[str, str] = field(default_factory=dict)
    named: Sequence[str] = ()

    @cached_property
    def words(self) -> Words:
        sizes = {row["size"] for row in self.risks}
        return Words(self.own_words, self.results.keys, sizes.pop() if len(sizes) == 1 else None)

    @cached_property
    def risks(self) -> list[Row]:
        return self.results.risks.to_dict("records")

    @cached_property
    def bounds(self) -> list[Row]:
        return self.results.bounds.to_dict("records")

    @cached_property
    def information(self) -> list[Row]:
        return self.results.information_means().to_dict("records")

    @cached_property
    def judged(self) -> dict[str, list[Row]]:
        """The risks of the trained models, by the loss that each is judged by."""
        losses: dict[int, str] = {}
        rows: dict[str, list[Row]] = {}
        for row in self.risks:
            loss = losses.setdefault(row["variant"], row["loss"])
            if (row["predictor"], row["loss"]) == ("trained", loss):
                rows.setdefault(loss, []).append(row)
        return rows

    def telling(self, bounds: Sequence[Row]) -> Sequence[Row]:
        """Without the ceiling, which says nothing of this learner, unless it is named or alone."""
        if CEILING in self.named:
            return bounds
        return [row for row in bounds if row["bound"] != CEILING] or bounds

    def at(self, row: Row) -> dict[str, Value]:
        at: dict[str, Value] = {
            key: float(row[key]) if key in self._numeric else row[key] or words.UNSET
            for key in self.results.keys
        }
        at |= {"d": UNSLICED if row["d"] == row["size"] else float(row["d"]), "n": float(row["n"])}
        if self._has_penalty:
            at["penalty"] = "none" if math.isnan(row["penalty"]) else float(row["penalty"])
        if not math.isnan(row.get("levels", math.nan)):
            at["levels"] = float(row["levels"])
        if row.get("estimator"):
            at["estimator"] = row["estimator"]
        return at

    def point(self, curve: Curve, row: Row, column: str, flag: str = "") -> Point:
        return Point(curve, self.at(row), *with_ends(row, column), flag, row["size"])

    def bound(self, row: Row, name: str = "") -> Point:
        curve = Curve(name or self.words.bound(row["bound"]), row["guarantee"])
        return self.point(curve, row, "value", row["flag"])

    def measured(self, row: Row, column: str, noun: str = "") -> Point:
        """`noun` is what to call a risk."""
        noun = noun or ("error" if words.counts_errors(row["loss"]) else "risk")
        name = {
            "gap": "measured gap",
            "train_risk": f"training {noun}",
            "test_risk": f"test {noun}{self._test_rows}",
            "unseen_risk": f"{noun} on unseen rows",
        }[column]
        return self.point(Curve(name, "measured", column), row, column, row["flag"])

    def beside(self, bounds: Sequence[Row]) -> Iterator[Point]:
        """What was measured of the predictor, loss and quantity that the bounds all speak of.

        A pretrained model's risk before tuning comes with that.
        """
        cell = ("variant", "d", "n", "predictor", "loss")
        bounded = {tuple(row[key] for key in cell) for row in bounds}
        for row in self.risks:
            if tuple(row[key] for key in cell) in bounded:
                yield self.measured(row, "gap" if bounds[0]["quantity"] == "gap" else "test_risk")
            elif row["predictor"] == "untuned" and bounds[0]["quantity"] == "risk":
                column = "train_risk" if math.isnan(row["test_risk"]) else "test_risk"
                yield self.point(Curve("untuned model", "reference", "ceiling"), row, column)

    @cached_property
    def _numeric(self) -> set[str]:
        risks = self.results.risks
        return {
            key
            for key in self.results.keys
            if key not in words.NAMES and all(map(NUMBER.fullmatch, risks[key].unique()))
        }

    @cached_property
    def _has_penalty(self) -> bool:
        return any(not math.isnan(row["penalty"]) for row in self.risks)

    @cached_property
    def _test_rows(self) -> str:
        """Across experiments, it may be all rows for some and fresh points for others."""
        judged = (row for rows in self.judged.values() for row in rows)
        unseen = {not math.isnan(row.get("unseen_risk", math.nan)) for row in judged}
        return " on all rows" if unseen == {True} else ""


def with_ends(row: Row, column: str) -> tuple[float, float, float]:
    """A column's value and the ends of its interval, each NaN if the row lacks it."""
    prefix = "" if column == "value" else f"{column}_"
    low, high = (float(row.get(f"{prefix}ci_{end}", math.nan)) for end in ("low", "high"))
    return float(row.get(column, math.nan)), low, high


def grouped(rows: Sequence[Row], *columns: str) -> dict[tuple[Any, ...], list[Row]]:
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[column] for column in columns), []).append(row)
    return groups
