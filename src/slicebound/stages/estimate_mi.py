"""Estimate I(W′; Z_i) for each projection of a block, with Θ held fixed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slicebound import registry
from slicebound.records import Arrays, Estimate, Selection
from slicebound.stages.context import Context
from slicebound.stages.problem import Problem, ProblemSpec
from slicebound.store.layout import EXTRAS, join_shards, stacked, under

UNUSED = ("residual", "train_loss", "fresh_loss")


@dataclass(frozen=True)
class Spec:
    """`ensembles` are the shards that hold the half-open range `projections`."""

    problem: ProblemSpec
    estimator: Selection
    ensembles: list[str]
    projections: tuple[int, int]


def run(spec: Spec, context: Context) -> Arrays:
    """`mi`, `control`, their errors and `saturated`, each of shape (projection, index).

    A pooling estimator gives them again as `pooled/...`, of shape (projection, 1).
    """
    # Imported here, since the planner needs only the Spec.
    from slicebound.information.ensemble import Ensemble

    problem = Problem(spec.problem, context.read)
    estimator = registry.load("estimator", spec.estimator.name)
    shards = [
        {name: array for name, array in context.read(file).items() if name not in UNUSED}
        for file in spec.ensembles
    ]
    for shard in shards:
        problem.recall(shard)
    runs = np.concatenate([shard["runs"] for shard in shards])
    numbers = np.arange(*spec.projections)

    def ensemble(number: int) -> Ensemble:
        stored = join_shards(shards, number)
        return Ensemble(
            stored["weights"],
            problem.samples(number, runs, stored),
            problem.model,
            problem.source(number),
            problem.subspace(stored),
            problem.streams(number),
            context.device,
            under(EXTRAS, stored),
        )

    ensembles, own = map(ensemble, numbers.tolist()), spec.estimator.options
    if hasattr(estimator, "estimate_ensembles"):
        results = estimator.estimate_ensembles(
            ensembles, progress=context.part(0, len(numbers)), **own
        )
    else:
        results = (
            estimator.estimate_ensemble(one, progress=context.part(place, len(numbers)), **own)
            for place, one in enumerate(ensembles)
        )
    parts = []
    for result in results:
        arrays = _arrays("", result.by_index, result.controls)
        arrays["saturated"] = np.full(len(result.by_index), result.saturated, dtype=bool)
        if result.pooled is not None:
            arrays |= _arrays("pooled/", [result.pooled], [result.pooled_control])
            arrays["pooled/saturated"] = np.array([result.pooled_saturated], dtype=bool)
        parts.append(arrays)
    return stacked(parts) | {"projections": numbers}


def _arrays(prefix: str, estimates: Sequence[Estimate], controls: Sequence[Estimate]) -> Arrays:
    return {
        f"{prefix}mi": np.array([estimate.value for estimate in estimates]),
        f"{prefix}stderr": np.array([estimate.stderr for estimate in estimates]),
        f"{prefix}control": np.array([control.value for control in controls]),
        f"{prefix}control_stderr": np.array([control.stderr for control in controls]),
    }
