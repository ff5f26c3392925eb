"""What would void a bound: a prediction that is not a function of the weights and one point.

Each check watches what the module does, and not which layers it has.
"""

import numpy as np
import torch
from torch import nn

from slicebound.errors import InputError
from slicebound.models.agreement import Reference
from slicebound.models.custom import state
from slicebound.models.custom.module import CustomNetwork
from slicebound.models.custom.trial import Trial
from slicebound.models.custom.user_network import call, failing
from slicebound.models.randomness import positions, seeded
from slicebound.records import Array

NORMALIZE = "Use nn.LayerNorm or nn.GroupNorm, which look at one point and keep no state."
FIRST_BATCH = 6
# Calls of a module that draws random numbers in eval mode, but may seldom act on them.
RANDOM_CALLS = 200
TRAINING_STEPS = 4


def check_shape(network: CustomNetwork, x: Array) -> None:
    module = network.fresh()
    module.eval()
    for batch in (x[:FIRST_BATCH], x, x[:2]):
        with failing(inputs := network.inputs(batch)), torch.no_grad():
            outputs = module(inputs)
        shape = tuple(outputs.shape) if torch.is_tensor(outputs) else type(outputs).__name__
        if shape != (len(batch), network.output_size):
            raise InputError(
                f"For a batch of {len(batch)} the model returns {shape}; it must return a tensor "
                f"of shape {(len(batch), network.output_size)}, with one logit for each class."
            )


def check_calls(trial: Trial, member: Reference) -> None:
    """In eval mode, neither chance nor earlier calls may matter."""
    network, x = trial.network, trial.x
    module = network.module(member.weights)
    with seeded(1):
        before = positions()
        first, held = network.plain(module, x), state.snapshot(module)
        for _ in range(2 if positions() == before else RANDOM_CALLS):
            again = network.plain(module, x)
            # The same sums in the same order leave almost nothing to rounding.
            close = np.isclose(again, first, 0, member.least_slack[:, None] / 10, equal_nan=True)
            if not close.all():
                changed = state.differences(held, state.snapshot(module))
                raise InputError(
                    "In eval mode the model's output changes from call to call"
                    + (f", and so does {state.listed(changed)}" if changed else "")
                    + ". Use nn.Dropout, or pass training=self.training, and keep no state "
                    "between calls."
                )
    if not member.matches(first):
        other = network.module(member.weights)
        with seeded(0):
            network.plain(other, x)
        drawn = state.listed(state.differences(held, state.snapshot(other)))
        raise InputError(
            f"Two builds with the same weights give different outputs, since each draws {drawn} "
            "anew. Draw it as the module is built, from torch's own random functions."
        )


def check_batches(trial: Trial, member: Reference) -> None:
    """A point must get the same outputs in any batch, and at any place in it."""
    network, x, rows = trial.network, trial.x, np.arange(len(trial.x))
    half = len(x) // 2
    module = network.module(member.weights)
    batches = [
        rows[half:],
        rows[::-1],
        np.roll(rows, 1),
        np.tile(rows, 2),
        *np.array_split(rows, half),
    ]
    if not all(member.matches(network.plain(module, x[batch]), batch) for batch in batches):
        _refuse_batches(trial, member, module)
    for batch, kept in ((x[:1], 1), (np.concatenate([x[:half], _unusual(x[half:])]), half)):
        # A module need not run on these: it is never given one point, or such points.
        try:
            with torch.no_grad():
                outputs = module(network.inputs(batch)).float().numpy()
        except Exception:
            continue
        if outputs.shape == (len(batch), network.output_size) and not member.matches(
            outputs[:kept], rows[:kept]
        ):
            _refuse_batches(trial, member, module)


def check_training(trial: Trial) -> None:
    """After training, the module must be the one that its weights alone rebuild."""
    network, member = trial.network, trial.members[0]
    halves = np.array_split(trial.x, 2)
    modules = [_trained(trial, rows) for rows in halves]
    first, second = map(state.snapshot, modules)
    # A saved member would hold these, whether or not its outputs show them yet.
    saved = modules[0].state_dict().keys() - _renormalized(modules[0])
    if remembered := [name for name in state.differences(first, second) if name in saved]:
        _refuse_state(modules[0], remembered)
    for module, held in zip(modules, (first, second), strict=True):
        module.eval()
        if not member.matches(network.plain(module, trial.x)):
            untrained = network.for_training()
            network.load(untrained, torch.tensor(member.weights))
            _refuse_state(module, state.differences(state.snapshot(untrained), held))


def _trained(trial: Trial, x: Array) -> nn.Module:
    """A module that has made training passes at other weights, and then got the first member's."""
    network = trial.network
    module = network.for_training()
    with seeded(0):
        for step in range(TRAINING_STEPS):
            network.load(module, torch.tensor(trial.members[1 + step % 2].weights))
            outputs = call(module, inputs := network.inputs(x))
            if outputs.shape != (len(x), network.output_size):
                raise InputError(
                    f"In training mode the model returns {tuple(outputs.shape)} for a batch of "
                    f"{len(x)}; it must return {(len(x), network.output_size)}, as in eval mode."
                )
            if outputs.requires_grad:
                with failing(inputs):
                    outputs.square().mean().backward()
    network.load(module, torch.tensor(trial.members[0].weights))
    return module


def _renormalized(module: nn.Module) -> set[str]:
    """Tables that shorten a row when it is first looked up, which changes no output."""
    return {
        f"{name}.weight".removeprefix(".")
        for name, layer in module.named_modules()
        if isinstance(layer, nn.Embedding | nn.EmbeddingBag) and layer.max_norm is not None
    }


def _unusual(x: Array) -> Array:
    """Rows unlike the real ones, which may all share their largest or smallest value."""
    if x.dtype.kind != "f":
        return np.full_like(x, x.max())
    return x * np.resize([3, -3], len(x)).reshape(-1, *[1] * (x.ndim - 1)) + 1


def _refuse_batches(trial: Trial, member: Reference, module: nn.Module) -> None:
    """`module` has been called on other batches than the member's own."""
    other = trial.network.module(member.weights)
    trial.network.plain(other, trial.x)
    if member.matches(trial.network.plain(module, trial.x)):
        raise InputError(
            "A prediction depends on the other points in its batch, or on its place among them. "
            f"Check that no sum, softmax or sequence runs along the batch's axis. {NORMALIZE}"
        )
    kept = state.listed(state.differences(state.snapshot(module), state.snapshot(other)))
    raise InputError(
        f"A prediction depends on the batches that came before it, through {kept}, which carries "
        "data outside the trained weights and would void the bound. Keep no state between calls."
    )


def _refuse_state(module: nn.Module, names: list[str]) -> None:
    layer = names[0].rpartition(".")[0] if names else ""
    kind = type(module.get_submodule(layer)).__name__
    advice = "Keep what is learned in trainable parameters."
    if any("running_" in name for name in names):
        advice = (
            f"{NORMALIZE} To freeze the statistics instead, call .eval() on that layer in the "
            "factory."
        )
    elif any(name.endswith("_u") for name in names):
        advice = "For spectral normalization, divide by torch.linalg.matrix_norm(weight, 2)."
    where = f"layer {layer!r} ({kind})" if layer else "the model"
    raise InputError(
        f"Training changes the state of {where}: {state.listed(names)}. That could carry data "
        f"outside the trained weights, and would void the bound. {advice}"
    )
