"""Say what pydantic found wrong with a config, in terms of the keys that the user wrote."""

import re
from difflib import get_close_matches
from functools import cache
from typing import Any

from pydantic_core import ErrorDetails

from slicebound.config.data import Table
from slicebound.config.extent import shortened, shown
from slicebound.config.fields import Section
from slicebound.config.learner import Train
from slicebound.config.schema import Config

FILE_FORMS = {
    r"\.(csv|tsv|txt)$": "name: table, path: {}, target: COLUMN",
    r"\.npz$": "name: arrays, path: {}",
    r"\.py\b": "name: custom, factory: {}",
}
# Keys of these sections are often put directly in the experiment.
HOMES: dict[str, type[Section]] = {"train": Train, "data": Table}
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
    "int_parsing_size": "a smaller number",
    "finite_number": "a finite number",
}


def explain(detail: ErrorDetails, raw: Any) -> tuple[str, str]:
    """The key at fault, and what to do about it."""
    kind, given, context = detail["type"], detail["input"], detail.get("ctx", {})
    key = _key(detail["loc"], raw, kind == "missing")
    if kind in ("extra_forbidden", "invalid_key") and str(last := detail["loc"][-1]).isdecimal():
        fix = f"has a stray {shortened(str(last))}; write numbers with a point and no comma, as 0.1"
        return key.rpartition(".")[0] or key, fix
    if kind in ("extra_forbidden", "invalid_key"):
        if detail["loc"][:1] == ("experiments",) and len(detail["loc"]) == 3:
            for section, model in HOMES.items():
                if detail["loc"][-1] in model.model_fields:
                    return key, f"is not a known key here; it belongs under {section}"
        return key, "is not a known key" + suggestion(detail["loc"][-1], _known(detail["loc"][:-1]))
    if kind == "missing":
        return key, "is missing; add it"
    if kind == "union_tag_not_found":
        file = given.get("path") or given.get("factory") if isinstance(given, dict) else None
        return f"{key}.name", f"is missing; add {_file_form(file).partition(',')[0] or 'it'}"
    if kind in ("union_tag_invalid", "literal_error"):
        choices = context.get("expected_tags") or context["expected"].replace(" or ", ", ")
        wrong = given.get("name") if "tag" in context else given
        if kind == "union_tag_invalid" and (form := _file_form(wrong)):
            return key, f"names a file; write it as {{{form.format(shown(wrong))}}}"
        return key, f"{shown(wrong)} is not a choice" + suggestion(
            wrong, choices.replace("'", "").split(", ")
        )
    if kind == "value_error" and given is not None:
        return key, str(context["error"])
    if given is None or (isinstance(given, list) and given == [None]):
        return key, "is blank; give it a value, or remove it"
    if kind == "too_long":
        return key, f"has {len(given):,} entries; give at most {context['max_length']:,}"
    if kind == "too_short":
        return key, "is empty; give at least one"
    wanted = EXPECTED.get(kind) or detail["msg"].partition(" should be ")[2] or detail["msg"]
    wanted = wanted.replace("greater than or equal to", "at least")
    return key, f"must be {wanted.replace('less than or equal to', 'at most')}, not {shown(given)}"


def _file_form(file: object) -> str:
    """The section that a file of this name calls for, or ""."""
    forms = (form for end, form in FILE_FORMS.items() if re.search(end, str(file), re.IGNORECASE))
    return next(forms, "")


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


@cache
def _known(location: tuple[int | str, ...]) -> list[str]:
    """The keys of the section at a pydantic location, read from the schema."""
    schema = Config.model_json_schema()

    def section(node: Any) -> Any:
        if "$ref" in node:
            return schema["$defs"][node["$ref"].rpartition("/")[2]]
        inner = [node["items"]] if "items" in node else node.get("anyOf")
        return section(inner[0]) if inner else node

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


def suggestion(wrong: object, choices: list[str]) -> str:
    word = shortened(str(wrong)).lower()
    close = get_close_matches(word, choices)
    # `projections` is nearer in spelling to `projection`, and in meaning to `num_projections`.
    close.sort(key=lambda choice: word not in choice)
    return f"; the nearest is {close[0]}" if close else f"; choose from {', '.join(choices)}"
