"""One cell of a sweep (a d, an n and a penalty), gathered from its files."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from slicebound.bounds.population import held_out_factor, held_out_risk, whole_table_mean
from slicebound.data.repeats import Copies
from slicebound.data.source import PARTS
from slicebound.records import Array, Arrays
from slicebound.store.layout import (
    CERTIFIED,
    NUMBERS,
    UNTUNED,
    concatenated,
    join_files,
    prefixed,
    under,
)
from slicebound.tables.runs import by_run
from slicebound.tables.study import Study, loss_named
from slicebound.tables.unseen import Unseen

Row = dict[str, Any]


@dataclass(frozen=True)
class SurrogateFiles:
    """One surrogate's runs, their upper bound on the information, and their disagreements."""

    ensembles: list[str]
    estimates: list[str]
    comparisons: list[str]


@dataclass(frozen=True)
class CellFiles:
    """The artifacts behind a cell. `projection` is the kind of Θ, and `estimates` are by label."""

    d: int
    n: int
    penalty: float | None
    projection: str
    ensembles: list[str]
    evaluations: list[str]
    estimates: dict[str, list[str]]
    surrogates: list[SurrogateFiles] = field(default_factory=list)

    @property
    def trained(self) -> list[str]:
        return [*self.ensembles, *(name for one in self.surrogates for name in one.ensembles)]

    @property
    def names(self) -> list[str]:
        """Every artifact that the cell's rows are made from."""
        groups = [self.trained, self.evaluations, *self.estimates.values()]
        groups += [[*one.estimates, *one.comparisons] for one in self.surrogates]
        return [name for group in groups for name in group]


@dataclass(frozen=True)
class Predictor:
    """Which network a row speaks of, and under which loss."""

    name: str
    loss: str
    levels: int | None = None

    @property
    def largest_loss(self) -> float:
        return loss_named(self.loss).largest

    @property
    def group(self) -> str:
        return self.name if self.levels is None else f"{self.name}_{self.levels}"


@dataclass(frozen=True)
class Counted:
    """The rows that a certificate counts: one of the `PARTS`, how many, and their constant risk."""

    part: str
    size: float
    constant_risk: float


@dataclass(frozen=True)
class Cell:
    """Everything that was measured at one d, n and penalty.

    Attributes:
        runs: each run's risks and the like, of shape (projection, run, ...).
        stored: those of the ensemble's own arrays that a bound family asked for.
        estimates: one set of arrays for each estimator, by its label.
        test_size: how many independent points measured a run's test risk.
        copies: those in each of the `PARTS`, which matter only when the table is the sample.
        held_out, test_set: the rows that training never saw, when the table is the sample.
        unseen: what is known of each of those rows, by part.
        certified: what was measured of the first run alone, by predictor and quantity.
        surrogates: each one's `train_risk`, its pooled `mi` and `stderr`, and how often it differs
            from the trained network, as `differs/train_risk` and `differs/test_risk`.
    """

    study: Study
    d: int
    n: int
    penalty: float | None
    projection: str
    constant_risk: float
    runs: Arrays
    stored: Arrays
    estimates: dict[str, Arrays]
    test_size: float = 0
    copies: dict[str, Copies] = field(default_factory=lambda: dict.fromkeys(PARTS, Copies()))
    held_out: Counted | None = None
    test_set: Counted | None = None
    unseen: dict[str, Unseen] = field(default_factory=dict)
    certified: Arrays = field(default_factory=dict)
    surrogates: list[Arrays] = field(default_factory=list)

    @property
    def projections(self) -> int:
        return len(self.runs["diverged"])

    @property
    def predictors(self) -> list[Predictor]:
        loss = self.study.loss
        candidates = [Predictor("trained", loss), Predictor("trained", "ramp")]
        candidates += [Predictor("projected", loss)]
        candidates += [Predictor("quantized", loss, levels) for levels in self.study.levels]
        candidates += [Predictor("untuned", loss)]
        return [one for one in candidates if self.has(one, "train_risk")]

    @property
    def certifiable(self) -> list[Predictor]:
        """Those that `occam` could speak of, if any, so that one count of tries serves all."""
        quantized = [Predictor("quantized", self.study.loss, one) for one in self.study.levels]
        return quantized or [Predictor("trained", self.study.loss)]

    @property
    def sliced(self) -> Predictor:
        """The network w0 + Θw′, which is what the information is about."""
        return Predictor("trained" if self.penalty is None else "projected", self.study.loss)

    @property
    def gradual(self) -> Predictor:
        """The trained network under a loss without jumps, which the Lipschitz bounds are about."""
        loss = self.study.loss
        return Predictor("trained", "ramp" if loss_named(loss).counts_errors else loss)

    def has_intervals(self, projections: int) -> bool:
        """Runs on one fixed set of points cannot show how another set would differ."""
        shared = not self.study.sampling.redraws_points and self.runs["diverged"].shape[1] > 1
        return projections > 1 or not shared

    def has(self, predictor: Predictor, quantity: str) -> bool:
        return f"{predictor.group}/{predictor.loss}/{quantity}" in self.runs

    def measured(self, predictor: Predictor, quantity: str) -> Array:
        return self.runs[f"{predictor.group}/{predictor.loss}/{quantity}"]

    def of_certified_run(self, predictor: Predictor, quantity: str) -> Array:
        """A classifier's ties are settled there, as they are in the certificate's folder."""
        own = self.measured(predictor, quantity)[0, 0]
        return self.certified.get(f"{predictor.group}/{quantity}", own).reshape(own.shape)

    def over_population(self, train: Array, test: Array) -> Array:
        """A mean over μ. A random split's test mean leaves out the training rows."""
        rows, untested = self.study.rows, self.study.sampling.untested_rows(self.n)
        return whole_table_mean(train, test, rows, untested) if rows and untested else test

    @property
    def gap_factor(self) -> float:
        """The gap to the test risk over the gap to μ: N/(N − n) for a random split, else 1."""
        return held_out_factor(self.study.rows or 1, self.study.sampling.untested_rows(self.n))

    def test_risk_bound(self, train: Any, risk: Any) -> Any:
        """A bound on the test risk, from the training risk and a bound on the risk under μ."""
        return held_out_risk(train, risk, self.gap_factor)

    def key(self, levels: int | None = None) -> Row:
        return {"d": self.d, "n": self.n, "penalty": self.penalty, "levels": levels}


def load_cell(
    study: Study, files: CellFiles, read: Callable[[str], Arrays], wanted: tuple[str, ...] = ()
) -> Cell:
    """`wanted` are the `arrays` of all the bound families."""
    measured, stored, evaluations = [], [], []
    certified: Arrays = {}
    for name in files.ensembles:
        ensemble = read(name)
        losses = prefixed(f"trained/{study.loss}/", by_run(ensemble, paired=study.bounded))
        losses |= prefixed(UNTUNED, under(UNTUNED, ensemble))
        measured.append(losses | {key: ensemble[key] for key in (*NUMBERS, "diverged")})
        stored.append({key: ensemble[key] for key in ensemble if key.startswith(NUMBERS + wanted)})
        certified |= prefixed("trained/", under(f"{CERTIFIED}trained/", ensemble))
    for name in files.evaluations:
        evaluations.append({key: one for key, one in read(name).items() if "/symbols" not in key})
        certified |= under(CERTIFIED, evaluations[-1])
    return Cell(
        study,
        files.d,
        files.n,
        files.penalty,
        files.projection,
        runs=join_files(measured) | join_files(evaluations),
        stored=join_files(stored),
        estimates={
            label: concatenated([read(name) for name in names])
            for label, names in sorted(files.estimates.items())
        },
        certified=certified,
        unseen=_unseen(study, ensemble, read),
        surrogates=[_surrogate(one, read) for one in files.surrogates],
        **_facts(ensemble),
    )


def _unseen(study: Study, ensemble: Arrays, read: Callable[[str], Arrays]) -> dict[str, Unseen]:
    if (terms := study.certificate) is None:
        return {}
    by = read(terms.subgroups) if terms.subgroups else {}
    parts = (part for part in PARTS if f"{part}_rows" in ensemble)
    return {part: Unseen.stored_in(ensemble, part, terms.target, by) for part in parts}


def _surrogate(files: SurrogateFiles, read: Callable[[str], Arrays]) -> Arrays:
    risks = (
        {key: file[key] for key in NUMBERS} | {"train_risk": by_run(file)["train_risk"]}
        for file in map(read, files.ensembles)
    )
    information = under("pooled/", concatenated([read(name) for name in files.estimates]))
    differs = prefixed("differs/", join_files(map(read, files.comparisons)))
    return join_files(risks) | information | differs


def _facts(ensemble: Arrays) -> dict[str, Any]:
    """Those that its sampling has. Only a table that is the sample has more than the first two."""
    names = ("constant_risk", "test_size")
    facts: dict[str, Any] = {name: float(ensemble[name][0]) for name in names if name in ensemble}
    for name, part in (("held_out", "held_out"), ("test_set", "test")):
        if name in ensemble:
            facts[name] = Counted(part, *ensemble[name].tolist()[:2])
    if "copies" in ensemble:
        each = (Copies(count, *map(bool, flags)) for count, *flags in ensemble["copies"].tolist())
        facts["copies"] = dict(zip(PARTS, each, strict=True))
    return facts
