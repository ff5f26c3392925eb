"""All that a module holds, by name, so that a message can say what changed."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import FunctionType, ModuleType

import numpy as np
import torch
from torch import nn

Snapshot = dict[str, str]
"""A digest of each parameter, buffer and plain attribute, by its dotted name."""

_BOOKKEEPING = frozenset(vars(nn.Module()))
_DEEPEST = 4


def snapshot(module: nn.Module) -> Snapshot:
    """Trainable parameters are left out, since they are the weights."""
    found = {}
    for prefix, layer in module.named_modules():
        tensors = dict(layer.named_parameters(recurse=False)) | dict(layer.named_buffers("", False))
        for key, value in (attributes(layer) | tensors).items():
            digest = hashlib.blake2b(digest_size=8)
            for piece in _content(value, _DEEPEST):
                digest.update(piece)
            found[f"{prefix}.{key}".removeprefix(".")] = digest.hexdigest()
    return found


def attributes(layer: nn.Module) -> dict[str, object]:
    """Its own and its class's, beyond those of any module."""
    shared = {key: value for key, value in vars(type(layer)).items() if key[:2] != "__"}
    return shared | {key: value for key, value in vars(layer).items() if key not in _BOOKKEEPING}


def differences(first: Snapshot, second: Snapshot) -> list[str]:
    return [name for name in first | second if first.get(name) != second.get(name)]


def listed(names: list[str]) -> str:
    """For a message. Where no attribute shows a change, it lies in a global or a closure."""
    if not names:
        return "something outside its attributes, such as a global variable"
    return ", ".join(map(repr, names[:4])) + (" and others" if len(names) > 4 else "")


def _content(value: object, depth: int) -> Iterator[bytes]:
    is_weight = isinstance(value, nn.Parameter) and value.requires_grad
    if is_weight or nn.parameter.is_lazy(value) or isinstance(value, ModuleType):  # type: ignore[arg-type]
        return
    if isinstance(value, torch.Tensor):
        dense = value.detach().cpu()
        dense = dense.dequantize() if dense.is_quantized else dense.to_dense()
        yield dense.flatten().contiguous().view(torch.uint8).numpy().tobytes()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield value.tobytes()
    elif isinstance(value, int | float | str | np.generic):
        yield repr(value).encode()
    elif depth and isinstance(value, list | tuple):
        for item in value:
            yield from _content(item, depth - 1)
    elif depth and isinstance(value, Mapping):
        yield from _content(list(value.values()), depth)
    elif depth and isinstance(value, FunctionType):
        for cell in value.__closure__ or ():
            # A variable that was never assigned leaves its cell empty.
            with suppress(ValueError):
                yield from _content(cell.cell_contents, depth - 1)
    elif depth and not callable(value) and hasattr(value, "__dict__"):
        yield from _content(vars(value), depth - 1)
