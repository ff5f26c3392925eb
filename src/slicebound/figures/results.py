"""An experiment's tables, as the figures and the summary read them."""

import io
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from slicebound import registry
from slicebound.figures.request import TablePart
from slicebound.records import Arrays

CELL = ("d", "n", "penalty")
TEXT = ("bound", "estimator", "predictor", "loss", "quantity", "side", "guarantee", "flag")


@dataclass(frozen=True)
class Results:
    """An empty text cell is "", and an empty number is NaN.

    `keys` are the swept settings, each a column of text, and `deltas` the δ of the experiments
    that have certificates. Three more columns are in no file: `variant` numbers a row's combination
    of those settings, `setting` spells it out, and `size` is its D.
    """

    risks: pd.DataFrame
    information: pd.DataFrame
    bounds: pd.DataFrame
    keys: tuple[str, ...] = ()
    deltas: tuple[float, ...] = ()

    @classmethod
    def parse(cls, files: Arrays, size: int) -> "Results":
        """The tables of an experiment without a sweep."""
        return cls.joined([TablePart("", size, [], {})], lambda _: files)

    @classmethod
    def joined(cls, parts: Sequence[TablePart], read: Callable[[str], Arrays]) -> "Results":
        """A key that only some of the parts have is empty in the rows of the others."""
        keys = tuple(dict.fromkeys(key for part in parts for key in part.values))
        pieces: dict[str, list[pd.DataFrame]] = {"risks": [], "information": [], "bounds": []}
        for number, part in enumerate(parts):
            files = read(part.file)
            setting = ", ".join(f"{key} = {text}" for key, text in part.values.items())
            added = dict.fromkeys(keys, "") | part.values | {"setting": setting}
            for name, tables in pieces.items():
                table = read_table(files[f"{name}.csv"].tobytes(), text=object)
                if name == "information" and "side" not in table:
                    table["side"] = np.where(table["estimator"].isin(part.exact), "exact", "")
                tables.append(table.assign(**added, variant=number, size=part.size))
        # A copy joins the columns of each type, and rows are then picked several times as fast.
        risks, information, bounds = (
            pd.concat([one for one in tables if len(one)] or tables[:1], ignore_index=True).copy()
            for tables in pieces.values()
        )
        deltas = sorted({part.delta for part in parts if part.delta})
        return cls(risks, information, bounds, keys, tuple(deltas))

    @property
    def loss(self) -> str:
        """The loss that the model is judged by."""
        return self.risks["loss"].iloc[0]

    @property
    def counts_errors(self) -> bool:
        """Whether a risk is an error rate, so that there is an accuracy to show."""
        return registry.load("loss", self.loss).build.counts_errors

    @property
    def bounded(self) -> bool:
        """Whether the loss lies in [0, 1], so that there are bounds on the risk."""
        return registry.load("loss", self.loss).build.largest == 1

    @property
    def has_unseen_risk(self) -> bool:
        """Whether the test risk counts a run's training rows too, as under `iid` on a table."""
        return "unseen_risk" in self.risks and bool(self.risks["unseen_risk"].notna().any())

    def risks_of(self, predictor: str, loss: str) -> pd.DataFrame:
        return self.risks[(self.risks["predictor"] == predictor) & (self.risks["loss"] == loss)]

    def information_means(self) -> pd.DataFrame:
        """One row for each cell and estimator: the means over Θ, and over indices unless pooled.

        `mi` and `control` get the wider of two 95% intervals: from the scatter between the Θ, and
        from the standard errors.
        """
        cell = ["variant", *self.keys, "size", *CELL, "estimator", "side"]
        groups = self.information.groupby(cell, dropna=False, sort=False)
        return pd.DataFrame(dict(zip(cell, key, strict=True)) | _means(own) for key, own in groups)


def _means(rows: pd.DataFrame) -> dict[str, object]:
    is_pooled = rows["sample_index"].isna()
    rows = rows[is_pooled] if is_pooled.any() else rows
    columns = {name: column.to_numpy() for name, column in rows.items()}
    _, projection, sizes = np.unique(columns["projection"], return_inverse=True, return_counts=True)
    count, raised = len(sizes), ";".join(dict.fromkeys(columns["flag"])).split(";")
    means: dict[str, object] = {
        "projections": count,
        "flag": ";".join(filter(None, dict.fromkeys(raised))),
        **{end: columns[end].astype(float).mean() for end in ("floor", "ceiling")},
    }
    for name, error in (("mi", "stderr"), ("control", "control_stderr")):
        values = np.bincount(projection, columns[name].astype(float)) / sizes
        half = np.nan
        if np.isfinite(values).all():
            errors = columns.get(error, np.full(1, np.nan)).astype(float)
            half = 1.96 * np.sqrt((errors**2).mean() / len(errors))
            if count > 1:
                half = np.fmax(half, stdtrit(count - 1, 0.975) * values.std(ddof=1) / count**0.5)
        mean = values.mean()
        means |= {name: mean, f"{name}_ci_low": mean - half, f"{name}_ci_high": mean + half}
    return means


def flags_of(table: pd.DataFrame, flag: str) -> pd.Series:
    """Which rows carry a flag."""
    return table["flag"].map(lambda flags: flag in flags.split(";")).astype(bool)


def read_table(content: bytes, keys: Collection[str] = (), text: type = str) -> pd.DataFrame:
    """Only an empty cell is missing, so that a label such as `NA` or `007` stays as typed.

    `keys` are further columns of text, whose empty cells stay missing. `text` is the type of both.
    """
    types = dict.fromkeys((*TEXT, *keys), text)
    table = pd.read_csv(io.BytesIO(content), dtype=types, keep_default_na=False, na_values=[""])
    return table.fillna(dict.fromkeys(TEXT, ""))
