"""One function's definition, made to read its variables from the top of a new file."""

import ast
import builtins
import dis
import inspect
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from slicebound.api.capture import origin, unseen, values
from slicebound.api.capture.origin import UncapturableError
from slicebound.api.capture.values import Namespace
from slicebound.usercode.libraries import is_library

# With these a function can read variables that its code does not name.
BLIND = ("globals", "eval", "exec", "get_ipython", "__import__")


def own_function(value: Any) -> FunctionType | None:
    """The user's function that `value` is, or that a library's decorator has wrapped in it."""
    if not callable(value) or inspect.isclass(value) or inspect.ismethod(value):
        return None
    inner = inspect.unwrap(value, stop=origin.is_own_function)
    return inner if origin.is_own_function(inner) else None


def rewritten(value: Any, name: str, top: Namespace, owner: type | None = None) -> ast.FunctionDef:
    """A `def` of this name. `owner` is the class in whose body it will stand."""
    function = own_function(value)
    assert function
    node = _as_def(origin.definition(function), name)
    # The user's own decorators have run already, and are captured as what they returned.
    node.decorator_list = [] if function is value else _library_decorators(node, value, function)
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    outside = _read_from_outside(function, node)
    unseen.check(node, outside)
    if outside.get("__class__", owner) is not owner:
        _spell_out_super(node)
    codes = list(origin.nested(function.__code__))
    local = {one for code in codes for one in (*code.co_varnames, *code.co_cellvars)}
    _spell_out_private_names(node, {one for code in codes for one in code.co_names})
    _Sizes({key: outside[key] for key in outside.keys() - local}, outside).visit(node)
    decorating = {one.id for one in _names(*node.decorator_list)}
    uses, renamed = [one for one in _names(node) if one.id in outside], {}
    for old in dict.fromkeys(one.id for one in uses):
        used = _used_part(old, outside[old], node)
        renamed[old] = top.variable(old, used, late=old not in decorating, taken=local)
        if renamed[old] != old and old in local:
            raise UncapturableError(f"uses the name `{old}` for two things; rename one of them")
    for use in uses:
        use.id = renamed[use.id]
    _set_defaults(node, function, top)
    for folder in _own_imports(node):
        top.search(folder)
    return ast.fix_missing_locations(node)


def attributes(value: Any) -> Iterator[tuple[str, Any]]:
    """Such as `build.width`, and `__wrapped__`, which decides whether it is given `classes`."""
    for key, one in getattr(value, "__dict__", {}).items():
        # A library's decorator will set its own again.
        if origin.is_own_function(value) or (key[0] != "_" and values.is_literal(one)):
            yield key, one


def _as_def(node: origin.Definition, name: str) -> ast.FunctionDef:
    """Without annotations, which could name anything and decide nothing."""
    fresh = ast.parse(f"def {name}(): pass").body[0]
    assert isinstance(fresh, ast.FunctionDef)
    fresh.args = node.args
    if isinstance(node, ast.Lambda):
        fresh.body = [ast.Return(node.body)]
    else:
        fresh.body, fresh.decorator_list = node.body, node.decorator_list
    for argument in ast.iter_child_nodes(fresh.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return fresh


def _library_decorators(
    node: ast.FunctionDef, value: Any, function: FunctionType
) -> list[ast.expr]:
    """Such as `@torch.no_grad()`, whose result only the decorator itself can make again."""
    descriptors = ("staticmethod", "classmethod", "property")
    kept = [one for one in node.decorator_list if ast.unparse(one) not in descriptors]
    named = [function.__globals__.get(one.id) for one in _names(*kept)]
    # `wraps` wraps nothing, so a wrapper that no other line accounts for was applied by a call.
    wrapping = [one for one in kept if not ast.unparse(one).partition("(")[0].endswith("wraps")]
    layers = _layers(value, function)
    dispatches = any(len(getattr(one, "registry", ())) > 1 for one in layers)
    if len(layers) > len(wrapping) or dispatches or any(map(origin.is_own_function, named)):
        raise UncapturableError("was wrapped in a way that cannot be repeated; give it unwrapped")
    return kept


def _layers(value: Any, function: FunctionType) -> list[Any]:
    return [] if value is function else [value, *_layers(value.__wrapped__, function)]


def _read_from_outside(function: FunctionType, node: ast.FunctionDef) -> dict[str, Any]:
    """The present value of each global and closure variable that the function names."""
    code, everything = function.__code__, function.__globals__
    steps = [step for one in origin.nested(code) for step in dis.get_instructions(one)]
    changed = [step.argval for step in steps if step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL")]
    declared = (one for one in ast.walk(node) if isinstance(one, ast.Nonlocal))
    changed += [name for one in declared for name in one.names if name in code.co_freevars]
    if changed:
        raise UncapturableError(
            f"changes the outer variable `{changed[0]}`, so its calls need not agree"
        )
    read = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
    read += [one.id for one in _names(*node.decorator_list)]
    for name in read:
        if name in BLIND:
            raise UncapturableError(
                f"calls `{name}`, which hides what it reads; name each variable"
            )
        if name not in everything and not hasattr(builtins, name):
            raise UncapturableError(f"reads `{name}`, which is not defined")
    # The body of a class looks in itself first.
    read += [step.argval for step in steps if step.opname == "LOAD_NAME"]
    found = {name: everything[name] for name in read if name in everything}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:
            raise UncapturableError(f"reads `{name}`, which has no value yet") from None
    return found


def _spell_out_super(node: ast.FunctionDef) -> None:
    """A bare `super()` only works within the body of its class."""
    first = [one.arg for one in (*node.args.posonlyargs, *node.args.args)][:1]
    for call in ast.walk(node):
        if isinstance(call, ast.Call) and ast.unparse(call) == "super()":
            call.args = [ast.Name(name, ast.Load()) for name in ("__class__", *first)]


def _spell_out_private_names(node: ast.FunctionDef, compiled: set[str]) -> None:
    """`self.__x` means `self._Net__x` in `Net`, and here the class may have another name."""
    for one in ast.walk(node):
        if isinstance(one, ast.Attribute) and one.attr[:2] == "__" and one.attr not in compiled:
            meant = [name for name in compiled if name[0] == "_" and name.endswith(one.attr)]
            one.attr = meant[0] if len(meant) == 1 else one.attr


@dataclass
class _Sizes(ast.NodeTransformer):
    """`x.shape` and `len(x)` need no copy of x, which is often the training set itself."""

    values: Mapping[str, Any]
    outside: dict[str, Any] = field(default_factory=dict)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr == "shape" and (name := self._array(node.value)):
            self.outside[f"{name}_shape_"] = self.values[name].shape
            return ast.Name(f"{name}_shape_", ast.Load())
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_length = ast.unparse(node.func) == "len" and "len" not in self.outside
        if is_length and node.args and (name := self._array(node.args[0])):
            return ast.Constant(len(self.values[name]))
        return self.generic_visit(node)

    def _array(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Name):
            shape = getattr(self.values.get(node.id), "shape", None)
            return node.id if isinstance(shape, tuple) and shape else None
        return None


def _used_part(name: str, value: Any, node: ast.AST) -> Any:
    """Of a module of the user's, the attributes that are read, as they are now.

    Its file may have been edited since the import, and its constants set from outside.
    """
    if not isinstance(value, ModuleType) or origin.is_library_module(value.__name__):
        return value
    reads = [one for one in ast.walk(node) if isinstance(one, ast.Attribute)]
    reads = [one for one in reads if ast.unparse(one.value) == name]
    uses = [one for one in ast.walk(node) if isinstance(one, ast.Name | ast.Attribute)]
    if len(reads) < sum(ast.unparse(one) == name for one in uses):
        raise UncapturableError(f"passes on the module `{name}` whole; name what it needs of it")
    parts = {one.attr: getattr(value, one.attr) for one in reads if hasattr(value, one.attr)}
    return SimpleNamespace(**{key: _used_part(f"{name}.{key}", parts[key], node) for key in parts})


def _set_defaults(node: ast.FunctionDef, function: FunctionType, top: Namespace) -> None:
    """As they were when the function was defined, whatever their variables hold by now."""

    def tree(argument: ast.arg, value: Any) -> ast.expr:
        return ast.parse(top.default(argument.arg, value), mode="eval").body

    positional, named = function.__defaults__ or (), function.__kwdefaults__ or {}
    last = [*node.args.posonlyargs, *node.args.args][-len(positional) :]
    node.args.defaults = list(map(tree, last, positional))
    node.args.kw_defaults = [
        tree(one, named[one.arg]) if one.arg in named else None for one in node.args.kwonlyargs
    ]


def _own_imports(node: ast.AST) -> Iterator[Path]:
    """The folder of each module of the user's that an import within the function loads."""
    for one in ast.walk(node):
        names = [alias.name for alias in one.names] if isinstance(one, ast.Import) else []
        names += [one.module or ""] if isinstance(one, ast.ImportFrom) else []
        for name in (name.partition(".")[0] for name in names):
            spec = sys.modules[name].__spec__ if name in sys.modules else find_spec(name)
            if spec is not None:
                file = [spec.origin] if spec.origin and spec.has_location else []
                places = spec.submodule_search_locations or file
                yield from (Path(place).parent for place in places if not is_library(place))


def _names(*nodes: ast.AST) -> list[ast.Name]:
    return [one for node in nodes for one in ast.walk(node) if isinstance(one, ast.Name)]
