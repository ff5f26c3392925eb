"""The trial of a user's module before a run: it is refused, batched, or run one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch

from slicebound.kernels import availability
from slicebound.models.custom import batching, refusals, twin
from slicebound.models.custom.module import CustomNetwork
from slicebound.models.custom.trial import Trial
from slicebound.models.custom.user_network import call
from slicebound.models.randomness import seeded
from slicebound.records import Points


@dataclass(frozen=True)
class Findings:
    """Whether members must run one at a time, and sentences for the user.

    `preset` counts the trainable weights that the factory sets to the same numbers each time.
    """

    one_at_a_time: bool = False
    notes: list[str] = field(default_factory=list)
    preset: int = 0


def examine(network: CustomNetwork, points: Points, another_process: bool = True) -> Findings:
    """Raise InputError for what would void a bound. `points` (m,) are real rows, at least 32.

    Without `another_process`, the second build is made in this one, which is quicker and sees less.
    """
    with seeded(0), network.running():
        refusals.check_shape(network, points.x)
        twin.check_layout(network)
        trial = Trial(network, points.x)
        refusals.check_calls(trial, trial.members[0])
        for member in trial.members:
            refusals.check_batches(trial, member)
        refusals.check_training(trial)
    twin.check_builds(trial, another_process)
    # The findings enter recipes, so they must not depend on the machine or on `kernels`.
    with seeded(0), network.running(), availability.allowed(False):
        notes = list(_remarks(trial))
        obstacle = batching.obstacle(trial)
    if obstacle:
        notes.append(
            f"The model's members are trained and scored one at a time, because {obstacle}. For a "
            "small model that takes ten times as long or more."
        )
    return Findings(obstacle is not None, notes, _preset(network))


def _preset(network: CustomNetwork) -> int:
    """Zeros, ones and identities are usual initializations, and not something that was learned."""
    first, second = (
        network.unflatten(torch.tensor(network.initial_weights(np.random.default_rng(seed))))
        for seed in range(2)
    )
    return sum(
        value.numel()
        for name, value in first.items()
        if torch.equal(value, second[name]) and len(value.unique()) > 2
    )


def _remarks(trial: Trial) -> Iterator[str]:
    network, member = trial.network, trial.members[0]
    if not np.isfinite(member.values).all():
        yield (
            "The model's output is not finite on some rows even at its initialization. Such a "
            "prediction counts as an error, and makes a run diverge in training."
        )
    with_gradients = call(network.module(member.weights), network.inputs(trial.x))
    if not member.matches(with_gradients.detach().float().numpy()):
        yield (
            "The model's output depends on whether gradients are on. It is scored under "
            "torch.no_grad(), so call its members that way."
        )
    module = network.for_training()
    if any(getattr(layer, "track_running_stats", False) for layer in module.modules()):
        yield (
            "The model's normalization statistics are frozen. Like its frozen parameters, they "
            "must not have been fitted on this data."
        )
