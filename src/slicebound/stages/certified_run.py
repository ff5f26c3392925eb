"""What a certificate needs of its one run, the first of projection 0, beyond any other run.

Every experiment stores this, so that asking for a certificate later trains nothing.
"""

from contextlib import suppress

import numpy as np

from slicebound.claims.outcomes import Outcomes, predicted_classes, wrong
from slicebound.data.source import PARTS
from slicebound.errors import InputError
from slicebound.features import probes
from slicebound.models.adapted import ADAPTER, Adapted
from slicebound.models.model import Model
from slicebound.models.settling import settled
from slicebound.records import Array, Arrays, Points
from slicebound.stages.problem import Problem

# So that neither the inputs nor the outputs of a large table are ever held whole.
BLOCK_ROWS = 4096


def measured(problem: Problem, weights: Array, sample: Points) -> Arrays:
    """For weights (D,), by the rule of the certificate's folder. See `Trial` for the names.

    `probe_outputs` are the outputs for the made-up `probe_inputs`, if the model takes those.
    """
    if not np.isfinite(weights).all():
        return {}
    model, source, arrays = problem.model, problem.source(0), {}
    with suppress(InputError):
        x = model.probe_inputs() if isinstance(model, Adapted) else probes.like(sample[:1].x)
        arrays = {probes.OUTPUTS: model.certified_outputs(weights, x), probes.INPUTS: x}
    if isinstance(model, Adapted):
        for name, content in model.adapter(weights).items():
            arrays[ADAPTER + name] = np.frombuffer(content, np.uint8)
    language = model if isinstance(model, Adapted) and not source.classes else None
    if not (language or problem.loss.counts_errors):
        return arrays
    others = np.zeros(len(PARTS))
    for part, points in {"train": sample, **source.unseen_parts}.items():
        originals = source.originals(part)
        if language:
            texts = language.texts(weights, points.x)
            fields, losses = vars(texts) | {"originals": originals}, Outcomes.of_texts(texts).losses
            arrays |= {f"{part}/{name}": np.asarray(one) for name, one in fields.items()}
        else:
            classes = _classes(model, weights, points)
            losses = wrong(points.y, classes)
            mean = {"train_risk": losses.mean(keepdims=True)}
            arrays |= mean if part == "train" else {f"{part}_scored": classes}
        if originals is not None:
            others[PARTS.index(part)] = losses[originals].sum()
    return arrays | {"other_losses": others}


def _classes(model: Model, weights: Array, points: Points) -> Array:
    blocks = (points[at : at + BLOCK_ROWS].x for at in range(0, points.shape[0], BLOCK_ROWS))
    outputs = (settled(model.certified_outputs(weights, block)) for block in blocks)
    return np.concatenate([predicted_classes(one.T) for one in outputs])
