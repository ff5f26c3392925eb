"""The folder `captured/`, where Python's objects become files that are named by their content."""

import hashlib
import io
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from slicebound.config.sweep import CAPTURED
from slicebound.errors import InputError
from slicebound.records import Array
from slicebound.store.artifact import write_atomically


def saved(directory: Path, content: bytes, suffix: str, name: str | None = None) -> str:
    """Write the file unless it is there, and return its path from `directory`."""
    place = f"{CAPTURED}/{name or hashlib.sha256(content).hexdigest()[:24] + suffix}"
    path = directory / place
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content, path.parent)
    return place


def as_array(value: Any, name: str) -> Array:
    """From an array, a tensor, a column or nested lists. Labels may be text."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    if np.ma.is_masked(value):
        raise InputError(f"{name} has masked values. Fill them, or leave those rows out.")
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} cannot be made an array: {error}") from error
    if array.ndim == 0:
        advice = "Use .toarray()" if hasattr(value, "toarray") else "Give an array or a DataFrame"
        raise InputError(f"{name} is a {type(value).__name__}, and has no rows. {advice}.")
    if not array.dtype.hasobject:
        return array
    if (gaps := pd.isna(array)).any():
        row = np.argwhere(gaps)[0, 0]
        raise InputError(f"{name} has a missing value in row {row}. Fill it, or leave it out.")
    array = np.array(array.tolist())
    if array.dtype.hasobject:
        raise InputError(
            f"{name} holds {type(array.flat[0]).__name__} objects. Give numbers or text."
        )
    return array


def npz(arrays: Mapping[str, Array]) -> bytes:
    """The same values give the same bytes, however they lie in memory."""
    content = io.BytesIO()
    np.savez(content, **{key: np.ascontiguousarray(one) for key, one in arrays.items()})  # type: ignore[arg-type]
    return content.getvalue()


def parquet(frame: pd.DataFrame, name: str) -> bytes:
    """Without the index, which is no feature."""
    from pyarrow.parquet import write_table

    columns, content = [], io.BytesIO()
    for title, column in frame.items():
        # Parquet cannot hold the intervals that `pd.cut` makes, so they go as their names.
        if isinstance(getattr(column.dtype, "categories", column).dtype, pd.IntervalDtype):
            column = column.astype("category").cat.rename_categories(str)
        try:
            columns.append(pa.Array.from_pandas(column))
        except (pa.ArrowException, OverflowError) as error:
            raise InputError(
                f"The column {title!r} of {name} does not hold one kind of value ({error}). "
                "Convert it with .astype(float) or .astype(str)."
            ) from error
    titles = [str(title) for title in frame.columns]
    if twice := [title for title in titles if titles.count(title) > 1]:
        raise InputError(f"{name} has two columns called {twice[0]!r}. Rename one.")
    write_table(pa.table(columns, titles), content)
    return content.getvalue()
