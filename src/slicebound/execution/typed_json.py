"""Frozen records as JSON and back, for recipes and for the plan that cluster jobs read."""

from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from slicebound.records import Selection

Record = TypeVar("Record")


def encode(value: Any) -> Any:
    """Plain dictionaries and lists. A selection's options stand beside its name."""
    if isinstance(value, Selection):
        return {"name": value.name} | encode(value.options)
    if is_dataclass(value):
        return {field.name: encode(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    return [encode(item) for item in value] if isinstance(value, list | tuple) else value


def decode(kind: type[Record], value: Any) -> Record:
    """The inverse of `encode`. A field that an older file lacks takes its default."""
    return _decode(kind, value)


def _decode(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if kind is Selection:
        # Version 1 files give some selections as a bare name.
        options = {"name": value} if isinstance(value, str) else dict(value)
        return Selection(options.pop("name"), options)
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{key: _decode(hints[key], item) for key, item in value.items()})
    if origin in (Union, UnionType):
        return _decode(arguments[0], value)
    if origin is dict:
        return {key: _decode(arguments[1], item) for key, item in value.items()}
    if origin is list:
        return [_decode(arguments[0], item) for item in value]
    return tuple(value) if origin is tuple else value
