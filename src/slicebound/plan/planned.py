"""A plan, as jobs and publishing read it. They need neither the planner nor the config's models."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from slicebound.execution import typed_json
from slicebound.execution.jobs import Job
from slicebound.figures.request import TablePart
from slicebound.records import Settings
from slicebound.store import artifact, lineage
from slicebound.tables.cell import CellFiles


@dataclass(frozen=True)
class PlannedVariant:
    """The artifacts behind one combination's rows.

    Attributes:
        values: the text of each swept key.
        settings: the experiment with these values in it, and with its defaults.
        size, input_shape, classes: the model's size D, and what it takes and gives.
        certificates: the names of the certified bounds.
        exact: the labels of the estimators that are formulas.
        rows: how many the data has, if it is a table.
    """

    values: dict[str, str]
    settings: Settings
    cells: list[CellFiles]
    tables: str
    size: int
    input_shape: list[int]
    classes: int
    certificates: list[str]
    loss: str
    exact: list[str]
    rows: int | None = None

    @property
    def part(self) -> TablePart:
        delta = (self.settings["certificate"] or {}).get("delta")
        return TablePart(self.tables, self.size, self.exact, self.values, delta)


@dataclass(frozen=True)
class PlannedExperiment:
    """`figures` names an artifact, and `warnings` and `notes` are sentences for the summary.

    `doubts` are the warnings that belong in a certificate's report too.
    """

    variants: list[PlannedVariant]
    figures: str
    warnings: list[str]
    notes: list[str]
    doubts: list[str]

    @property
    def only(self) -> PlannedVariant:
        """The one variant of an experiment without a sweep."""
        (variant,) = self.variants
        return variant

    @property
    def cells(self) -> list[CellFiles]:
        return [cell for variant in self.variants for cell in variant.cells]

    @property
    def tables(self) -> str:
        return self.only.tables

    @property
    def size(self) -> int:
        return self.only.size


@dataclass
class Plan:
    """`jobs` are by artifact name, inputs first. `experiments` gives the files behind each.

    `figures` is the artifact with the figures across experiments, if the config asks for any.
    """

    config: Settings
    jobs: dict[str, Job] = field(default_factory=dict)
    experiments: dict[str, PlannedExperiment] = field(default_factory=dict)
    figures: str | None = None

    @property
    def store(self) -> Path:
        return Path(self.config["store"]).expanduser()

    def needed(self, experiment: str) -> list[str]:
        """Every artifact that an experiment's results rest on."""
        return self.behind([self.experiments[experiment].figures])

    def behind(self, names: Iterable[str]) -> list[str]:
        """These artifacts, and all that they were computed from."""
        return sorted(lineage.reached(names, lambda name: self.jobs[name].inputs))

    def up_to_tables(self) -> list[Job]:
        """Drawing the figures would take a small plan longer than all the rest."""
        return [job for job in self.jobs.values() if job.stage != "figures"]

    def stored_warnings(self, names: Iterable[str]) -> list[str]:
        """What the jobs that made these artifacts warned of."""
        headers = (artifact.read_header(self.store / name) for name in names)
        return sorted({note for header in headers for note in header.provenance["warnings"]})

    def to_json(self) -> str:
        return json.dumps(typed_json.encode(self))

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        return typed_json.decode(cls, json.loads(text))
