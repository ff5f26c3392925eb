"""A folder of images and labels in the MNIST file layout."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from slicebound.data import validation
from slicebound.data.dataset import READING, Dataset
from slicebound.errors import InputError
from slicebound.records import Array

_UNSIGNED_BYTE = 8
_FASHION_MNIST = (
    "Fashion-MNIST comes from Debian's dataset-fashion-mnist package, "
    "which installs it in /usr/share/datasets/fashion-mnist."
)


def load(*, path: str) -> Dataset:
    """Images of shape (rows, 1, height, width) in [0, 1]; the t10k files are the test set."""
    images, labels, *test = files(path)
    x, raw_y = _read_pair(images, labels)
    classes, y = validation.number_classes(str(labels), raw_y)
    names = tuple(map(str, classes))
    if not test:
        return Dataset(x, y, names)
    test_x, raw_y = _read_pair(*test)
    if test_x.shape[1:] != x.shape[1:]:
        raise InputError(
            f"{test[0]} has images of shape {test_x.shape[2:]}, but {images.name} has "
            f"{x.shape[2:]}. Use files of one data set."
        )
    test_y, notes = validation.number_test_classes(str(test[1]), raw_y, classes)
    return Dataset(x, y, names, test_x, test_y, notes=(*notes,))


def contents(path: str, edition: int = READING) -> dict[str, Path]:
    return {file.name: file for file in files(path)}


def files(path: str) -> list[Path]:
    """The files that `load` reads: training images and labels, then test ones if present."""
    folder = Path(path)
    if folder.is_file():
        raise InputError(f"{path} is a file. Give the folder that holds the IDX files.")
    if not folder.is_dir():
        raise InputError(f"The folder {path} does not exist. {_FASHION_MNIST}")
    train, test = _find_pair(folder, "train"), _find_pair(folder, "t10k")
    wanted = train | test if any(test.values()) else train
    for name, file in wanted.items():
        if file is None:
            hint = "Add that file." if any(wanted.values()) else _FASHION_MNIST
            raise InputError(f"The folder {path} has no {name} or {name}.gz. {hint}")
    return [file for file in wanted.values() if file]


def _find_pair(folder: Path, part: str) -> dict[str, Path | None]:
    found = {}
    for name in (f"{part}-images-idx3-ubyte", f"{part}-labels-idx1-ubyte"):
        spellings = (name, name.replace("-idx", ".idx"))
        names = [f"{stem}{suffix}" for suffix in ("", ".gz") for stem in spellings]
        # Some programs unpack each file into a folder of its own name.
        options = (folder / inner / file for inner in ("", *names) for file in names)
        found[name] = next(filter(Path.is_file, options), None)
    return found


def pictures(file: Path) -> Array:
    """One file of images, as (rows, 1, height, width) in [0, 1]."""
    return np.divide(_read(file, axes=3)[:, None], 255, dtype=np.float32)


def _read_pair(images: Path, labels: Path) -> tuple[Array, Array]:
    pixels, y = pictures(images), _read(labels, axes=1)
    if len(pixels) != len(y):
        raise InputError(
            f"{images} has {len(pixels):,} images, but {labels.name} has {len(y):,} labels. "
            "Use files of one data set."
        )
    return pixels, y


def _read(file: Path, axes: int) -> Array:
    try:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
            shape = _shape(file, stream.read(4 + 4 * axes), axes)
            size = math.prod(shape)
            validation.check_size(str(file), size, validation.MAX_ARRAY_VALUES, "values")
            body = stream.read(size + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{file} cannot be read ({error}). Download or copy it again.") from error
    if len(body) != size:
        raise InputError(
            f"{file} is {'shorter' if len(body) < size else 'longer'} than the {size:,} values "
            "that its header declares. Download or copy it again."
        )
    if size == 0:
        raise InputError(f"{file} declares the empty shape {shape}. Write it again with its data.")
    return np.frombuffer(body, np.uint8).reshape(shape)


def _shape(file: Path, header: bytes, axes: int) -> tuple[int, ...]:
    magic = bytes([0, 0, _UNSIGNED_BYTE, axes])
    if header[:4] != magic or len(header) < 4 + 4 * axes:
        raise InputError(
            f"{file} lacks the header of an idx{axes}-ubyte file, which starts {magic.hex(' ')}. "
            "Check that it is the right file, and that its name ends in .gz if it is gzipped."
        )
    return struct.unpack(f">{axes}I", header[4:])
