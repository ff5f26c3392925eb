"""Source for the values that a function may read: constants, containers, arrays and settings."""

import argparse
import ast
import collections
import enum
import functools
import math
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path, PurePath
from types import MethodType, SimpleNamespace
from typing import Any, Protocol

import numpy as np

from slicebound.api.capture import origin
from slicebound.api.capture.origin import UncapturableError
from slicebound.records import Array

PLAIN = (type(None), type(...), bool, int, str, bytes, range)
HOLDERS = (SimpleNamespace, argparse.Namespace)
# Gives an instance its attributes without running its `__init__` again.
RESTORE = """
def _restored(kind, state):
    instance = object.__new__(kind)
    for key, value in state.items():
        object.__setattr__(instance, key, value)
    return instance
"""


class Namespace(Protocol):
    """The top of the new file."""

    statements: list[str]

    def variable(
        self, name: str, value: Any, late: bool = False, taken: Collection[str] = ()
    ) -> str:
        """`name` if it is free, or else one that is not `taken`. If `late`, only calls read it."""

    def default(self, argument: str, value: Any) -> str:
        """An expression that means the same within a class."""

    def search(self, folder: Path) -> None:
        """Let imports find what lies in this folder."""

    def method(self, value: Any, name: str, owner: type) -> ast.FunctionDef:
        """The `def` of one of the user's functions within a class."""

    def expression(self, value: Any, name: str) -> str:
        """Source that gives the value. `name` is what a refusal calls it."""

    def array(self, value: Array, name: str) -> str:
        """Source that loads the array from a file."""


def is_literal(value: Any) -> bool:
    return type(value) in PLAIN or (type(value) is float and math.isfinite(value))


def source(value: Any, name: str, top: Namespace) -> str:
    """An expression for anything but a module, a function or a class."""
    kind = type(value)

    def of(part: Any, suffix: str = "") -> str:
        return top.expression(part, name + suffix)

    def call(function: Callable[..., Any], /, *arguments: Any) -> str:
        return f"{of(function)}({', '.join(map(of, arguments))})"

    def items(parts: Iterable[Any]) -> list[str]:
        return [of(part, f"[{index}]") + ", " for index, part in enumerate(parts)]

    def mapping(parts: Mapping[Any, Any], suffix: str) -> str:
        pairs = (f"{of(key)}: {of(part, suffix.format(key))}" for key, part in parts.items())
        return f"{{{', '.join(pairs)}}}"

    if is_literal(value):
        return repr(value)
    if kind in (float, complex):
        return call(kind, repr(value))
    if kind in (list, tuple):
        return ("[{}]" if kind is list else "({})").format("".join(items(value)))
    if kind in (set, frozenset):
        # In one order, whatever this process's hash seed.
        return f"{of(kind)}([{''.join(sorted(items(value)))}])"
    if kind is dict:
        return mapping(value, "[{!r}]")
    if kind is collections.OrderedDict:
        return call(kind, dict(value))
    if isinstance(value, enum.Enum) and value.name in kind.__members__:
        return f"{of(kind)}[{value.name!r}]"
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return f"{of(kind)}._make({of(tuple(value))})"
    if kind is slice:
        return call(slice, value.start, value.stop, value.step)
    if isinstance(value, PurePath):
        return call(Path, str(value))
    if kind is functools.partial:
        first = "".join(items([value.func, *value.args]))
        return f"{of(kind)}({first}**{mapping(value.keywords, '.{}')})"
    if kind is MethodType:
        if getattr(value.__self__, value.__name__, None) == value:
            return call(getattr, value.__self__, value.__name__)
        return f"{of(value.__func__)}.__get__({of(value.__self__)})"
    if kind in (staticmethod, classmethod):
        return call(kind, value.__func__)
    if kind is property:
        return call(kind, value.fget, value.fset, value.fdel)
    if kind in HOLDERS:
        return f"{of(kind)}(**{mapping(vars(value), '.{}')})"
    if _is_own_record(value):
        slots = (key for one in kind.__mro__ for key in vars(one).get("__slots__", ()))
        state = {
            key: getattr(value, key) for key in slots if key[:2] != "__" and hasattr(value, key)
        }
        state |= getattr(value, "__dict__", {})
        top.statements.append(RESTORE)
        return f"_restored({of(kind)}, {mapping(state, '.{}')})"
    return _numerical(value, name, top, call)


def _is_own_record(value: Any) -> bool:
    """Whether its attributes are all that there is to it."""
    kinds = [one for one in type(value).__mro__ if one.__module__ != "abc"][:-1]
    return bool(kinds) and not any(origin.is_library_module(one.__module__) for one in kinds)


def _numerical(value: Any, name: str, top: Namespace, call: Callable[..., str]) -> str:
    if isinstance(value, np.dtype) and not value.hasobject and not value.fields:
        return call(np.dtype, value.str)
    if isinstance(value, np.generic) and value.dtype.kind in "biufcU":
        return call(type(value), value.item())
    if type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
        return top.array(value, name)
    if torch := sys.modules.get("torch"):
        if isinstance(value, torch.dtype):
            return f"{top.expression(torch, name)}.{str(value).removeprefix('torch.')}"
        if isinstance(value, torch.device):
            return call(torch.device, str(value))
        if isinstance(value, torch.Size):
            return call(torch.Size, list(value))
        if type(value) is torch.Tensor and not (value.requires_grad or value.is_sparse):
            # NumPy has no bfloat16, and float32 holds every such number.
            wide = value.float() if value.dtype == torch.bfloat16 else value
            array = top.array(wide.numpy(force=True), name)
            tensor = f"{top.expression(torch, name)}.from_numpy({array})"
            return f"{tensor}.bfloat16()" if wide is not value else tensor
    raise UncapturableError(
        f"reads `{name}`, a {type(value).__name__}, which cannot be written down; make it inside "
        "the function, or give the function just the numbers that it needs"
    )
