"""Whether members that run together under vmap do what each would do alone."""

from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from slicebound.errors import InputError
from slicebound.models.agreement import Reference
from slicebound.models.custom.trial import Trial
from slicebound.models.custom.user_network import UserNetwork, briefly
from slicebound.models.network import CPU_FLOAT, Backward
from slicebound.models.randomness import positions, seeded
from slicebound.records import Array

# Successive batches. A second call shows what the first left behind, and a single row is a case
# of its own.
STEP_ROWS = (16, 5, 1)


def obstacle(trial: Trial) -> str | None:
    """Why the members must run one at a time, as the end of a sentence, or None."""
    try:
        return _in_scoring(trial) or _in_training(trial)
    except InputError:
        raise
    except Exception as error:
        return f"torch.func.vmap cannot batch it ({briefly(error)})"


def _in_scoring(trial: Trial) -> str | None:
    network, rows = trial.network, np.arange(len(trial.x))
    # A lone member takes a path without vmap.
    for members, width in (
        (trial.members, len(rows)),
        (trial.members[::-1], 5),
        (trial.members[1:2], 1),
    ):
        own_rows = [np.roll(rows, 7 * place)[:width] for place in range(len(members))]
        weights = torch.tensor(np.stack([member.weights for member in members]))
        outputs = network.score_together(weights, network.inputs(trial.x[np.stack(own_rows)]))
        for member, values, own in zip(members, outputs.float().numpy(), own_rows, strict=True):
            if not member.matches(values, own):
                return "its outputs under torch.func.vmap are not those of plain torch"
    return None


def _in_training(trial: Trial) -> str | None:
    network = trial.network
    weights = np.stack([member.weights for member in trial.members])
    x = np.stack([np.roll(trial.x, 7 * place, axis=0) for place in range(len(weights))])
    with seeded(0):
        before = positions()[1]
        _gradients(network, network.backward_together(CPU_FLOAT), weights, x)
        if positions()[1] != before:
            return "it draws from NumPy or Python in training, and members would share the draws"
    if _gradients_agree(network, weights, x):
        return None
    # Equal random numbers still give different masks if the two paths order a tensor differently.
    with _WithoutDropout():
        if _gradients_agree(network, weights, x):
            return None
    return "its gradients under torch.func.vmap are not those of plain torch"


def _gradients_agree(network: UserNetwork, weights: Array, x: Array) -> bool:
    """Every member is given the same random numbers, so that noisy layers can be compared too."""

    def alone(weights: Array, x: Array) -> Array:
        with seeded(0):
            return _gradients(network, network.backward_alone(CPU_FLOAT), weights[None], x[None])[0]

    references = [Reference(alone, *pair) for pair in zip(weights, x, strict=True)]
    for count in (len(weights), 1):
        with seeded(0):
            backward = network.backward_together(CPU_FLOAT, randomness="same")
            together = _gradients(network, backward, weights[:count], x[:count])
        if not all(map(Reference.matches, references, together)):
            return False
    return True


def _gradients(network: UserNetwork, backward: Backward, weights: Array, x: Array) -> Array:
    """Shape (members, steps, D)."""
    steps = []
    for step, rows in enumerate(STEP_ROWS):
        moved = torch.tensor(weights * (1 - step / 64), dtype=torch.float32)
        steps.append(backward(moved, network.inputs(x[:, step : step + rows]), _any_loss))
    return torch.stack(steps, dim=1).numpy()


class _WithoutDropout(TorchFunctionMode):
    def __torch_function__(
        self, function: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        keywords = dict(keywords or {})
        name = getattr(function, "__name__", "")
        if "training" in keywords and ("dropout" in name or "attention" in name):
            keywords["training"] = False
        keywords.pop("dropout_p", None)
        return function(*arguments, **keywords)


def _any_loss(outputs: torch.Tensor) -> torch.Tensor:
    """A loss's gradient is that of a weighted sum of the outputs. These weights are irregular."""
    places = torch.arange(outputs[0].numel(), dtype=torch.float32).view(outputs.shape[1:])
    return (outputs * torch.cos(places.square() + 1)).sum()
