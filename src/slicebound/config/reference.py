"""Write the JSON schema and the manual's config page from the models: `make schema`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from slicebound.config.schema import Config
from slicebound.records import Settings

SCHEMA = Path("config/schema.json")
PAGE = Path("docs/configuration.md")
INTRODUCTION = """\
# Configuration

<!-- Written by `make schema` from src/slicebound/config. -->

A config is checked before any job starts, and unknown keys are errors. Where a list is expected, a
single value will do, and a bare name stands for `{name: ...}`. Relative paths start at the working
directory. A `--configfile` that has `experiments` replaces the default experiments.
"""
TYPES = {"integer": "whole number", "string": "text", "boolean": "true, false", "object": "mapping"}
LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "exclusiveMaximum": "<", "maximum": "≤"}


def schema() -> Settings:
    """The models' schema, widened by the shorthands that validation accepts."""

    def widen(node: Any) -> Any:
        if not isinstance(node, dict):
            return [widen(item) for item in node] if isinstance(node, list) else node
        wide = {key: widen(value) for key, value in node.items()}
        notes = {key: wide[key] for key in ("description", "default") if key in wide}
        if node.get("type") == "array":
            return {"anyOf": [wide, wide["items"]]} | notes
        if "discriminator" in node:
            return {"anyOf": [wide, {"enum": list(node["discriminator"]["mapping"])}]} | notes
        if node.get("$ref", "").endswith("/Projection"):
            return {"anyOf": [wide, {"enum": ["haar", "kronecker"]}]} | notes
        return wide

    return widen(Config.model_json_schema())


def page() -> str:
    plain = Config.model_json_schema()
    return "\n".join([INTRODUCTION, *_section("Top level", plain, plain["$defs"])])


def files() -> dict[Path, str]:
    return {SCHEMA: json.dumps(schema(), indent=1, ensure_ascii=False) + "\n", PAGE: page()}


def _section(path: str, model: Settings, models: Settings) -> Iterator[str]:
    fields = dict(model["properties"])
    name = fields.pop("name", None)
    yield f"## {path}: {_values(name)}" if name else f"## {path}"
    yield f"\n{_one_line(model['description'])}\n"
    if fields:
        yield "| Key | Values | Default | Meaning |\n|---|---|---|---|"
        for key, field in fields.items():
            default = "required" if key in model.get("required", ()) else _default(field)
            yield f"| `{key}` | {_values(field)} | {default} | {_one_line(field['description'])} |"
        yield ""
    for key, field in fields.items():
        for reference in _references(field):
            yield from _section(f"`{key}`", models[reference], models)


def _references(field: Settings) -> Iterator[str]:
    if "$ref" in field:
        yield field["$ref"].rpartition("/")[2]
    children = [field.get("items"), field.get("additionalProperties")]
    for child in (*children, *field.get("anyOf", ()), *field.get("oneOf", ())):
        if isinstance(child, dict):
            yield from _references(child)


def _values(field: Settings) -> str:
    if any(_references(field)):
        return "see below"
    if "anyOf" in field:
        return " or ".join(_values(one) for one in field["anyOf"] if one.get("type") != "null")
    if "const" in field or "enum" in field:
        return ", ".join(f"`{value}`" for value in field.get("enum") or [field["const"]])
    if field["type"] == "array":
        return f"list of {_values(field['items'])}"
    limits = [
        f"{sign} {field[key]:.10g}" for key, sign in LIMITS.items() if field.get(key, 1e9) < 1e9
    ]
    return " ".join([TYPES.get(field["type"]) or field["type"], " and ".join(limits)]).strip()


def _default(field: Settings) -> str:
    default = field.get("default")
    if isinstance(default, list) and default and isinstance(default[0], dict):
        default = default[0]
    if isinstance(default, dict):
        default = default.get("name")
    return "" if default is None else f"`{json.dumps(default).replace(chr(34), '')}`"


def _one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
