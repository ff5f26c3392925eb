"""The function that builds a module's layers anew, for a module that is already built.

Its weights are left behind: nothing shows whether they were fitted to the rows that a bound counts.
"""

import ast
import inspect
from typing import Any

import torch
from torch import nn

from slicebound.api.capture.script import HEADING, Captured
from slicebound.errors import InputError

ADVICE = "Give a function that builds the model"


def rebuilding(module: nn.Module, entry: str) -> Captured:
    """For torch's own layers, alone or in an `nn.Sequential`. Raises InputError for any other."""
    parameters = [value for _, value in module.named_parameters(remove_duplicate=False)]
    if len({*map(id, parameters)}) < len(parameters):
        raise InputError(f"is already built, and uses some of its weights twice. {ADVICE}")
    if not all(value.requires_grad for value in parameters):
        raise InputError(f"is already built, and its frozen weights would be lost. {ADVICE}")
    imports = "from collections import OrderedDict\n\nfrom torch import nn"
    source = f"{HEADING}\n{imports}\n\n\ndef {entry}():\n    return {_expression(module)}\n"
    return Captured(source, entry, {}, {})


def _expression(layer: Any) -> str:
    kind = type(layer)
    if kind is nn.Sequential and _settings(layer) == _settings(nn.Sequential()):
        # `named_children` would leave out the second use of one activation.
        parts = (f"({name!r}, {_expression(one)})" for name, one in layer._modules.items())
        return f"nn.Sequential(OrderedDict([{', '.join(parts)}]))"
    if (arguments := _arguments(layer)) is None:
        raise InputError(
            f"is already built, and its {kind.__name__} cannot be built again from its settings, "
            f"as each run needs. {ADVICE}"
        )
    return f"nn.{kind.__name__}({', '.join(f'{key}={one!r}' for key, one in arguments.items())})"


def _arguments(layer: nn.Module) -> dict[str, Any] | None:
    """torch's layers keep their arguments as attributes. Building one shows if that is all."""
    kind = type(layer)
    if getattr(nn, kind.__name__, None) is not kind or any(True for _ in layer.children()):
        return None
    names = [name for name in inspect.signature(kind).parameters if hasattr(layer, name)]
    arguments = {name: getattr(layer, name) for name in names}
    if "bias" in arguments:
        arguments["bias"] = layer.bias is not None
    try:
        # On this device nothing is drawn, so the caller's random numbers are left alone.
        with torch.device("meta"):
            again = kind(**ast.literal_eval(repr(arguments)))
        return arguments if _settings(again) == _settings(layer) else None
    except (TypeError, ValueError, SyntaxError, RuntimeError):
        return None


def _settings(layer: nn.Module) -> dict[str, Any]:
    """All of one layer, hooks included, but its values, its mode and the layers inside it."""
    tensors = layer._parameters | layer._buffers
    shapes = {name: one if one is None else one.shape for name, one in tensors.items()}
    return vars(layer) | {"_parameters": shapes, "_buffers": {}, "_modules": {}, "training": True}
