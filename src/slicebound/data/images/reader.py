"""Pictures in one folder for each class."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from slicebound.data import sameness, validation
from slicebound.data.dataset import Dataset
from slicebound.data.images.folders import Listing, listing
from slicebound.data.validation import listed, quoted
from slicebound.errors import InputError
from slicebound.records import Array

MAX_PIXELS = 150_000_000
USUAL_SIDE = 32
LARGEST_OWN_SIDE = 128
# Pillow would otherwise hand some files, whatever their names, to outside programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
_QUARTER_TURNS = (5, 6, 7, 8)

Size = tuple[int, int]
"""Height and width."""


def load(
    *,
    path: str,
    size: int | Sequence[int] | None = None,
    color: bool | None = None,
    test_path: str | None = None,
    decode: bool = True,
) -> Dataset:
    """Pictures of shape (rows, channels, height, width) in [0, 1], by class and then by name.

    Args:
        path: the folder that holds each class's folder.
        size: the side, or the height and width, to which every picture is stretched. By default
            the pictures' own if they share a small one, and otherwise 32.
        color: three channels, or one of gray. By default gray if every picture is stored so.
        test_path: a second such folder, read as the first.
        decode: without it x has no columns, for a caller that reads `Pictures` batch by batch.
    """
    train = listing(path)
    names = tuple(train.pictures)
    if len(names) < 2:
        raise InputError(
            f"{path} has a single folder of pictures, {listed(names)}, and classification needs "
            "two. If that folder holds the classes' folders, name it in `path`."
        )
    sizes, grays = zip(*map(_header, _all_files(train)), strict=True)
    if size is None:
        shared = len(set(sizes)) == 1 and max(sizes[0]) <= LARGEST_OWN_SIDE
        size = sizes[0] if shared else USUAL_SIDE
    height, width = (size, size) if isinstance(size, int) else size
    shape = (3 if (not all(grays) if color is None else color) else 1, height, width)
    notes = _strays(path, train)
    if resized := sum(own != (height, width) for own in sizes):
        notes.append(
            f"{path}: {resized:,} of {len(sizes):,} pictures were resized to {height} × {width} "
            "pixels. `size` chooses that shape."
        )
    if len({name.casefold() for name in names}) < len(names):
        notes.append(f"{path}: folders whose names differ only in case are separate classes.")
    x, y = _read(path, train, names, shape if decode else None)
    if test_path is None:
        return Dataset(x, y, names, notes=tuple(notes))
    test = listing(test_path)
    for name in sorted(test.pictures.keys() - names):
        raise InputError(
            f"{test_path} has the class {quoted(name)}, and {path} has only {listed(names)}. "
            "Rename or remove that folder."
        )
    test_x, test_y = _read(test_path, test, names, shape if decode else None)
    return Dataset(x, y, names, test_x, test_y, notes=(*notes, *_strays(test_path, test)))


class Pictures:
    """The x that `load` gives for a folder, or for some files, read as its slices are asked for."""

    def __init__(self, source: str | list[Path], shape: tuple[int, int, int]) -> None:
        self.files = _all_files(listing(source)) if isinstance(source, str) else source
        self.shape = shape
        self._digests: dict[Path, bytes] = {}

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, rows: slice) -> Array:
        x = _decoded(self.files[rows], self.shape)
        self._digests.update(zip(self.files[rows], map(sameness.digest, x), strict=True))
        return x

    def digests(self) -> list[bytes]:
        """Of each row of x. A picture that has been read is not read again."""
        known = self._digests
        return [
            known.get(file) or sameness.digest(self[at : at + 1][0])
            for at, file in enumerate(self.files)
        ]


def stored_digest(file: Path) -> bytes:
    """Of a picture's own pixels, whatever the file's format and metadata."""
    with _opened(file) as stored:
        image = ImageOps.exif_transpose(stored)
        deep = image.mode[0] in "IF"
        return sameness.digest(
            np.asarray(image, np.float32) if deep else np.asarray(image.convert("RGBA"))
        )


def contents(path: str) -> dict[str, list[Path]]:
    return listing(path).pictures


def usual_side(path: str, sample: int = 100) -> float:
    """The median of the longer side, over a `sample` of the folder's pictures."""
    files = _all_files(listing(path))
    return float(np.median([max(_header(file)[0]) for file in files[:: 1 + len(files) // sample]]))


def _all_files(found: Listing) -> list[Path]:
    return [file for files in found.pictures.values() for file in files]


def _strays(path: str, found: Listing) -> list[str]:
    note = f"{path}: left out {listed(found.strays)}, as no pictures within a class's folder."
    return [note] if found.strays else []


def _read(
    path: str, found: Listing, names: tuple[str, ...], shape: tuple[int, int, int] | None
) -> tuple[Array, Array]:
    files = _all_files(found)
    if shape and (values := len(files) * math.prod(shape)) > validation.MAX_ARRAY_VALUES:
        raise InputError(
            f"{path}: {len(files):,} pictures of shape {shape} are {values:,} values, and the "
            f"limit is {validation.MAX_ARRAY_VALUES:,}. Lower `size`, or use fewer pictures."
        )
    x = _decoded(files, shape) if shape else np.empty((len(files), 0), dtype=np.float32)
    position = {name: index for index, name in enumerate(names)}
    counts = [len(files) for files in found.pictures.values()]
    return x, np.repeat([position[name] for name in found.pictures], counts).astype(np.int64)


def _decoded(files: list[Path], shape: tuple[int, int, int]) -> Array:
    x = np.empty((len(files), *shape), dtype=np.float32)
    for row, file in enumerate(files):
        x[row] = _pixels(file, *shape)
    return x


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    """The picture with its size checked, and its pixels not yet decoded."""
    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    with (
        validation.reading(file, "picture", "Replace or remove it."),
        warnings.catch_warnings(action="ignore"),
        # Given a path, Pillow maps a plain TIFF into memory, and then garbles one that is turned.
        file.open("rb") as stream,
        Image.open(stream, formats=formats) as image,
    ):
        if image.width * image.height > MAX_PIXELS:
            raise InputError(
                f"{file} has {image.height:,} × {image.width:,} pixels, and the limit is "
                f"{MAX_PIXELS:,}. Save it smaller."
            )
        yield image


def _header(file: Path) -> tuple[Size, bool]:
    """The upright size, and whether the picture is stored as gray."""
    with _opened(file) as image:
        # The base method reads the header alone, where a PNG's own would decode the pixels.
        turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        gray = Image.getmodebase(image.mode) == "L"
        # Pillow reports a TIFF's size as upright already.
        return image.size if turned and image.format != "TIFF" else image.size[::-1], gray


def _pixels(file: Path, channels: int, height: int, width: int) -> Array:
    """Shape (channels, height, width), or (height, width) where all channels are the same."""
    with _opened(file) as stored:
        # A large JPEG is far cheaper to decode at a fraction of its size.
        stored.draft(None, (2 * max(height, width),) * 2)
        image = ImageOps.exif_transpose(stored)
        if image.mode[0] in "IF":
            # Converting these to 8 bits would clip them, not scale them.
            brightest = 1 if image.mode == "F" else 65535
            values = np.asarray(image, dtype=np.float32)
            if not 0 <= values.min() <= values.max() <= brightest:
                raise InputError(
                    f"{file} has values from {values.min():g} to {values.max():g}, not within 0 "
                    f"to {brightest}. Save it with 8 or 16 bits, or use `arrays`."
                )
            image = Image.fromarray(values)
        else:
            brightest = 255
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            image = image.convert("RGB").convert("RGB" if channels == 3 else "L")
        resized = image.resize((width, height), Image.Resampling.BILINEAR)
    pixels = np.divide(np.asarray(resized), brightest, dtype=np.float32)
    return pixels.transpose(2, 0, 1) if pixels.ndim == 3 else pixels
