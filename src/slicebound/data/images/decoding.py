"""From one picture's file to its pixels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from slicebound.data import sameness, validation
from slicebound.errors import InputError
from slicebound.records import Array

MAX_PIXELS = 150_000_000
# A picture at its own size is shrunk by a whole factor, to a shorter side of at least this.
AMPLE_SIDE = 1024
# An encoder scales the shorter side up, and a thin strip would then fill the memory.
MAX_ASPECT = 64
# Of 255. On a white ground, a picture with nothing darker than this would be blank.
PALE = 224
# Pillow would hand these to outside programs, or to a handler that someone registered.
_NOT_DECODED_HERE = {"EPS", "WMF", "BUFR", "GRIB", "HDF5", "MPEG", "IPTC"}
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Size = tuple[int, int]
"""Height and width."""


def header(file: Path) -> tuple[Size, bool]:
    """The upright size, and whether the picture is stored as gray."""
    with _opened(file) as image:
        gray = Image.getmodebase(image.mode) == "L"
        # Pillow reports a TIFF's size as upright already.
        turned = _orientation(image) >= 5 and image.format != "TIFF"
        return image.size if turned else image.size[::-1], gray


def pixels(file: Path, channels: int, size: Size | None, reading: int) -> Array:
    """Shape (channels, height, width) in [0, 1], stretched to `size` or in its own proportions."""
    with _opened(file) as stored:
        # A large JPEG is far cheaper to decode at a fraction of its size.
        stored.draft(None, (2 * max(size) if size else AMPLE_SIDE,) * 2)
        image = _upright(stored)
        if _is_deep(image):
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
                image = _on_ground(image.convert("RGBA"), reading)
            image = image.convert("RGB").convert("RGB" if channels == 3 else "L")
        height, width = size or _bounded(image.height, image.width)
        resized = image.resize((width, height), Image.Resampling.BILINEAR)
    values = np.divide(np.atleast_3d(np.asarray(resized)), brightest, dtype=np.float32)
    return np.broadcast_to(values.transpose(2, 0, 1), (channels, height, width))


def stored_digest(file: Path) -> bytes:
    """Of a picture's own pixels, whatever the file's format and metadata."""
    with _opened(file) as stored:
        image = _upright(stored)
        if _is_deep(image):
            return sameness.digest(np.asarray(image, np.float32))
        return sameness.digest(np.asarray(image.convert("RGBA")))


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    """The picture with its size checked, and its pixels not yet decoded."""
    Image.init()
    formats = [name for name in Image.ID if name not in _NOT_DECODED_HERE]
    with (
        validation.reading(file, "picture", "Replace it with an intact copy."),
        warnings.catch_warnings(action="ignore"),
        _large_metadata(),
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


@contextmanager
def _large_metadata() -> Iterator[None]:
    """One color profile or text may be as large as Pillow lets all of a PNG's texts be."""
    usual = PngImagePlugin.MAX_TEXT_CHUNK
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
    try:
        yield
    finally:
        PngImagePlugin.MAX_TEXT_CHUNK = usual


def _orientation(image: Image.Image) -> int:
    """The camera's record, or 1 for upright. Damage to metadata takes many types of exception."""
    try:
        # The base method reads the header alone, where a PNG's own would decode the pixels.
        found = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        return int(found) if found in _TURNS else 1
    except Exception:
        return 1


def _upright(image: Image.Image) -> Image.Image:
    """`ImageOps.exif_transpose` also writes the other tags anew, and fails on an odd one."""
    # This turns a TIFF and clears its tag.
    image.load()
    turn = _TURNS.get(_orientation(image))
    return image if turn is None else image.transpose(turn)


def _is_deep(image: Image.Image) -> bool:
    return image.mode[0] in "IF"


def _on_ground(image: Image.Image, reading: int) -> Image.Image:
    """On white, or on black if all that it draws is pale."""
    white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if reading == 1 or np.asarray(white).min() < PALE:
        return white
    black = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image)
    # A faint, dark drawing shows better on white after all.
    return max(white, black, key=lambda one: int(np.ptp(np.asarray(one.convert("L")))))


def _bounded(height: int, width: int) -> Size:
    shorter = min(height, width)
    factor, longest = max(1, shorter // AMPLE_SIDE), MAX_ASPECT * shorter
    return min(height, longest) // factor, min(width, longest) // factor
