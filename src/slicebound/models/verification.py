"""A training job's check that a member, rebuilt as the reader does, has the losses it stores."""

from collections.abc import Callable
from typing import Any

import numpy as np

from slicebound.errors import InputError
from slicebound.models.agreement import Reference
from slicebound.models.model import Judge, Model
from slicebound.records import Array, Points

VERIFIED_POINTS = 1024
LOSS_SLACK = 1e-6


def verify(
    outputs: Callable[[Array, Array], Array],
    member_weights: Callable[[int], Array],
    samples: Points,
    losses: Array,
    loss: Judge,
) -> None:
    """Rebuild the last run that did not diverge, and compare its losses with the reported ones.

    The last, because whatever a module wrongly keeps between calls comes from the first.
    `outputs` gives those of a plain module with some weights (D,), at x (m, ...).
    """
    for run in reversed(range(len(losses))):
        if np.isfinite(weights := member_weights(run)).all():
            break
    else:
        return
    points, reported = samples[run, :VERIFIED_POINTS], losses[run, :VERIFIED_POINTS]
    member = Reference(outputs, weights, points.x)
    for slack in member.slacks():
        possible = loss(_Rounded(member.values, slack), weights[None], points).astype(float)
        least, most = possible.min(axis=0) - LOSS_SLACK, possible.max(axis=0) + LOSS_SLACK
        wrong = np.isfinite(slack) & ((reported < least) | (reported > most))
        if not wrong.any():
            return
    raise InputError(
        "A trained member, rebuilt as a plain torch module, has other losses than the ensemble "
        f"gave it, at {wrong.sum()} of {len(wrong)} training points, so nothing was stored. The "
        "model's output must depend on its weights and one point alone: look for state that it "
        "keeps between calls, for randomness in eval mode, and for statistics of the batch."
    )


class _Rounded(Model):
    """One member's outputs (m, outputs) as three members': as they are, and moved either way.

    The move of `slack` (m,) is towards or away from each point's class, which decides a tie.
    """

    def __init__(self, values: Array, slack: Array) -> None:
        self.size = 0
        self.values, self.slack = values.T[:, None], np.where(np.isfinite(slack), slack, 0)

    def outputs(self, weights: Array, points: Points) -> Array:
        towards = np.where(np.arange(len(self.values))[:, None, None] == points.y, 1, -1)
        return self.values + towards * np.array([[0], [1], [-1]]) * self.slack

    def training_losses(self, weights: Array, points: Points) -> Array:
        raise NotImplementedError("A network's reported loss is a function of its outputs.")

    def module(self, weights: Array) -> Any:
        raise NotImplementedError("Only the outputs are known.")
