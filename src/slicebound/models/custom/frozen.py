"""The numbers in a user's module or encoder that no training sets, for a certificate to carry.

Building it again need not give them again: a library may change how it draws them, and a hub what
it serves. A tensor is known by the SHA-256 of its bytes.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import nn

from slicebound.errors import InputError
from slicebound.models.custom import preparation, state
from slicebound.records import Arrays

# The smallest tensors are kept, up to this many bytes in all, and the others only hashed.
KEPT_BYTES = 2**26
# Relative to a tensor's largest entry. Processors round sines and normal draws differently.
ROUNDING = 1e-5
HASHES = "hashes"

Tensors = dict[str, torch.Tensor]

_DEEPEST = 4


def of_model(module: nn.Module) -> Tensors:
    """All but the weights, and the padding rows among those, which stay as they were built."""
    names = {id(value): name for name, value in module.named_parameters()}
    rows = {
        f"{names[id(table)]}[{row}]": table.detach()[row]
        for table, row in preparation.padding_rows(module)
    }
    return dict(_found(module, "", _DEEPEST, {id(module): None}, weights=False)) | rows


def of_encoder(encoder: object) -> Tensors:
    """Of a module or a function. Nothing in an encoder is trained, whatever it says of itself."""
    return dict(_found(encoder, "", _DEEPEST, {id(encoder): None}, weights=True))


def packed(tensors: Tensors) -> Arrays:
    """`HASHES` is the JSON of each name's hash, and the kept bytes go by their hashes."""
    hashes, kept, room = {}, {}, KEPT_BYTES
    for name, tensor in sorted(tensors.items(), key=lambda item: item[1].nbytes):
        content = _content(tensor)
        hashes[name] = hashlib.sha256(content.data).hexdigest()
        if (room := room - content.size) >= 0:
            kept[hashes[name]] = content
    return kept | {HASHES: np.frombuffer(json.dumps(hashes, sort_keys=True).encode(), np.uint8)}


def restore(tensors: Tensors, hashes: Mapping[str, str], kept: Arrays, owner: str) -> list[str]:
    """Put the kept numbers in place, and name those that were built otherwise, beyond rounding.

    A name that only one side has is left to the stored outputs, since libraries rename their own.
    """
    changed, lost = [], []
    for name in sorted(tensors.keys() & hashes.keys()):
        tensor, content = tensors[name], kept.get(hashes[name])
        if hashlib.sha256(_content(tensor).data).hexdigest() == hashes[name]:
            continue
        if content is None or content.dtype != np.int8 or content.shape != (tensor.nbytes,):
            lost.append(name)
            continue
        own = torch.tensor(content).view(tensor.dtype).reshape(tensor.shape)
        changed += [name] * (not _agree(own, tensor))
        # An expanded tensor holds each number once, and takes no copy along its repeats.
        once = tuple(slice(None if step else 1) for step in tensor.stride())
        tensor[once] = own[once]
    if lost:
        raise InputError(
            f"The {owner}'s code no longer gives the certified {state.listed(lost)}, and the "
            "folder cannot supply that. Restore the weights or the library that it comes from."
        )
    return changed


def _agree(kept: torch.Tensor, built: torch.Tensor) -> bool:
    if not kept.is_floating_point():
        return torch.equal(kept, built)
    slack = ROUNDING * float(built.nan_to_num(0, 0, 0).abs().max())
    return torch.allclose(kept, built, rtol=0, atol=slack, equal_nan=True)


def _content(tensor: torch.Tensor) -> np.ndarray:
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.flatten())
    return flat.view(torch.int8).numpy()


def _found(
    value: object, name: str, depth: int, seen: dict[int, object], weights: bool
) -> Iterator[tuple[str, torch.Tensor]]:
    """Each tensor once, sharing its memory. A NumPy array counts as one."""
    for key, part in _parts(value).items():
        if id(part) in seen:
            continue
        seen[id(part)], own = part, f"{name}.{key}".removeprefix(".")
        if isinstance(part, np.ndarray) and part.flags.writeable:
            # torch has no tensor for texts, nor for an array that is read backwards.
            with suppress(TypeError, ValueError):
                part = torch.from_numpy(part)
        if isinstance(part, torch.Tensor):
            plain = part.layout == torch.strided and not (part.is_quantized or part.is_meta)
            if plain and part.numel() and (weights or not part.requires_grad):
                yield own, part.data
        elif isinstance(part, nn.Module):
            yield from _found(part, own, _DEEPEST, seen, weights)
        elif depth:
            yield from _found(part, own, depth - 1, seen, weights)


def _parts(value: object) -> Mapping[Any, object]:
    if isinstance(value, nn.Module):
        own = [*value.named_parameters("", False), *value.named_buffers("", False)]
        return {**dict(own), **dict(value.named_children()), **state.attributes(value)}
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, dict):
        return {key: part for key, part in value.items() if isinstance(key, str | int)}
    if isinstance(value, MethodType):
        return {"self": value.__self__}
    if isinstance(value, partial):
        return {"args": value.args, **value.keywords, "function": value.func}
    if isinstance(value, FunctionType):
        return _variables(value)
    return {} if isinstance(value, type | ModuleType) else getattr(value, "__dict__", {})


def _variables(function: FunctionType) -> dict[object, object]:
    """What it closes over, and the arrays and modules of its file that it names."""
    code, kinds = function.__code__, torch.Tensor | np.ndarray | nn.Module
    named = {name: function.__globals__.get(name) for name in code.co_names}
    found: dict[object, object] = {key: one for key, one in named.items() if isinstance(one, kinds)}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        # A variable that was never assigned leaves its cell empty.
        with suppress(ValueError):
            found[name] = cell.cell_contents
    return found
