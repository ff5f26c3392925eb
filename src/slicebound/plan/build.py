"""The plan of a whole config."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from slicebound.config.schema import Config
from slicebound.execution import typed_json
from slicebound.execution.jobs import Job
from slicebound.plan import figures
from slicebound.plan.builder import Builder
from slicebound.plan.experiment import PlannedExperiment, gathered
from slicebound.plan.rivals import unpaid_choices
from slicebound.plan.variant import VariantPlanner
from slicebound.records import Settings
from slicebound.store import lineage

PROBE_CACHE = Path(".snakemake/slicebound/probes")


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

    def to_json(self) -> str:
        return json.dumps(typed_json.encode(self))

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        return typed_json.decode(cls, json.loads(text))


def build_plan(config: Config, cache: Path = PROBE_CACHE) -> Plan:
    """Raises InputError if the config does not fit its data, its model or the limits."""
    builder = Builder(config.limits, config.kernels)
    planners: dict[str, list[VariantPlanner]] = {}
    for name in config.experiments:
        variants = config.variants(name)
        swept = (variant.experiment for variant in variants)
        builder.check_count(
            sum(len(one.d) * len(one.n or [0]) * len(one.penalties) for one in swept)
        )
        planners[name] = [VariantPlanner(config, name, variant, cache) for variant in variants]
    every = [planner for group in planners.values() for planner in group]
    builder.check_count(sum(planner.count_training_jobs() for planner in every))
    unpaid = unpaid_choices([planner.found for planner in every])
    planned, experiments = {}, {}
    for name, group in planners.items():
        planned[name] = [planner.plan(builder) for planner in group]
        experiments[name] = PlannedExperiment(
            planned[name],
            figures.of_experiment(builder, config, name, planned[name]),
            gathered([(one.values, one.found.warnings) for one in group]) + unpaid.get(name, []),
            gathered([(one.values, one.found.notes) for one in group]),
            gathered([(one.values, one.found.doubts) for one in group]) + unpaid.get(name, []),
        )
    across = figures.across_experiments(builder, config, planned)
    builder.check_time()
    return Plan(config.model_dump(), builder.jobs, experiments, across)
