"""Inputs and labels from a NumPy .npz archive, which is never unpickled."""

import math
import re
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from slicebound.data import validation
from slicebound.data.dataset import Dataset
from slicebound.data.tokens import as_tokens
from slicebound.errors import InputError
from slicebound.records import Array, Arrays

MAX_BYTES = 4_000_000_000
_NAMES = ("x", "y", "x_test", "y_test")
_SAVE = "Save it with numpy.savez(path, x=x, y=y)."
_HEADER_BYTES = 10_012
"""NumPy refuses a longer header."""


def load(*, path: str, tokens: bool = False, task: validation.Task = "classification") -> Dataset:
    """Read `x` and `y`, and `x_test` and `y_test` if present.

    `tokens` keeps x as int64. Under `task="regression"`, y is float64, with no class names.
    """
    arrays = _read(path)
    x = _inputs(path, "x", arrays["x"], np.dtype(np.int64) if tokens else None)
    targets = _amounts if task == "regression" else _labels
    y = targets(path, "y", arrays["y"], len(x))
    test_x = test_y = None
    if "x_test" in arrays:
        test_x = _inputs(path, "x_test", arrays["x_test"], x.dtype)
        if test_x.shape[1:] != x.shape[1:]:
            raise InputError(
                f"{path}: x_test has rows of shape {test_x.shape[1:]}, but x has {x.shape[1:]}. "
                "Give them the same shape."
            )
        test_y = targets(path, "y_test", arrays["y_test"], len(test_x))
    if task == "regression":
        validation.check_varies(f"{path}: y", y)
        return Dataset(x, y, (), test_x, test_y)
    classes, y = validation.number_classes(f"{path}: y", y)
    notes: list[str] = []
    if test_y is not None:
        if (test_y.dtype.kind == "U") != (classes.dtype.kind == "U"):
            raise InputError(
                f"{path}: only one of y and y_test holds text. Give them the same type."
            )
        test_y, notes = validation.number_test_classes(f"{path}: y_test", test_y, classes)
    return Dataset(x, y, tuple(map(str, classes)), test_x, test_y, notes=(*notes,))


def load_inputs(path: str, tokens: bool = False) -> Array:
    """`x` alone, to predict on."""
    x = _read(path, inputs_only=True)["x"]
    return _inputs(path, "x", x, np.dtype(np.int64) if tokens else None)


def _read(path: str, inputs_only: bool = False) -> Arrays:
    with validation.reading(path, ".npz archive", _SAVE), Path(path).open("rb") as file:
        listing = ZipFile(file)
        members = _members(path, listing.namelist(), inputs_only)
        size = sum(listing.getinfo(member).file_size for member in members.values())
        validation.check_size(path, size, MAX_BYTES, "bytes uncompressed")
        for name, member in members.items():
            with listing.open(member) as stream:
                _check_header(f"{path}: {name}", stream.read(_HEADER_BYTES).partition(b"}")[0])
        archive: NpzFile = NpzFile(file, allow_pickle=False)
        return {name: np.asarray(archive[member]) for name, member in members.items()}


def _members(path: str, files: list[str], inputs_only: bool) -> dict[str, str]:
    stored = {file.removesuffix(".npy"): file for file in files}
    # scikit-learn's users write X, but an exact name wins.
    members = {name.lower(): member for name, member in stored.items()} | stored
    # A test set under other names must not pass as no test set.
    has_test = any("test" in name.lower().split("_") for name in stored)
    names = _NAMES[:1] if inputs_only else _NAMES if has_test else _NAMES[:2]
    for name in names:
        if name not in members:
            raise InputError(
                f"{path} has no array named {name}; it has {validation.listed([*stored]) or 'none'}"
                ". Name the arrays x and y, and a test set x_test and y_test."
            )
    return {name: members[name] for name in names}


def _check_header(where: str, header: bytes) -> None:
    """Refuse an array by the text before its values, since NumPy has no limit of its own."""
    if b"'|O'" in header:
        raise InputError(
            f"{where} holds Python objects, which are not loaded because unpickling can run code. "
            "Convert it before saving, with .astype(float) for numbers or "
            "numpy.array(labels, dtype=str) for text."
        )
    shape = re.findall(rb"\d+", b"".join(re.findall(rb"shape.:\s*\((.*?)\)", header)))
    validation.check_size(where, math.prod(map(int, shape)), validation.MAX_ARRAY_VALUES, "values")


def _inputs(path: str, name: str, x: Array, dtype: np.dtype | None = None) -> Array:
    if x.dtype.kind not in "biuf":
        raise InputError(
            f"{path}: {name} has type {x.dtype}. Save real numbers, or use a CSV file for text."
        )
    if x.ndim == 0 or x.size == 0:
        raise InputError(f"{path}: {name} has shape {x.shape}. Save one row for each example.")
    if dtype == np.int64:
        return as_tokens(f"{path}: {name}", x)
    if dtype is None:
        dtype = np.dtype(np.float64 if x.dtype.kind == "f" and x.itemsize >= 8 else np.float32)
    with np.errstate(over="ignore"):
        converted = np.ascontiguousarray(x, dtype=dtype)
    finite = np.isfinite(converted)
    if not finite.all():
        index = np.unravel_index(finite.argmin(), x.shape)
        raise InputError(
            f"{path}: {name}[{', '.join(map(str, index))}] is {x[index]}, not a finite {dtype}. "
            "Correct it."
        )
    return converted[:, None] if x.ndim == 1 else converted


def _amounts(path: str, name: str, y: Array, rows: int) -> Array:
    if y.shape not in ((rows,), (rows, 1)) or y.dtype.kind not in "biuf":
        raise InputError(
            f"{path}: {name} has shape {y.shape} and type {y.dtype}, and its inputs have {rows:,} "
            "rows. For `task: regression`, save one real number for each row."
        )
    return _inputs(path, name, y, np.dtype(np.float64)).reshape(rows)


def _labels(path: str, name: str, y: Array, rows: int) -> Array:
    if y.shape not in ((rows,), (rows, 1)):
        hint = " For one-hot labels, save argmax(axis=1)." if y.shape[:1] == (rows,) else ""
        raise InputError(
            f"{path}: {name} has shape {y.shape}, but its inputs have {rows:,} rows. "
            f"Save one label for each row.{hint}"
        )
    y = y.reshape(rows)
    if y.dtype.kind in "biu":
        return y
    if y.dtype.kind == "f":
        valid = (y == np.round(y)) & (np.abs(y) < np.float64(2**53))
    elif y.dtype.kind in "SU":
        y = np.strings.decode(y, "utf-8", "backslashreplace") if y.dtype.kind == "S" else y
        # Converting a pandas column to text writes its gaps as "nan" or "<NA>".
        valid = ~np.isin(np.strings.strip(y), ["", "nan", "<NA>"])
    else:
        raise InputError(f"{path}: {name} has type {y.dtype}. Save integers, booleans or text.")
    if not valid.all():
        row = int(valid.argmin())
        raise InputError(
            f"{path}: {name}[{row}] is {validation.quoted(y[row])}, which is not a class label. "
            "Give each row a whole number or a name, or set `task: regression` to predict a number."
        )
    return y.astype(np.int64) if y.dtype.kind == "f" else y
