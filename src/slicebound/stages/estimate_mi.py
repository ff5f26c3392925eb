"""Estimate I(W′; Z_i) for each projection of a block, with Θ held fixed."""

from collections.abc import Sequence

import numpy as np

from slicebound import registry
from slicebound.information.ensemble import Ensemble
from slicebound.jobs import Context
from slicebound.records import Arrays, Estimate, Settings
from slicebound.stages.problem import Problem, join_shards, part_settings, stacked

UNUSED = ("residual", "train_loss", "fresh_loss")


def run(settings: Settings, context: Context) -> Arrays:
    """`mi`, `control` and their errors, (projection, index); as `pooled/...`, (projection, 1)."""
    problem = Problem(settings["problem"], context.read)
    estimator = registry.load("estimator", settings["estimator"]["name"])
    shards = [
        {name: array for name, array in context.read(file).items() if name not in UNUSED}
        for file in settings["ensembles"]
    ]
    runs = np.concatenate([shard["runs"] for shard in shards])
    numbers = np.arange(*settings["projections"])
    parts = []
    for place, number in enumerate(numbers.tolist()):
        stored = join_shards(shards, number)
        ensemble = Ensemble(
            stored["weights"],
            problem.samples(number, runs, stored),
            problem.model,
            problem.source,
            problem.subspace(stored),
            problem.streams(number),
            context.device,
        )
        result = estimator.estimate_ensemble(
            ensemble,
            progress=context.part(place, len(numbers)),
            **part_settings(settings["estimator"]),
        )
        arrays = _arrays("", result.by_index, result.controls)
        if result.pooled is not None:
            arrays |= _arrays("pooled/", [result.pooled], [result.pooled_control])
        parts.append(arrays)
    return stacked(parts) | {"projections": numbers}


def _arrays(prefix: str, estimates: Sequence[Estimate], controls: Sequence[Estimate]) -> Arrays:
    return {
        f"{prefix}mi": np.array([estimate.value for estimate in estimates]),
        f"{prefix}stderr": np.array([estimate.stderr for estimate in estimates]),
        f"{prefix}control": np.array([control.value for control in controls]),
        f"{prefix}control_stderr": np.array([control.stderr for control in controls]),
    }
