"""How long a job's work takes on the reference core, as near as we can tell.

`costs` gives limits, which err on the long side and enter the digests through the block sizes.
These numbers enter nothing, so they can follow the code. They are fitted to the timings that
`bench/forecast.py` prints. Starting a job is not counted, and `follow.pace` allows for the machine.
"""

from collections.abc import Mapping

from slicebound.config.work import FLOPS, Fit, Work
from slicebound.plan import costs, model_speed
from slicebound.plan.costs import Shape

COMPILING_SECONDS = 0.7
# A run's start, and one of its steps outside the loop for networks, apart from their arithmetic.
RUN_SECONDS, STEP_SECONDS = 1.4e-4, 3e-6
ARITHMETIC_SHARE = 0.6
# The limit on passes allows for predictors that few evaluations have.
EVALUATED_SHARE = 0.6
EVALUATION = Fit(0.1, 0.25)
STAGES = {
    "dataset": Fit(0.05, 0.015, padding=1),
    # The probe has timed the encoder.
    "features": Fit(4, 1, padding=20),
    "projection": Fit(0.02, 0.3),
    "tables": Fit(0.05, 0.05, padding=4),
}
FILE_MB = {"tables": 0.1, "figures": 0.5}


def training(shape: Shape, runs: int, projections: int) -> float:
    effort, passes = costs.effort_of(shape), costs.training(shape, runs).passes
    each = RUN_SECONDS + ARITHMETIC_SHARE * effort.operations / FLOPS
    if effort.passes and shape.learner.wants_gpu:
        each += effort.steps * model_speed.step_seconds(shape, runs)
    else:
        each += effort.steps * STEP_SECONDS
    fixed = COMPILING_SECONDS if shape.learner.wants_gpu else 0.1
    return fixed + projections * (runs * each + passes * model_speed.point_seconds(shape))


def evaluation(shape: Shape, runs: int, projections: int, grids: int) -> float:
    passes, rest = _apart(costs.evaluation(shape, runs, grids), shape)
    return EVALUATION.seconds(projections * rest) + projections * EVALUATED_SHARE * passes


def estimation(shape: Shape, cost: costs.Cost, projections: int, work: Work) -> float:
    passes, rest = _apart(cost, shape)
    fixed = COMPILING_SECONDS / 2 if work.compiles else 0.05
    return fixed + projections * (work.forecast.seconds(rest) + passes)


def _apart(cost: costs.Cost, shape: Shape) -> tuple[float, float]:
    """The expected seconds of the model's passes, and the limit for all else."""
    rest = cost.seconds - cost.passes * shape.point_seconds
    return cost.passes * model_speed.point_seconds(shape), rest


def from_limits(stage: str, needs: Mapping[str, float]) -> dict[str, float]:
    """`expected_seconds` and `stored_mb`, for a job that is given no forecast of its own."""
    seconds = STAGES.get(stage, Fit(0, 1)).seconds(needs.get("seconds", 0))
    return {"expected_seconds": seconds, "stored_mb": FILE_MB.get(stage, 0)}
