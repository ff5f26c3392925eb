"""Checks and wording that the readers of users' files share."""

from collections.abc import Sequence

import numpy as np

from slicebound.errors import InputError
from slicebound.records import Array

MAX_ARRAY_VALUES = 500_000_000


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def listed(values: Sequence[object]) -> str:
    shown = ", ".join(map(quoted, values[:10]))
    return shown if len(values) <= 10 else f"{shown} and {len(values) - 10:,} more"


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


def number_classes(where: str, labels: Array) -> tuple[Array, Array]:
    """The sorted distinct labels, and each row's position among them."""
    classes, y = np.unique(labels, return_inverse=True)
    check_classes(where, [str(label) for label in classes[:2]])
    return classes, y.astype(np.int64)


def number_test_classes(where: str, labels: Array, classes: Array) -> Array:
    """Each test label's position among the training classes."""
    known = np.isin(labels, classes)
    if not known.all():
        row = int(known.argmin())
        raise InputError(
            f"{where} has the label {quoted(labels[row])} at index {row}, which is not a training "
            f"class ({listed(classes.tolist())}). Correct it or remove that row."
        )
    return np.searchsorted(classes, labels).astype(np.int64)
