"""The plan of a whole config."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from slicebound.config.schema import Config
from slicebound.config.sweep import during
from slicebound.plan import figures
from slicebound.plan.builder import Builder
from slicebound.plan.planned import Plan, PlannedExperiment
from slicebound.plan.rivals import unpaid_choices
from slicebound.plan.variant import VariantPlanner

PROBE_CACHE = Path(".snakemake/slicebound/probes")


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
            _gathered([(one.values, one.found.warnings) for one in group]) + unpaid.get(name, []),
            _gathered([(one.values, one.found.notes) for one in group]),
            _gathered([(one.values, one.found.doubts) for one in group]) + unpaid.get(name, []),
        )
    across = figures.across_experiments(builder, config, planned)
    builder.check_time()
    return Plan(config.model_dump(), builder.jobs, experiments, across)


def _gathered(said: Sequence[tuple[Mapping[str, str], Sequence[str]]]) -> list[str]:
    """Each sentence once, with the swept values that its variants share, unless all say it.

    `said` holds each variant's values and its sentences.
    """
    speakers: dict[str, list[Mapping[str, str]]] = {}
    for values, sentences in said:
        for sentence in dict.fromkeys(sentences):
            speakers.setdefault(sentence, []).append(values)
    lines = []
    for sentence, (first, *others) in speakers.items():
        shared = {
            key: text
            for key, text in first.items()
            if all(one[key] == text for one in others) and any(one[key] != text for one, _ in said)
        }
        lines.append(f"{during(sentence, shared)}." if shared else sentence)
    return lines
