"""A `data` section from arrays or DataFrames, which are saved as files that jobs can read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slicebound.api import files
from slicebound.api.pairing import check_pairing
from slicebound.config.fields import listed
from slicebound.errors import InputError
from slicebound.records import Array, Settings

GIVEN = ("x", "y", "x_test", "y_test", "frame", "frame_test")


def saved(given: Any, directory: Path) -> tuple[Any, list[Array]]:
    """The section, and the arrays that hold its data, whole or one column each.

    Data that is not in memory stays as it is.
    """
    if isinstance(given, tuple | list) and len(given) == 2:
        given = dict(zip("xy", given, strict=True))
    if isinstance(given, pd.DataFrame | np.ndarray | tuple):
        raise InputError(
            'give the pair (x, y), or for one DataFrame {"frame": frame, "target": "column"}'
        )
    if not isinstance(given, Mapping) or given.keys().isdisjoint(GIVEN):
        return given, []
    parts = {name: given[name] for name in GIVEN if given.get(name) is not None}
    options = {name: one for name, one in given.items() if name not in GIVEN}
    if parts.keys() not in ({*GIVEN[:2]}, {*GIVEN[:4]}, {"frame"}, {*GIVEN[4:]}):
        raise InputError(
            f"has {', '.join(parts) or 'no rows'}; give x and y, perhaps with x_test and y_test, "
            "or frame, perhaps with frame_test"
        )
    if "frame" in parts:
        return _table(parts, options, directory)
    if isinstance(parts["x"], pd.DataFrame):
        target = _target_name(parts["x"], parts["y"])
        ends = [end for end in ("", "_test") if f"x{end}" in parts]
        frames = {f"x{end}": _with_target(parts, end, target) for end in ends}
        return _table(frames, options | {"target": target}, directory)
    arrays = {name: files.as_array(one, name) for name, one in parts.items()}
    path = directory / files.saved(directory, files.npz(arrays), ".npz")
    return {"name": "arrays", "path": path} | options, [*arrays.values()]


def _table(frames: Settings, options: Settings, directory: Path) -> tuple[Settings, list[Array]]:
    section, rows = {"name": "table"} | options, []
    for (name, frame), key in zip(frames.items(), ("path", "test_path"), strict=False):
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"{name} is a {type(frame).__name__}, and must be a DataFrame")
        section[key] = directory / files.saved(directory, files.parquet(frame, name), ".parquet")
        rows += [column.to_numpy() for _, column in frame.items()]
        rows.append(frame.loc[:, frame.columns != options.get("target")].to_numpy())
    if categorical := _categorical(next(iter(frames.values())), options):
        section["categorical"] = categorical
    return section, rows


def _categorical(frame: pd.DataFrame, options: Settings) -> list[str]:
    """A file cannot say that 1, 2, 3 or "007" are names, but a DataFrame's types do."""
    unused = {str(one) for key in ("drop", "text", "group") for one in listed(options.get(key, []))}
    found = [*map(str, listed(options.get("categorical", [])))]
    for title, column in frame.items():
        is_class = title == options.get("target") and options.get("task") != "regression"
        is_name = is_class and pd.api.types.is_string_dtype(column)
        if str(title) not in unused and (is_name or isinstance(column.dtype, pd.CategoricalDtype)):
            found.append(str(title))
    return list(dict.fromkeys(found))


def _target_name(x: pd.DataFrame, y: Any) -> str:
    name = getattr(y, "name", None)
    if name is not None and name in x.columns:
        raise InputError(f"x still holds the target column {name!r}; drop it from x")
    name = "target" if name is None else str(name)
    while name in map(str, x.columns):
        name += "_"
    return name


def _with_target(parts: Settings, end: str, target: str) -> pd.DataFrame:
    x, y = parts[f"x{end}"], parts[f"y{end}"]
    if not isinstance(x, pd.DataFrame):
        raise InputError(f"x is a DataFrame, so x{end} must be one too")
    y = y.squeeze(axis=1) if isinstance(y, pd.DataFrame) else y
    if isinstance(y, pd.Series):
        check_pairing(x.index, f"x{end}", y.index, f"y{end}")
    labels = y.array if isinstance(y, pd.Series) else files.as_array(y, f"y{end}")
    if labels.shape not in ((len(x),), (len(x), 1)):
        raise InputError(f"x{end} has {len(x):,} rows, and y{end} the shape {labels.shape}")
    frame = x.copy(deep=False)
    frame[target] = labels
    return frame
