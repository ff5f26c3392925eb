"""How often each run's network and its surrogate predict different classes. No label is read."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from slicebound.claims.outcomes import predicted_classes
from slicebound.models.model import Model
from slicebound.records import Array, Arrays, Points
from slicebound.stages.context import Context
from slicebound.stages.measure import trials
from slicebound.stages.problem import Problem, ProblemSpec
from slicebound.store.layout import concatenated, of_projection, stacked
from slicebound.tables.runs import by_run


@dataclass(frozen=True)
class Surrogate:
    """An ensemble with the same samples, and the half-open range of projections to compare."""

    problem: ProblemSpec
    ensemble: str
    projections: tuple[int, int]


def compare(problem: Problem, ensemble: Arrays, surrogate: Surrogate, context: Context) -> Arrays:
    """`train_risk` and `test_risk` (projection, run), with a disagreement in place of an error."""
    other, drawn = Problem(surrogate.problem, context.read), context.read(surrogate.ensemble)
    other.use(context.device)
    numbers, runs = np.arange(*surrogate.projections), ensemble["runs"]
    parts = []
    for place, number in enumerate(numbers.tolist()):
        own, its = of_projection(ensemble, number), of_projection(drawn, number)
        subspace, other_subspace = problem.subspace(own), other.subspace(its)
        chunks = []
        for part, trial in trials(problem, number, runs, problem.samples(number, runs, own)):
            weights = subspace.weights(own["weights"][part])
            weights = weights + own["residual"][part] if "residual" in own else weights
            other_weights = other_subspace.weights(its["weights"][part])
            differ = partial(_differ, problem.model, weights, other.model, other_weights)
            risks = by_run(trial.measure(differ))
            chunks.append({name: risks[name] for name in ("train_risk", "test_risk")})
            context.part(place, len(numbers))(min(1, part.stop / len(runs)))
        parts.append(concatenated(chunks))
    return stacked(parts) | {"projections": numbers, "runs": runs}


def _differ(first: Model, weights: Array, second: Model, others: Array, points: Points) -> Array:
    """A prediction that is not finite is an error, so it agrees with nothing."""
    classes = predicted_classes(first.outputs(weights, points))
    differs = (classes != predicted_classes(second.outputs(others, points))) | (classes < 0)
    return differs.astype(np.uint8)
