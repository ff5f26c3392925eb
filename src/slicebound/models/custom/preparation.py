"""What is done to a user's module after each build, so that it has one meaning.

All of it stays on the module, so that a member from the reader is the member that was scored.
"""

import copy
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import nn

ATTENTION = (nn.MultiheadAttention, nn.TransformerEncoder, nn.TransformerEncoderLayer)

_NO_ROW = -(2**30)
_fused_before: list[bool] = []


def tensors(module: nn.Module) -> list[torch.Tensor]:
    return list(chain(module.parameters(), module.buffers()))


def duplicate(module: nn.Module) -> nn.Module:
    """A deep copy. torch refuses to copy computed attributes, such as weight norm's `weight`."""
    computed = {
        id(value): value.detach().clone()
        for layer in module.modules()
        for value in vars(layer).values()
        if isinstance(value, torch.Tensor) and not value.is_leaf
    }
    return copy.deepcopy(module, computed)


def avoid_fused_attention(module: nn.Module) -> None:
    """Make attention compute in eval mode what it computes in training.

    Without gradients torch takes a fused path, which reads an additive mask as a boolean one and
    zeroes padded positions.
    """
    for layer in module.modules():
        if isinstance(layer, ATTENTION):
            layer.register_forward_pre_hook(_forbid_fusing, prepend=True)
            layer.register_forward_hook(_restore_fusing, always_call=True)


def guard_embeddings(module: nn.Module) -> None:
    """Under vmap the members' tables are joined, and a token out of range reads a neighbor's."""
    for layer in module.modules():
        if isinstance(layer, nn.Embedding) and type(layer).forward is nn.Embedding.forward:
            layer.register_forward_pre_hook(_make_strays_fail)


def hold_frozen_statistics(module: nn.Module) -> None:
    """Keep in eval mode each normalization layer that the factory left there."""
    for layer in module.modules():
        if getattr(layer, "track_running_stats", False) and not layer.training:
            layer.train = partial(_stay_in_eval, layer)  # type: ignore[method-assign]


def precisions(module: nn.Module) -> set[torch.dtype]:
    return {tensor.dtype for tensor in tensors(module) if tensor.is_floating_point()}


def cast_inputs(module: nn.Module) -> None:
    """Let a module that has a single precision take floats of any."""
    if len(found := precisions(module)) == 1:
        module.register_forward_pre_hook(partial(_cast, found.pop()))


def padding_rows(module: nn.Module) -> list[tuple[nn.Parameter, int]]:
    """Each trainable embedding table that has a padding row, which torch never updates."""
    return [
        (layer.weight, layer.padding_idx)
        for layer in module.modules()
        if isinstance(layer, nn.Embedding | nn.EmbeddingBag)
        and layer.padding_idx is not None
        and isinstance(layer.weight, nn.Parameter)
        and layer.weight.requires_grad
    ]


def _forbid_fusing(*_: object) -> None:
    _fused_before.append(torch.backends.mha.get_fastpath_enabled())
    torch.backends.mha.set_fastpath_enabled(False)


def _restore_fusing(*_: object) -> None:
    if _fused_before:
        torch.backends.mha.set_fastpath_enabled(_fused_before.pop())


def _make_strays_fail(layer: Any, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    if not arguments or arguments[0].is_floating_point():
        return arguments
    tokens = arguments[0]
    return (tokens.masked_fill((tokens < 0) | (tokens >= len(layer.weight)), _NO_ROW),)


def _stay_in_eval(layer: nn.Module, mode: bool = True) -> nn.Module:
    return type(layer).train(layer, False)


def _cast(dtype: torch.dtype, _: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(
        one.to(dtype) if torch.is_tensor(one) and one.is_floating_point() else one
        for one in arguments
    )
