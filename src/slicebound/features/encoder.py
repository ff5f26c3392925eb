"""What the rest of the program needs to know of an encoder, and how one is applied to rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from slicebound import registry
from slicebound.data.sameness import digest
from slicebound.errors import InputError
from slicebound.features import probes
from slicebound.records import Array, Arrays, Progress, Selection

# The most numbers in one batch of arrays, and in all the features of one file.
BATCH_VALUES = 2**22
MAX_FEATURE_VALUES = 500_000_000
CHECKED_ROWS = 3
# Relative to a row's largest feature. Products round differently in batches of another size.
ROUNDING = 1e-3


class Rows(Protocol):
    """Texts, an array (rows, ...), or anything else that gives one of these for each slice."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Any: ...


@dataclass(frozen=True)
class Scaled:
    """(rows − center)/scale, a slice at a time."""

    rows: Rows
    center: Array
    scale: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> Array:
        x = np.array(given := self.rows[part], np.promote_types(given.dtype, np.float32))
        x -= self.center
        x /= self.scale
        return x


class Encoder(Protocol):
    """Each module that the registry lists defines `build(device, **options)` to make one.

    Attributes:
        batch_rows: the most rows that it should be given at once.
    """

    batch_rows: int

    def __call__(self, batch: Array | list[str]) -> Array:
        """Features (rows, ...), of which each row depends on its own input alone."""


@runtime_checkable
class Unpinned(Protocol):
    """An encoder whose numbers come from code, and not from files that a certificate copies."""

    def frozen(self) -> Arrays:
        """Those numbers, as `models.custom.frozen.packed` gives them."""


def build(
    chosen: Selection, class_names: Sequence[str], device: str = "cpu", own_size: bool = False
) -> Encoder:
    """The encoder of a config's section, where `class_names: true` stands for the table's own.

    Pictures of their `own_size` form no array together, and so are given to it one at a time.
    """
    options = dict(chosen.options)
    if options.pop("class_names", False):
        options["class_names"] = class_names
    encoder = registry.build("features", Selection(chosen.name, options), device)
    if own_size:
        encoder.batch_rows = 1
    return encoder


def features(
    encoder: Encoder,
    x: Rows,
    text: Sequence[str] | None = None,
    progress: Progress = lambda share: None,
) -> Array:
    """What a model is given for these rows, in float32.

    Where there is `text`, that is encoded, and the columns of x follow its features unchanged.
    Otherwise x is encoded.
    """
    if text is None:
        return _encode(encoder, x, progress)
    encoded, columns = _encode(encoder, list(text), progress), x[:]
    if not columns.size:
        return encoded
    return np.hstack([encoded.reshape(len(encoded), -1), columns], dtype=np.float32)


def probed(encoder: Encoder, x: Array | None) -> Array:
    """The features of the made-up rows x, or else of the made-up texts, one at a time."""
    rows = list(probes.TEXTS) if x is None else x
    return np.concatenate([_checked(encoder, rows[at : at + 1], at) for at in range(len(rows))])


def _encode(encoder: Encoder, rows: Rows, progress: Progress) -> Array:
    """One batch is held at a time, besides the result."""
    first = rows[:1]
    shape = _checked(encoder, first, 0).shape[1:]
    if (values := len(rows) * int(np.prod(shape))) > MAX_FEATURE_VALUES:
        raise InputError(
            f"{len(rows):,} rows with features of shape {shape} are {values:,} values, and the "
            f"limit is {MAX_FEATURE_VALUES:,}. Use fewer rows, or an encoder with fewer outputs."
        )
    size = max(1, min(encoder.batch_rows, BATCH_VALUES // max(1, getattr(first, "size", 1))))
    result = np.empty((len(rows), *shape), np.float32)
    earliest: dict[bytes, int] = {}
    for start in range(0, len(rows), size):
        batch = rows[start : start + size]
        result[start : start + size] = _checked(encoder, batch, start, shape)
        # Copies of a row must stay exact copies, whatever the rounding in their batches.
        for number, row in enumerate(batch, start):
            result[number] = result[earliest.setdefault(digest(row), number)]
        progress(min(1, (start + size) / len(rows)))
    _check_alone(encoder, rows, result)
    return result


def _checked(encoder: Encoder, batch: Any, start: int, shape: Sequence[int] = ()) -> Array:
    with np.errstate(over="ignore"):
        encoded = np.asarray(encoder(batch), np.float32)
    encoded = encoded[:, None] if encoded.ndim == 1 else encoded
    wanted = (len(batch), *(shape or encoded.shape[1:]))
    if encoded.shape != wanted or not encoded.size:
        raise InputError(
            f"The encoder gave an array of shape {encoded.shape} for a batch of {len(batch)}. It "
            "must give one row of features for each input, and every row in the same shape."
        )
    finite = np.isfinite(encoded).reshape(len(batch), -1).all(axis=1)
    if not finite.all():
        raise InputError(
            f"The encoder gave NaN or infinity for the row at index {start + finite.argmin()}. "
            "Correct that row, or the encoder."
        )
    return encoded


def _check_alone(encoder: Encoder, rows: Rows, result: Array) -> None:
    """Features that drew on other rows would make the rows dependent, and void every bound."""
    for number in np.unique(np.linspace(0, len(rows) - 1, CHECKED_ROWS, dtype=int)).tolist():
        alone = _checked(encoder, rows[number : number + 1], number, result.shape[1:])[0]
        if np.abs(alone - result[number]).max() > ROUNDING * np.abs(result[number]).max():
            raise InputError(
                f"The row at index {number} gets other features alone than among the others. A "
                "row's features must depend on that row only, so the encoder may not use a "
                "batch's statistics, remember earlier rows or draw random numbers."
            )
