"""Read a module as a `Stack`, if it is certain to compute nothing else.

Whatever is in doubt is turned down, since the general path runs any module rightly.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from slicebound.kernels.stack.layers import (
    Convolution,
    Dense,
    Layer,
    MaxPooling,
    MeanPooling,
    Pair,
    Stack,
    Windows,
)

HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")

Shape = tuple[int, ...]


class _UnknownError(Exception):
    """The module may do something that no `Stack` does."""


def recognize(
    module: nn.Module, input_shape: Shape, harmless_hooks: Collection[object] = ()
) -> Stack | None:
    """The stack's weights are the module's parameters, in the module's order."""
    try:
        _require(not any(getattr(nn.modules.module, f"_global{name}") for name in HOOKS))
        leaves = list(_leaves(module, harmless_hooks))
        _check_parameters(module, leaves)
        return Stack(_layers(leaves, tuple(input_shape)))
    except _UnknownError:
        return None


def _require(condition: object) -> None:
    if not condition:
        raise _UnknownError


def _leaves(module: nn.Module, harmless_hooks: Collection[object]) -> Iterator[Any]:
    kind = type(module)
    _require(kind in (nn.Sequential, nn.Identity, nn.ReLU, nn.Flatten, nn.Unflatten, *READERS))
    # A file may replace `forward` on the class, and a factory any method on the instance.
    _require(getattr(kind.forward, "__globals__", {}).get("__name__") == kind.__module__)
    _require(not any(map(callable, vars(module).values())))
    _require(all(hook in harmless_hooks for name in HOOKS for hook in vars(module)[name].values()))
    if isinstance(module, nn.Sequential):
        for child in module:
            yield from _leaves(child, ())
    else:
        yield module


def _check_parameters(module: nn.Module, leaves: list[Any]) -> None:
    """Each is trained, and is used once, in the order in which the module lists them."""
    weighted = [leaf for leaf in leaves if type(leaf) in (nn.Linear, nn.Conv2d)]
    used = [one for leaf in weighted for one in (leaf.weight, leaf.bias) if one is not None]
    _require(used and list(map(id, used)) == list(map(id, module.parameters())))
    for one in used:
        _require(type(one) is nn.Parameter and one.requires_grad and one.dtype == torch.float32)
        _require(one.numel() and not (one._backward_hooks or one._post_accumulate_grad_hooks))
    _require(
        all(leaf.bias is None or leaf.bias.shape == leaf.weight.shape[:1] for leaf in weighted)
    )


def _layers(leaves: list[Any], shape: Shape) -> tuple[Layer, ...]:
    layers: list[Layer] = []
    for leaf in leaves:
        if isinstance(leaf, nn.ReLU):
            _require(layers)
            layers[-1] = replace(layers[-1], relu=True)
        elif isinstance(leaf, nn.Flatten):
            _require(shape and leaf.start_dim == 1 and leaf.end_dim in (-1, len(shape)))
            shape = (math.prod(shape),)
        elif isinstance(leaf, nn.Unflatten):
            _require(not layers and leaf.dim == 1 and shape)
            sizes = tuple(leaf.unflattened_size)
            _require(_all_counts(sizes) and math.prod(sizes) == shape[0])
            shape = (*sizes, *shape[1:])
        elif not isinstance(leaf, nn.Identity):
            is_dense = isinstance(leaf, nn.Linear)
            _require(len(shape) == (1 if is_dense else 3))
            source = layers[-1].target if layers else (*shape, 1, 1)[:3]
            layers.append(READERS[type(leaf)](leaf, source))
            _require(_all_counts(layers[-1].target))
            shape = layers[-1].target[: len(shape)]
    _require(len(shape) == 1)
    return tuple(filter(_does_something, layers))


def _does_something(layer: Layer) -> bool:
    if not isinstance(layer, MeanPooling) or layer.relu:
        return True
    return layer.source != layer.target or any(len(one) > 1 for one in layer.rows + layer.columns)


def _dense(layer: nn.Linear, source: Any) -> Dense:
    _require(layer.weight.shape[1:] == (math.prod(source),))
    return Dense(source=source, target=(len(layer.weight), 1, 1), bias=layer.bias is not None)


def _convolution(layer: nn.Conv2d, source: Any) -> Convolution:
    _require(layer.groups == 1 and layer.padding_mode == "zeros")
    _require(layer.weight.shape[1:2] == source[:1])
    kernel, stride, dilation = map(_pair, (layer.weight.shape[2:], layer.stride, layer.dilation))
    reach = [step * (side - 1) for step, side in zip(dilation, kernel, strict=True)]
    if layer.padding == "same":
        _require(stride == (1, 1) and reach[0] % 2 == reach[1] % 2 == 0)
        padding = (reach[0] // 2, reach[1] // 2)
    else:
        padding = _pair(0 if layer.padding == "valid" else layer.padding, least=0)
    height, width = (
        (source[1 + axis] + 2 * padding[axis] - reach[axis] - 1) // stride[axis] + 1
        for axis in (0, 1)
    )
    return Convolution(
        source=source,
        target=(len(layer.weight), height, width),
        bias=layer.bias is not None,
        kernel=kernel,
        stride=stride,
        padding=padding,
        dilation=dilation,
    )


def _max_pooling(layer: nn.MaxPool2d, source: Any) -> MaxPooling:
    _require(_pair(layer.dilation) == (1, 1) and not (layer.ceil_mode or layer.return_indices))
    kernel, stride, padding = _pair(layer.kernel_size), _pair(layer.stride), _pair(layer.padding, 0)
    _require(2 * padding[0] <= kernel[0] and 2 * padding[1] <= kernel[1])
    rows, columns = map(_sliding, source[1:], kernel, stride, padding)
    return MaxPooling(
        source=source,
        target=(source[0], len(rows), len(columns)),
        rows=rows,
        columns=columns,
        kernel=kernel,
        stride=stride,
        padding=padding,
    )


def _mean_pooling(layer: nn.AvgPool2d, source: Any) -> MeanPooling:
    _require(_pair(layer.padding, 0) == (0, 0) and not layer.ceil_mode)
    _require(layer.divisor_override is None)
    return _means(source, *map(_sliding, source[1:], _pair(layer.kernel_size), _pair(layer.stride)))


def _adaptive_pooling(layer: nn.AdaptiveAvgPool2d, source: Any) -> MeanPooling:
    rows, columns = (
        tuple(range(one * side // count, -(-(one + 1) * side // count)) for one in range(count))
        for side, count in zip(source[1:], _pair(layer.output_size), strict=True)
    )
    return _means(source, rows, columns)


def _means(source: Any, rows: Windows, columns: Windows) -> MeanPooling:
    target = (source[0], len(rows), len(columns))
    return MeanPooling(source=source, target=target, rows=rows, columns=columns)


def _sliding(side: int, kernel: int, stride: int, padding: int = 0) -> Windows:
    starts = range(-padding, side + padding - kernel + 1, stride)
    return tuple(range(max(0, start), min(side, start + kernel)) for start in starts)


def _pair(value: Any, least: int = 1) -> Pair:
    pair = tuple(value) if isinstance(value, tuple | list) else (value, value)
    _require(len(pair) == 2 and _all_counts(pair, least))
    return pair[0], pair[1]


def _all_counts(values: tuple[object, ...], least: int = 1) -> bool:
    return all(type(value) is int and value >= least for value in values)


READERS: dict[type, Callable[[Any, Any], Layer]] = {
    nn.Linear: _dense,
    nn.Conv2d: _convolution,
    nn.MaxPool2d: _max_pooling,
    nn.AvgPool2d: _mean_pooling,
    nn.AdaptiveAvgPool2d: _adaptive_pooling,
}
