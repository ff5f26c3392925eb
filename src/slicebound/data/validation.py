"""Checks and wording that the readers of users' files share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import numpy as np

from slicebound.errors import InputError
from slicebound.records import Array

MAX_ARRAY_VALUES = 500_000_000

Task = Literal["classification", "regression"]


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def listed(values: Sequence[object]) -> str:
    shown = ", ".join(map(quoted, values[:10]))
    return shown if len(values) <= 10 else f"{shown} and {len(values) - 10:,} more"


@contextmanager
def reading(path: object, kind: str, advice: str = "Save or download it again.") -> Iterator[None]:
    """Name the file in whatever a library raises on it: damage takes many types of exception."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(
                f"{path} cannot be read ({error.strerror}). Check the path."
            ) from error
        cause = str(error)[:200] or type(error).__name__
        raise InputError(f"{path} is not an intact {kind} ({cause}). {advice}") from error


def check_size(where: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(
            f"{where} holds {size:,} {unit}, and the limit is {limit:,}. "
            "Use fewer rows or features."
        )


def check_classes(where: str, names: Sequence[str]) -> None:
    if len(names) < 2:
        raise InputError(
            f"{where} has a single class, {listed(names)}. Classification needs at least two."
        )


def check_varies(where: str, y: Array) -> None:
    if y.min() == y.max():
        raise InputError(
            f"{where} is {y[0]:g} in every row. Regression needs a target that varies."
        )


def number_classes(where: str, labels: Array) -> tuple[Array, Array]:
    """The sorted distinct labels, and each row's position among them."""
    classes, y = np.unique(labels, return_inverse=True)
    check_classes(where, [str(label) for label in classes[:2]])
    return classes, y.astype(np.int64)


def number_test_classes(where: str, labels: Array, classes: Array) -> tuple[Array, list[str]]:
    """Each test label's position among the training classes or else −1, and a note on those."""
    y = np.where(np.isin(labels, classes), np.searchsorted(classes, labels), -1).astype(np.int64)
    return y, unknown_classes(f"{where}[{y.argmin()}]", labels[y.argmin()], y, classes.tolist())


def unknown_classes(place: str, example: object, y: Array, classes: Sequence[object]) -> list[str]:
    """A note on the test labels y that are −1. They are scored, unless there are no others."""
    told = f"{place}: {quoted(example)} is not among the training classes, {listed(classes)}."
    if (y < 0).all():
        raise InputError(f"{told} Nor is any other test label. Spell the classes alike in both.")
    count = f"Test rows of such classes, {(y < 0).sum():,} of {len(y):,}, count as errors."
    return [f"{told} {count} If a class is only spelled differently, correct it."] * bool(
        y.min() < 0
    )
