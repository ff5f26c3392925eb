"""A class's definition, from what it holds now. A notebook keeps no source for a class."""

import ast
import collections
import dataclasses
import enum
import inspect
import textwrap
from abc import ABCMeta
from collections.abc import Iterator
from functools import cached_property
from types import MemberDescriptorType
from typing import Any, Generic

from slicebound.api.capture import functions
from slicebound.api.capture.origin import UncapturableError
from slicebound.api.capture.values import Namespace

# Python, or the base class, makes these again.
MADE_AGAIN = {
    *("__module__", "__qualname__", "__doc__", "__dict__", "__weakref__", "__slots__"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__slotnames__"),
    *("__firstlineno__", "__static_attributes__", "__orig_bases__", "__parameters__"),
    *("__dataclass_fields__", "__dataclass_params__", "__match_args__", "__replace__"),
    *("__abstractmethods__", "_abc_impl", "_backward_cls"),
}
GENERATED = {
    *("__new__", "__init__", "__repr__", "__hash__", "__setattr__", "__delattr__"),
    *("__eq__", "__lt__", "__le__", "__gt__", "__ge__"),
}
OPTIONS = ("init", "repr", "eq", "order", "unsafe_hash", "frozen")
FIELD_OPTIONS = ("default", "default_factory", "init", "repr", "hash", "compare", "kw_only")


def statement(kind: type, name: str, top: Namespace) -> str:
    """The class with its methods. Its other `attributes` may refer to it, and so come later."""
    if _is_named_tuple(kind):
        fields, defaults = kind._fields, [*kind._field_defaults.values()]  # type: ignore[attr-defined]
        make = top.expression(collections.namedtuple, name)
        return f"{name} = {make}({name!r}, {fields!r}, defaults={top.expression(defaults, name)})"
    bases = [top.expression(base, base.__name__) for base in kind.__bases__ if base is not Generic]
    if issubclass(kind, enum.Enum):
        if any(key[0] != "_" for one in kind for key in vars(one)):
            raise UncapturableError("gives its members attributes; use a dataclass for those")
        members = top.expression({key: one.value for key, one in kind.__members__.items()}, name)
        mixed_in = f", type={bases[0]}" * (len(bases) > 1)
        return f"{name} = {bases[-1]}({name!r}, {members}{mixed_in})"
    if type(kind) not in (ABCMeta, *map(type, kind.__bases__)):
        raise UncapturableError(f"has the metaclass {type(kind).__name__}")
    lines, decorator = [], ""
    if (declared := _fields(kind)) is not None:
        wanted = vars(kind)["__dataclass_params__"]
        options = (f"{key}={getattr(wanted, key)}" for key in OPTIONS)
        decorator = f"@{top.expression(dataclasses.dataclass, name)}({', '.join(options)})\n"
        lines += [_field(one, top) for one in declared]
    for key, value in _members(kind):
        if function := _function_in(value):
            node = top.method(function, key, kind)
            if function is not value:
                node.decorator_list.insert(0, ast.Name(top.expression(type(value), key)))
            lines.append(ast.unparse(node))
    body = textwrap.indent("\n".join(lines) or "pass", "    ")
    return f"{decorator}class {name}({', '.join(bases)}):\n{body}"


def attributes(kind: type) -> Iterator[tuple[str, Any]]:
    """What `statement` leaves out."""
    is_made_by_a_call = issubclass(kind, enum.Enum) or _is_named_tuple(kind)
    for key, value in _members(kind):
        is_method = _function_in(value) is not None
        if is_made_by_a_call:
            entries = getattr(kind, "__members__", None) or getattr(kind, "_fields", ())
            if key not in entries and (is_method or key[0] != "_"):
                yield key, value
        elif not is_method:
            yield key, value
    # After `Config.width = 8`, the class holds another value than its instances start with.
    for field in _fields(kind) or ():
        value = vars(kind).get(field.name, field.default)
        if value is not field.default and not isinstance(value, MemberDescriptorType):
            yield field.name, value


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    fields = _fields(kind)
    skipped = MADE_AGAIN | {one.name for one in fields or ()}
    for key, value in vars(kind).items():
        is_generated = (fields is not None or _is_named_tuple(kind)) and _is_generated(key, value)
        if key not in skipped and not is_generated and not isinstance(value, MemberDescriptorType):
            yield key, value


def _fields(kind: Any) -> tuple[dataclasses.Field[Any], ...] | None:
    """Those that it does not inherit. None unless this very class was made a dataclass."""
    if "__dataclass_fields__" not in vars(kind):
        return None
    for field in kind.__dataclass_fields__.values():
        if "InitVar" in str(field.type):
            raise UncapturableError(f"has the InitVar `{field.name}`; make that an ordinary field")
    bases = filter(dataclasses.is_dataclass, kind.__bases__)
    inherited = [field for base in bases for field in dataclasses.fields(base)]
    return tuple(field for field in dataclasses.fields(kind) if field not in inherited)


def _is_generated(key: str, function: Any) -> bool:
    """As a dataclass's `__init__` and a named tuple's `__new__` are."""
    code = getattr(inspect.unwrap(function), "__code__", None) if key in GENERATED else None
    return code is not None and code.co_filename == "<string>"


def _function_in(value: Any) -> Any:
    """The user's function that a method is, or that one decorator has made a descriptor of."""
    if isinstance(value, staticmethod | classmethod):
        value = value.__func__
    elif isinstance(value, cached_property):
        value = value.func
    elif type(value) is property and not (value.fset or value.fdel):
        value = value.fget
    return value if functions.own_function(value) else None


def _field(field: dataclasses.Field[Any], top: Namespace) -> str:
    options = {key: getattr(field, key) for key in FIELD_OPTIONS}
    options |= {"metadata": dict(field.metadata)} if field.metadata else {}
    given = [
        f"{key}={top.default(field.name, value)}"
        for key, value in options.items()
        if value is not dataclasses.MISSING
    ]
    return f"{field.name}: object = {top.default('field', dataclasses.field)}({', '.join(given)})"


def _is_named_tuple(kind: type) -> bool:
    return kind.__bases__ == (tuple,) and hasattr(kind, "_fields")
