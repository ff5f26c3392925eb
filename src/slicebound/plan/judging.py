"""Settle an experiment's loss and, in a regression, the units that its network learns in."""

import math
from dataclasses import dataclass, field

from slicebound.bounds.quantization import integer_length
from slicebound.config.schema import Experiment
from slicebound.models.regressor import Units
from slicebound.plan.facts import DataFacts
from slicebound.records import Selection

# The default error_scale, in standard deviations of the target.
USUAL_ERROR_SCALE = 2


@dataclass(frozen=True)
class Judging:
    """`side_nats` is what a certificate pays for the units, and `notes` are for the summary."""

    loss: Selection
    units: Units | None = None
    side_nats: float = 0
    notes: list[str] = field(default_factory=list)


def judging(experiment: Experiment, data: DataFacts) -> Judging:
    loss = experiment.data.loss
    if not experiment.data.is_regression:
        return Judging(loss)
    mean, spread, side_nats = data.target_mean, data.target_spread, 0.0
    error_scale = loss.options["error_scale"] or _rounded(USUAL_ERROR_SCALE * spread)
    if experiment.sampling.trains_once:
        # Here the table is the sample, so the units are two whole numbers that are paid for.
        doublings = round(math.log2(spread / error_scale))
        scale = error_scale * 2.0**doublings
        units = Units(scale * round(mean / scale), scale)
        side_nats = integer_length(doublings) + integer_length(round(mean / scale))
    else:
        scale = _rounded(spread)
        units = Units(scale * round(mean / scale, 2), scale)
    note = (
        f"The loss is min(1, (error / {error_scale:.10g})^2), with the error in the target's own "
        "units. data.error_scale sets that number."
    )
    return Judging(Selection(loss.name, {"error_scale": error_scale}), units, side_nats, [note])


def _rounded(value: float) -> float:
    """Two digits, so that a processor's rounding of a sum does not reach the digest."""
    return float(f"{value:.2g}")
