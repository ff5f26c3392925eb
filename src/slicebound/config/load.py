"""Validate a config, and explain what is wrong with it in a few lines."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from slicebound.config import combinations
from slicebound.config.schema import Config
from slicebound.errors import InputError

MOST_PROBLEMS = 8
FILE_FORMS = {
    r"\.(csv|tsv|txt)$": "name: table, path: {!r}, target: COLUMN",
    r"\.npz$": "name: arrays, path: {!r}",
    r"\.py\b": "name: custom, factory: {!r}",
}
EXPECTED = {
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "int_from_float": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "string_type": "text (put it in quotes)",
    "dict_type": "a section of `key: value` lines",
    "model_type": "a section of `key: value` lines",
    "model_attributes_type": "a name, or a section of `key: value` lines",
    "finite_number": "a finite number",
}


def validate(raw: Mapping[str, Any]) -> Config:
    """Raises InputError, naming each key at fault and its fix."""
    try:
        config = Config.model_validate(_plain(raw))
    except ValidationError as error:
        raise refusal(_explain(detail, _plain(raw)) for detail in error.errors()) from None
    found = [
        (f"experiments.{name}.{key}", fix)
        for name, experiment in config.experiments.items()
        for key, fix in combinations.problems(experiment)
    ]
    if len({name.casefold() for name in config.experiments}) < len(config.experiments):
        found.append(("experiments", "two names differ only in case, and could share a folder"))
    if found:
        raise refusal(found)
    return config


def refusal(problems: Iterable[tuple[str, str]]) -> InputError:
    first: dict[str, str] = {}
    for key, fix in problems:
        first.setdefault(key, fix)
    lines = [f"  {key}: {fix.rstrip('.')}." for key, fix in first.items()]
    if len(lines) > MOST_PROBLEMS:
        lines[MOST_PROBLEMS:] = [f"  ... and {len(lines) - MOST_PROBLEMS} more."]
    return InputError("\n".join(["The config cannot be used:", *lines]))


def read_file(path: Path) -> dict[str, Any]:
    """A YAML or JSON config. A repeated key is refused, since YAML would keep only the last."""
    try:
        # Snakemake reads the same file, and only as UTF-8.
        content = path.read_text(encoding="utf-8")
        if content.lstrip().startswith("{"):
            # JSON may be indented with tabs, which YAML forbids.
            content = content.replace("\t", " ")
        if repeated := list(_repeated_keys(yaml.compose(content, yaml.SafeLoader), set())):
            raise refusal(repeated)
        raw = yaml.safe_load(content)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Cannot read line {line} of the config {path}. Save it as UTF-8."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"Cannot read the config {path}: {error}") from None
    if not isinstance(raw, dict):
        raise InputError(f"The config {path} must hold `key: value` lines, such as `experiments:`.")
    return raw


def _repeated_keys(node: yaml.Node | None, visited: set[int]) -> Iterator[tuple[str, str]]:
    if id(node) in visited or not isinstance(node, yaml.CollectionNode):
        return
    visited.add(id(node))
    lines: dict[str, int] = {}
    for child in node.value:
        if isinstance(node, yaml.MappingNode):
            key, child = child
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines and name != "<<":
                yield name, f"is set twice, on lines {lines[name]} and {line}; remove or rename one"
            lines[name] = line
        yield from _repeated_keys(child, visited)


def _plain(value: Any) -> Any:
    """Plain dictionaries and lists, whatever containers Snakemake used."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _explain(detail: ErrorDetails, raw: Any) -> tuple[str, str]:
    kind, given, context = detail["type"], detail["input"], detail.get("ctx", {})
    key = _key(detail["loc"], raw, kind == "missing")
    if kind == "extra_forbidden":
        return key, "is not a known key" + _suggest(detail["loc"][-1], _known(detail["loc"][:-1]))
    if kind == "invalid_key":
        return key.rpartition(".")[0], f"has a stray {given}; write a decimal with a point, as 0.1"
    if kind == "missing":
        return key, "is missing; add it"
    if kind == "union_tag_not_found":
        return f"{key}.name", "is missing; add it"
    if kind in ("union_tag_invalid", "literal_error"):
        choices = context.get("expected_tags") or context["expected"].replace(" or ", ", ")
        wrong = context.get("tag", given)
        for ending, form in FILE_FORMS.items():
            if kind == "union_tag_invalid" and re.search(ending, str(wrong), re.IGNORECASE):
                return key, f"names a file; write it as {{{form.format(wrong)}}}"
        return key, f"{wrong!r} is not a choice" + _suggest(
            wrong, choices.replace("'", "").split(", ")
        )
    if kind == "value_error" and given is not None:
        return key, str(context["error"])
    if given is None or given == [None]:
        return key, "is blank; give it a value, or remove it"
    if kind == "too_short":
        return key, "is empty; give at least one"
    wanted = EXPECTED.get(kind) or detail["msg"].partition(" should be ")[2] or detail["msg"]
    wanted = wanted.replace("greater than or equal to", "at least")
    return key, f"must be {wanted.replace('less than or equal to', 'at most')}, not {given!r:.60}"


def _key(location: tuple[int | str, ...], raw: Any, is_missing: bool) -> str:
    """The path as the user wrote it: pydantic's also names the branches of unions."""
    names = []
    for depth, step in enumerate(location):
        if isinstance(raw, dict) and step in raw and raw.get("name") != step:
            names.append(str(step))
            raw = raw[step]
        elif isinstance(raw, list) and isinstance(step, int):
            raw = raw[step]
        elif is_missing and depth == len(location) - 1:
            names.append(str(step))
    return ".".join(names)


def _known(location: tuple[int | str, ...]) -> list[str]:
    """The keys of the section at a pydantic location, read from the schema."""
    schema = Config.model_json_schema()

    def section(node: Any) -> Any:
        while "properties" not in node and not {"discriminator", "additionalProperties"} & set(
            node
        ):
            if "$ref" in node:
                node = schema["$defs"][node["$ref"].rpartition("/")[2]]
            else:
                node = node["items"] if "items" in node else node["anyOf"][0]
        return node

    node = schema
    for step in location:
        if "discriminator" in node:
            if isinstance(step, str):
                node = section({"$ref": node["discriminator"]["mapping"][step]})
        else:
            node = section(
                node["properties"][step] if "properties" in node else node["additionalProperties"]
            )
    return list(node["properties"])


def _suggest(wrong: object, choices: list[str]) -> str:
    word = str(wrong).lower()
    close = get_close_matches(word, choices)
    # `projections` is nearer in spelling to `projection`, and in meaning to `num_projections`.
    close.sort(key=lambda choice: word not in choice)
    return f"; the nearest is {close[0]}" if close else f"; choose from {', '.join(choices)}"
