"""Write the JSON schema and the manual's config page from the models: `make schema`."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from slicebound.config.extent import MOST_BYTES, MOST_LEVELS, MOST_VALUES
from slicebound.config.fields import Section
from slicebound.config.models import MOST_CONVNET_WEIGHTS
from slicebound.config.schema import Config
from slicebound.records import Settings

SCHEMA = Path("config/schema.json")
PAGE = Path("docs/configuration.md")
INTRODUCTION = f"""\
# Configuration

<!-- Written by `make schema` from src/slicebound/config. -->

A config is checked before any job starts, and unknown keys are errors. Where a list is expected, a
single value will do, and a bare name stands for `{{name: ...}}`. Relative paths start at the working
directory. A `--configfile` that has `experiments` replaces the default experiments.

## How values are read

A config is a YAML or JSON file, saved as UTF-8. Each value is read as its key needs it, so
`n: 010` is ten, while `target: 010` is the column whose heading is 010.

| You write | It means |
|---|---|
| `010`, `1_000`, `1e3` or `0x10`, as a number | 10, 1000, 1000 and 16 |
| `1:30`, `1,000` or `[1,024]`; `10.000` as a whole number | It could mean two things, so it is refused. |
| `no`, `007`, `1.10` or `2024-01-01`, as a name, a column or a path | That text, exactly as typed |
| `true`, `yes` or `on`, and `false`, `no` or `off`, as a switch | True, and false |
| nothing, `null` or `~` | No value. A column called null needs quotes. |
| the same key twice in one section | It is refused, with both line numbers. |

The names of experiments, figures and estimators' labels become file names and table cells. They
may have up to 64 letters of any script, digits, `_` and `-`, and a point between two digits. An
accented letter is stored in its composed form (Unicode's NFC), whichever way it was typed.

## Limits on a config

| What | Limit |
|---|---|
| The size of a file | {MOST_BYTES:,} bytes |
| Sections and lists inside one another | {MOST_LEVELS} levels |
| The config with every alias (`*name`) and merge (`<<`) written out | {MOST_VALUES:,} keys and values, and {MOST_BYTES:,} characters |
| The entries of `hidden`, `channels`, `levels` or `figures` | 1,000 each |
| The weights of a `convnet` | {MOST_CONVNET_WEIGHTS:,} |
| Jobs, memory and time | These are set under [`limits`](#limits), where you can raise them. |

`slicebound run` checks a file before Snakemake sees it. If you start `snakemake` yourself, or use
the workflow as a module, Snakemake reads the file first. slicebound then reads it again, so the
values and limits above still apply, with these exceptions:

- A file that Snakemake cannot read never reaches slicebound. Very deep nesting, a section that
  contains itself, or a name that looks like an impossible date ends in a traceback. A huge file,
  or sections that multiply through aliases, can take minutes and all of the machine's memory. Use
  `slicebound run` for a file that you did not write.
- What the Python code of another workflow computes from its config comes from Snakemake's reading,
  in which `010` is eight. Hand the module a whole section, as in `config["slicebound"]`.
- The values of a Snakemake template (`__use_yte__`) are taken as Snakemake computes them.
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

    return widen(_described())


def page() -> str:
    plain = _described()
    return "\n".join([INTRODUCTION, *_section("Top level", plain, plain["$defs"])])


def files() -> dict[Path, str]:
    return {SCHEMA: json.dumps(schema(), indent=1, ensure_ascii=False) + "\n", PAGE: page()}


def _described() -> Settings:
    """The schema with each key's docstring, which pydantic would look up at every start."""
    whole, sections = Config.model_json_schema(), [Section]
    for section in sections:
        sections += section.__subclasses__()
    for section in sections:
        own = whole if section is Config else whole["$defs"].get(section.__name__, {})
        for owner in filter(sections.__contains__, reversed(section.__mro__) if own else ()):
            lines = ast.iter_child_nodes(ast.parse(inspect.getsource(owner)).body[0])
            for pair in pairwise(lines):
                match pair:
                    case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                        field = own["properties"][key] | {"description": inspect.cleandoc(text)}
                        own["properties"][key] = dict(sorted(field.items()))
    return whole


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
