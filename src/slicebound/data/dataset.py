"""What a reader makes of a file: its rows, and how new rows are to be encoded."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slicebound.claims.outcomes import Subsets
from slicebound.records import Array

# The edition of the rules by which files become a model's inputs. A certificate records its own,
# so that `check` and `predict` go on reading by the rules that it was made with.
READING = 2


@dataclass(frozen=True)
class Feature:
    """A column of numbers, or of `categories`.

    In a `declared` one, NA is a value, and 1.0 is not 1. Numbers may have a `unit`, such as $ or %.
    """

    name: str
    categories: tuple[str, ...] | None = None
    declared: bool = False
    unit: str | None = None


@dataclass(frozen=True)
class Layout:
    """How a table's columns became x, so that new rows can be encoded alike.

    Attributes:
        text, target: the names of those columns.
        width: the number of columns in the file.
        decimal: its decimal mark, if anything showed it.
        separator, encoding: those of a text file; the encoding only if it is an unusual one.
        padded: whether the file has no header, and its rows end in a separator.
    """

    features: list[Feature]
    text: str | None = None
    target: str | None = None
    width: int = 0
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    padded: bool = False


@dataclass(frozen=True)
class Inputs:
    """Rows to predict on. `used` marks them among a table's rows, and `files` names pictures.

    x is an array, or an object whose slices are, so that only a batch is ever held.
    """

    x: Any
    text: tuple[str, ...] | None = None
    used: Array | None = None
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Labeling:
    """Which rows share a value in one column of a file: `codes` (rows,) are then equal.

    An empty cell has the code −1. `test_codes` are in the same numbering.
    """

    name: str
    codes: Array
    test_codes: Array | None = None


@dataclass(frozen=True)
class Dataset:
    """A finite table: x (rows, *input_shape) and y (rows,) in 0..classes-1.

    For regression there are no class names, and y is float64 in the user's units. A test
    row of a class that the training rows lack has the label −1.
    """

    x: Array
    y: Array
    class_names: tuple[str, ...]
    test_x: Array | None = None
    test_y: Array | None = None
    feature_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """Warnings from reading, for the user."""
    text: tuple[str, ...] | None = None
    """Each row's free text, which is no part of x."""
    test_text: tuple[str, ...] | None = None
    groups: Array | None = None
    """The number of each row's group, if rows are not independent within one."""
    test_groups: Array | None = None
    layout: Layout | None = None
    row_identity: Array | None = None
    """For the rows and then the test rows, equal where the files are, if x may hide that."""
    labelings: Callable[[], Iterable[Labeling]] = tuple
    """For the columns at both ends of the file, dropped or not, but no target, text or group."""
    subgroups: tuple[Subsets, ...] = ()
    """One for each column that was asked for with `by`."""
    test_subgroups: tuple[Subsets, ...] = ()
    places: Array | None = None
    """Each row's place among the rows of its file, from 0, if some of those were left out."""


@dataclass(frozen=True)
class Unlabeled:
    """A table of new rows, and how it is written where that is not plain to see."""

    path: Path
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
