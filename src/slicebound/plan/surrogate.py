"""The models that `surrogate` trains beside a cell's own, on the same samples."""

import math
from dataclasses import replace

from slicebound import registry
from slicebound.config.schema import Experiment
from slicebound.plan import costs, facts
from slicebound.plan.cell import PlannedCell
from slicebound.plan.parts import Part
from slicebound.records import Selection

# A linear surrogate with more weights is sliced too, as its posterior has d² numbers.
MOST_LINEAR_D = 64
# The standard deviation of a linear surrogate's logit under its prior, on standardized inputs.
LINEAR_LOGIT_SCALE = 2.0
LINEAR_KL_WEIGHT = 0.5


def surrogates(experiment: Experiment, own: PlannedCell) -> dict[str, PlannedCell]:
    """By their names in `surrogate.models`."""
    if (asked := experiment.surrogate) is None:
        return {}
    found = {}
    if "same" in experiment.surrogate_models:
        found["same"] = _drawn(replace(own, offset=True), asked.learner({}))
    if "linear" in experiment.surrogate_models:
        shape = _linear(own.shape, experiment)
        # A slice takes only a share of each logit's variance.
        scale = LINEAR_LOGIT_SCALE / math.sqrt(shape.data.features * shape.d / shape.model.size)
        model = Part("model", Selection("mlp", {"hidden": []}))
        cell = replace(own, shape=shape, model=model, offset=False, seeded_as=own.shape.d)
        found["linear"] = _drawn(
            cell, asked.learner({"prior_scale": scale, "kl_weight": LINEAR_KL_WEIGHT})
        )
    return found


def _drawn(cell: PlannedCell, learner: Selection) -> PlannedCell:
    shape = replace(cell.shape, learner=registry.build("learner", learner))
    return replace(cell, shape=shape, penalty=None, learner=Part("learner", learner))


def _linear(shape: costs.Shape, experiment: Experiment) -> costs.Shape:
    model = facts.mlp_facts((shape.data.features, shape.data.outputs))
    if model.size <= MOST_LINEAR_D:
        return replace(shape, model=model, d=model.size, kind="identity")
    return replace(shape, model=model, d=MOST_LINEAR_D, kind=experiment.projection.kind)
