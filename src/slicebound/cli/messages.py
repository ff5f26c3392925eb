"""Messages about a config's keys, for someone who typed flags."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import yaml

from slicebound.errors import InputError

TABLE_KEYS = (
    "target",
    "text",
    "group",
    "drop",
    "categorical",
    "keep",
    "missing",
    "sheet",
    "decimal",
    "separator",
)
REPEATED = ("drop", "categorical", "keep")
FLAGS = {
    "header: false": "--header no",
    "header: true": "--header yes",
    "task: regression": "--error-scale SIZE",
    "test_path": "--test",
    "path": "DATA",
    "by": "--by",
    "prompt": "--prompt",
    "words": "--word",
    "max_length": "--max-length",
}
# So few groups are more likely subgroups, such as the sexes, than units such as patients.
FEW_GROUPS = 50


def in_flags(message: str) -> str:
    """A message about a config, for someone who typed flags.

    The candidates share their data, so a problem that each of them has is told once.
    """
    listed = message.removeprefix("The config cannot be used:\n  ")
    problems = re.split(r"(?:^|\n  )experiments\.\w+\.", listed) if listed != message else [message]
    named = (re.sub("^features: ", "--encoder: ", one.removeprefix("data: ")) for one in problems)
    text = "\n".join(dict.fromkeys(filter(None, named)))
    text = re.sub(r"(?m)^model\.max_length:", "--max-length", re.sub("(?m)^d: ", "--d ", text))
    text = text.replace("; lower it, or use full", "; lower it")
    text = re.sub(r"(?m)^model(?:\.\w+)?: (the |a )?", lambda one: (one[1] or "").title(), text)
    text = text.replace("certificate.by:", "--by").replace("certificate.per_class:", "--per-class")
    return re.sub(r"`([a-z_]+)(?:: ([^`\n]+))?`", _as_flag, text)


def _as_flag(found: re.Match[str]) -> str:
    """`group: patient id` becomes --group 'patient id'."""
    key, value = found.groups()
    if key not in TABLE_KEYS:
        return FLAGS.get(found[0].strip("`"), found[0])
    if value is None:
        return f"--{key}"
    values = [value]
    if value.startswith(("'", '"')) or (key in REPEATED and value.startswith("[")):
        with suppress(yaml.YAMLError):
            read = yaml.load(value, yaml.BaseLoader)
            values = [*map(str, read if isinstance(read, list) else [read])]
    # Apart from its flag, a value that starts with a dash would be taken for another flag.
    return " ".join(f"--{key}{'=' if one[:1] == '-' else ' '}{shlex.quote(one)}" for one in values)


@contextmanager
def errors_in_flags() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(in_flags(str(error))) from None


def few_groups(group: str | None, count: int) -> list[str]:
    """A pointer to --by, if --group left only `count` rows."""
    if group is None or count >= FEW_GROUPS:
        return []
    column = shlex.quote(group)
    return [
        f"--group {column} says that rows which share a value there are not independent, so just "
        f"one row of each is used. For a claim about each value, give --by {column} instead."
    ]


@contextmanager
def group_hint(group: str | None) -> Iterator[None]:
    """The same, if it left too few rows to train on."""
    try:
        yield
    except InputError as error:
        hint = few_groups(group, 0) * bool(
            re.search("independent rows|group is missing", str(error))
        )
        raise InputError(" ".join([str(error), *hint])) from None
