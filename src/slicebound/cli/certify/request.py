"""From the arguments of `certify` to the sections of a config, and from its errors back."""

import re
import shlex
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from slicebound.cli.certify.candidates import Task
from slicebound.cli.certify.encoders import front_end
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
}


def task_of(options: Namespace) -> Task:
    """Paths are made absolute, so that the config runs anywhere."""
    path: Path = options.data
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    given = {key: getattr(options, key) for key in TABLE_KEYS if getattr(options, key)}
    given |= {"header": options.header == "yes"} if options.header else {}
    name = "images" if path.is_dir() else "arrays" if path.suffix.lower() == ".npz" else "table"
    if name == "table" and "target" not in given:
        raise InputError("Name the column to predict, with --target COLUMN.")
    if name != "table" and given:
        raise InputError(f"{path} is no table, so it has no columns. Remove --{next(iter(given))}.")
    if name == "arrays" and options.test:
        raise InputError(f"Save the test set in {path}, as x_test and y_test, and remove --test.")
    if name == "images" and options.error_scale is not None:
        raise InputError("Pictures in folders have classes, and no numbers. Remove --error-scale.")
    data = {"name": name, "path": str(path.absolute()), **given, "sampling": "all"}
    data |= {"test_path": str(options.test.absolute())} if options.test else {}
    if options.error_scale is not None:
        data |= {"task": "regression", "error_scale": options.error_scale}
    if not 0 < options.delta < 1 or options.seed < 0:
        raise InputError("--delta must lie between 0 and 1, and --seed must be 0 or more.")
    with errors_in_flags():
        chosen = front_end(data, options.encoder)
    # An encoder of pictures takes pixels as they are.
    data["standardize"] = name == "table" or chosen.features is None
    sections = {"data": data} | ({"features": chosen.features} if chosen.features else {})
    return Task(sections, options.seed, options.delta, chosen.choices)


def in_flags(message: str) -> str:
    """A message about a config, for someone who typed flags.

    The candidates share their data, so a problem that each of them has is told once.
    """
    listed = message.removeprefix("The config cannot be used:\n  ")
    problems = re.split(r"(?:^|\n  )experiments\.\w+\.", listed) if listed != message else [message]
    named = (re.sub("^features: ", "--encoder: ", one.removeprefix("data: ")) for one in problems)
    text = "\n".join(dict.fromkeys(filter(None, named)))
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
