"""The weights that tuning may move, and how a frozen model is run with them.

Each chosen linear layer gets a vector that is added to its output. That is a change of its bias,
and it needs no bias to be there. A new head has its own weights besides.
"""

import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from slicebound.errors import InputError
from slicebound.tuning.base import Base, Reading


@dataclass(frozen=True)
class Piece:
    """A part of the weights: the `shape` (outputs,) is a shift, and (outputs, inputs) a matrix."""

    layer: str
    shape: tuple[int, ...]
    inputs: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def pieces_of(base: Base, reading: Reading) -> list[Piece]:
    """In the order of the weights. Certificates rest on this choice, so it can never change.

    It takes the layers that widen their input, if there are any. They read a normalized signal, so
    one size of step suits them in every block and model. A classifier moves only the upper half of
    its blocks, which spares half of the backward pass.
    """
    network = base.network
    own = {id(one) for one in network.base_model.modules()}
    layers = {
        name: (int(block[1]), _widths(one))
        for name, one in network.named_modules()
        if id(one) in own and isinstance(one, nn.Linear | Conv1D)
        if (block := re.search(r"\.(\d+)\.", name))
    }
    if not layers:
        raise InputError("The model has no blocks of linear layers to tune. Choose a transformer.")
    blocks = 1 + max(block for block, _ in layers.values())
    first = 0 if reading is Reading.EVERY_TOKEN else blocks // 2
    pieces = [
        Piece(name, (outputs,), inputs)
        for name, (block, (outputs, inputs)) in layers.items()
        if block >= first
    ]
    pieces = [one for one in pieces if one.size > one.inputs] or pieces
    if base.head:
        head = network.get_submodule(base.head)
        pieces += [Piece(base.head, (*one.shape,), head.in_features) for one in head.parameters()]
    return pieces


def _widths(layer: nn.Linear | Conv1D) -> tuple[int, int]:
    outputs, inputs = layer.weight.shape
    return (inputs, outputs) if isinstance(layer, Conv1D) else (outputs, inputs)


@contextmanager
def shifted(network: nn.Module, pieces: list[Piece], weights: torch.Tensor) -> Iterator[None]:
    """Within it the network has these weights (1, D), or (rows, D) with a copy for each row.

    Its own are never written to.
    """
    parts = weights.split([one.size for one in pieces], dim=1)
    with ExitStack() as hooks:
        for piece, values in zip(pieces, parts, strict=True):
            hook = partial(_add, values.unflatten(1, piece.shape))
            hooks.enter_context(network.get_submodule(piece.layer).register_forward_hook(hook))
        yield


def _add(
    values: torch.Tensor, _: nn.Module, inputs: tuple[torch.Tensor], output: torch.Tensor
) -> torch.Tensor:
    rows = (len(values), -1)
    added = values[:, None]
    if values.ndim == 3:
        added = inputs[0].reshape(*rows, values.shape[2]) @ values.mT
    return (output.reshape(*rows, values.shape[1]) + added).view_as(output)
