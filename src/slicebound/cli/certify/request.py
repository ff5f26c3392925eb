"""From the arguments of `certify` to the sections of a config."""

from argparse import Namespace
from pathlib import Path

from slicebound.cli.certify.candidates import Task
from slicebound.cli.certify.encoders import front_end
from slicebound.cli.messages import TABLE_KEYS, errors_in_flags
from slicebound.errors import InputError
from slicebound.records import Settings


def sample_of(options: Namespace, name: str) -> Settings:
    """The `data` section. Paths are made absolute, so that the config runs anywhere."""
    data = {"name": name, "path": str(options.data.absolute()), **_table_keys(options)}
    test = {"test_path": str(options.test.absolute())} if options.test else {}
    return data | {"sampling": "all"} | test


def _table_keys(options: Namespace) -> Settings:
    given = {key: value for key in TABLE_KEYS if (value := getattr(options, key, None))}
    return given | ({"header": options.header == "yes"} if options.header else {})


def task_of(options: Namespace) -> Task:
    path: Path = options.data
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    given = _table_keys(options)
    name = "images" if path.is_dir() else "arrays" if path.suffix.lower() == ".npz" else "table"
    if name == "table" and "target" not in given:
        raise InputError("Name the column to predict, with --target COLUMN.")
    if name != "table" and given:
        raise InputError(f"{path} is no table, so it has no columns. Remove --{next(iter(given))}.")
    if name == "arrays" and options.test:
        raise InputError(f"Save the test set in {path}, as x_test and y_test, and remove --test.")
    if name == "images" and options.error_scale is not None:
        raise InputError("Pictures in folders have classes, and no numbers. Remove --error-scale.")
    data = sample_of(options, name)
    if options.error_scale is not None:
        data |= {"task": "regression", "error_scale": options.error_scale}
    for flag in (flag for flag in ("versus", "options") if getattr(options, flag)):
        raise InputError(f"--{flag} is for a model that was trained elsewhere. Add --prediction.")
    further = {key: getattr(options, key) for key in ("per_class", "by") if getattr(options, key)}
    with errors_in_flags():
        chosen = front_end(data, options.encoder)
    # An encoder of pictures takes pixels as they are.
    data["standardize"] = name == "table" or chosen.features is None
    sections = {"data": data} | ({"features": chosen.features} if chosen.features else {})
    return Task(sections, options.seed, options.delta, chosen.choices, further)
