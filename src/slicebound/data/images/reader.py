"""Pictures in one folder for each class."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from slicebound.data import sameness, validation
from slicebound.data.dataset import READING, Dataset
from slicebound.data.images.decoding import header, pixels, stored_digest
from slicebound.data.images.folders import Listing, left_out, listing, may_be_split
from slicebound.data.validation import listed
from slicebound.errors import InputError
from slicebound.records import Array

USUAL_SIDE = 32
LARGEST_OWN_SIDE = 128
_IN_A_CLASS = " within a class's folder"

Shape = tuple[int, int, int]
"""Channels, height and width."""


def load(
    *,
    path: str,
    size: int | Sequence[int] | Literal["own"] | None = None,
    color: bool | None = None,
    test_path: str | None = None,
    decode: bool = True,
    reading: int = READING,
) -> Dataset:
    """Pictures of shape (rows, channels, height, width) in [0, 1], by class and then by name.

    Args:
        path: the folder that holds each class's folder.
        size: the side, or the height and width, to which every picture is stretched. By default
            the pictures' own if they share a small one, and otherwise 32. "own" stretches none,
            and so cannot go with `decode`.
        color: three channels, or one of gray. By default gray if every picture is stored so.
        test_path: a second such folder, read as the first. A class that is new has the label -1.
        decode: without it x has no columns, for a caller that reads `Pictures` batch by batch.
        reading: the edition of the rules, which an older certificate gives.
    """
    train = listing(path, reading)
    names = tuple(train.pictures)
    if len(names) < 2:
        raise InputError(
            f"{path} has a single folder of pictures, {listed(names)}, and classification needs "
            "two. If that folder holds the classes' folders, name it in `path`."
        )
    sizes, grays = zip(*map(header, _all_files(train)), strict=True)
    if size is None:
        shared = len(set(sizes)) == 1 and max(sizes[0]) <= LARGEST_OWN_SIDE
        size = sizes[0] if shared else USUAL_SIDE
    notes, shape = [*left_out(path, train.strays, _IN_A_CLASS)], None
    if size != "own":
        height, width = (size, size) if isinstance(size, int) else size
        shape = (3 if (not all(grays) if color is None else color) else 1, height, width)
        if resized := sum(own != (height, width) for own in sizes):
            notes.append(
                f"{path}: {resized:,} of {len(sizes):,} pictures were resized to {height} × "
                f"{width} pixels. `size` chooses that shape."
            )
    elif decode:
        raise InputError("Pictures of their own size form no array. Give `size` in pixels.")
    if len({name.casefold() for name in names}) < len(names):
        notes.append(f"{path}: folders whose names differ only in case are separate classes.")
    if may_be_split(path, train):
        notes.append(
            f"{path}: the classes are {listed(names)}. If these folders are parts of a data set, "
            "set `path` to the one for training, and `test_path` to the one for testing."
        )
    shape = shape if decode else None
    data, files = Dataset(*_read(path, train, names, shape, reading), names), _all_files(train)
    if test_path is not None:
        test = listing(test_path, reading)
        notes += [
            *_new_classes(test_path, test, names),
            *left_out(test_path, test.strays, _IN_A_CLASS),
        ]
        test_x, test_y = _read(test_path, test, names, shape, reading)
        data, files = replace(data, test_x=test_x, test_y=test_y), files + _all_files(test)
    data = replace(data, notes=tuple(notes))
    return _with_identity(data, files) if decode else data


class Pictures:
    """The x that `load` gives for a folder, or for some files, read as its slices are asked for.

    With `own_size` only the channels of `shape` count, and a slice must be of a single picture.
    """

    def __init__(
        self, source: str | list[Path], shape: Shape, own_size: bool = False, reading: int = READING
    ) -> None:
        self.files = _all_files(listing(source, reading)) if isinstance(source, str) else source
        self.shape, self.own_size, self.reading = shape, own_size, reading
        self._digests: dict[Path, bytes] = {}

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, rows: slice) -> Array:
        files = self.files[rows]
        if self.own_size:
            x = np.stack([pixels(file, self.shape[0], None, self.reading) for file in files])
        else:
            x = _decoded(files, self.shape, self.reading)
        self._digests.update(zip(files, map(sameness.digest, x), strict=True))
        return x

    def unread(self, rows: slice) -> "Pictures":
        """A slice that is itself read as it is asked for."""
        return Pictures(self.files[rows], self.shape, self.own_size, self.reading)

    def digests(self) -> list[bytes]:
        """Of each row of x. A picture that has been read is not read again."""
        return [
            self._digests.get(file) or sameness.digest(self[at : at + 1][0])
            for at, file in enumerate(self.files)
        ]


def contents(path: str, edition: int = READING) -> dict[str, list[Path]]:
    return listing(path, edition).pictures


def usual_side(path: str, sample: int = 100) -> float:
    """The median of the longer side, over a `sample` of the folder's pictures."""
    files = _all_files(listing(path))
    return float(np.median([max(header(file)[0]) for file in files[:: 1 + len(files) // sample]]))


def _all_files(found: Listing) -> list[Path]:
    return [file for files in found.pictures.values() for file in files]


def _new_classes(path: str, test: Listing, names: tuple[str, ...]) -> list[str]:
    new = [name for name in test.pictures if name not in names]
    if len(new) == len(test.pictures):
        raise InputError(
            f"{path} has the classes {listed(new)}, and none of the training classes, "
            f"{listed(names)}. Give each class's folder the same name in both."
        )
    count = sum(len(test.pictures[name]) for name in new)
    note = (
        f"{path}: {count:,} of {len(_all_files(test)):,} pictures are in {listed(new)}, which the "
        "training folder lacks, so each counts as an error. If a name is misspelled, correct it."
    )
    return [note] if new else []


def _with_identity(data: Dataset, files: list[Path]) -> Dataset:
    """Which pictures are copies, with a warning about those that only reading made the same."""
    rows = (row for x in (data.x, data.test_x) if x is not None for row in x)
    read = sameness.numbered(map(sameness.digest, rows))
    own = sameness.refined(read, lambda row: stored_digest(files[row]))
    lost = sameness.merged(own, read)
    note = (
        f"{lost.sum():,} of {len(files):,} pictures, such as {files[lost.argmax()]}, are read the "
        f"same as a different one, so no model can tell them apart. They "
        f"{sameness.LOST_IN_READING} {sameness.PAY_FOR_TRIES}"
    )
    return replace(data, row_identity=own, notes=(*data.notes, *[note] * bool(lost.any())))


def _read(
    path: str, found: Listing, names: tuple[str, ...], shape: Shape | None, reading: int
) -> tuple[Array, Array]:
    files = _all_files(found)
    if shape and (values := len(files) * math.prod(shape)) > validation.MAX_ARRAY_VALUES:
        raise InputError(
            f"{path}: {len(files):,} pictures of shape {shape} are {values:,} values, and the "
            f"limit is {validation.MAX_ARRAY_VALUES:,}. Lower `size`, or use an encoder."
        )
    x = _decoded(files, shape, reading) if shape else np.empty((len(files), 0), dtype=np.float32)
    position = {name: index for index, name in enumerate(names)}
    counts = [len(files) for files in found.pictures.values()]
    labels = [position.get(name, -1) for name in found.pictures]
    return x, np.repeat(labels, counts).astype(np.int64)


def _decoded(files: list[Path], shape: Shape, reading: int) -> Array:
    x = np.empty((len(files), *shape), dtype=np.float32)
    for row, file in enumerate(files):
        x[row] = pixels(file, shape[0], shape[1:], reading)
    return x
