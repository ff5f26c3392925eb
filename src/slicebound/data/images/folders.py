"""Which files of a folder of pictures are read. The reader and the content hash both ask here."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from slicebound.data import validation
from slicebound.data.dataset import READING
from slicebound.data.validation import check_size, listed
from slicebound.errors import InputError

MAX_FILES = 2_000_000
SUFFIXES = [".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"]
SUFFIXES += [".avif", ".ppm", ".pgm", ".pbm", ".pnm"]
# Certificates of the first reading took such files for strays, and their hashes leave them out.
RARER_SUFFIXES = [".jp2", ".j2k", ".jpf", ".jpx", ".tga", ".ico", ".pcx", ".qoi", ".dds", ".dib"]
RARER_SUFFIXES += [".apng", ".mpo", ".pfm", ".psd", ".sgi", ".ras", ".xbm", ".xpm", ".icns"]
_CLUTTER = {"__macosx", "@eadir", "thumbs.db", "desktop.ini"}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_ENDING = r"(ing)?(set|data|images|[ab])?"
_TRAINING = re.compile(rf"(?<![a-z])train{_ENDING}(?![a-z])")
_TESTING = re.compile(rf"(?<![a-z])(test|val|valid|validation|dev|eval|holdout){_ENDING}(?![a-z])")


@dataclass(frozen=True)
class Listing:
    """Each class's pictures, both in a fixed order, and what else a person can see there."""

    pictures: dict[str, list[Path]]
    strays: list[str]


def listing(path: str, reading: int = READING) -> Listing:
    root = Path(path)
    if not root.is_dir():
        raise InputError(
            f"{path} is not a folder. Name a folder with one folder of pictures for each class."
        )
    pictures: dict[str, list[Path]] = {}
    strays, count = [], 0
    with validation.reading(path, "folder"):
        for entry in _entries(root):
            found = []
            for file in _files(entry, (root.resolve(),)):
                check_size(path, count := count + 1, MAX_FILES, "files or more")
                if file != entry and _is_picture(file, reading):
                    found.append(file)
                else:
                    strays.append(_spelling(str(file.relative_to(root))))
            if found:
                pictures.setdefault(_spelling(entry.name), []).extend(found)
            elif entry.is_dir():
                strays.append(f"{_spelling(entry.name)}/")
    if not pictures:
        raise InputError(
            f"{path} has no folder with pictures in it. Make one folder for each class, with "
            f"files that end in {', '.join(SUFFIXES)}."
        )
    splits = [name for name in pictures if name.lower() in _SPLITS]
    splits = (reading > 1 and _named_as_split(pictures)) or splits
    if any(file.parent.parent != root for name in splits for file in pictures[name]):
        raise InputError(
            f"{path} holds {listed(splits)}, which are parts of a data set and not classes. Set "
            "`path` to the folder of training pictures, and `test_path` to that of test pictures."
        )
    return Listing(pictures, strays)


def may_be_split(path: str, found: Listing) -> bool:
    """Whether the folders look like parts of a data set, by their names or the folders in them."""
    inner = {
        frozenset(
            file.relative_to(path).parts[1] for file in files if file.parents[1] != Path(path)
        )
        for files in found.pictures.values()
    }
    return bool(_named_as_split(found.pictures)) or (len(inner) == 1 and len(inner.pop()) > 1)


def all_pictures(path: Path, reading: int = READING) -> tuple[list[Path], list[str]]:
    """One picture, or all within a folder, whatever folders they lie in; and the other files."""
    found, strays = [], []
    with validation.reading(path, "folder"):
        for count, file in enumerate(_files(path, ()), 1):
            check_size(str(path), count, MAX_FILES, "files or more")
            if _is_picture(file, reading):
                found.append(file)
            else:
                strays.append(_spelling(str(file.relative_to(path))))
    if not found:
        raise InputError(f"{path} has no pictures. Their names end in {', '.join(SUFFIXES)}.")
    return found, strays


def left_out(path: object, strays: list[str], where: str = "") -> tuple[str, ...]:
    """The warning about files that are not read, if there are any."""
    note = (
        f"{path}: left out {listed(strays)}, as no pictures{where} ({len(strays):,} in all). If "
        "one is a picture, save it as PNG or JPEG there."
    )
    return (note,) if strays else ()


def _is_picture(file: Path, reading: int) -> bool:
    suffix = file.suffix.lower()
    return suffix in SUFFIXES or (reading > 1 and suffix in RARER_SUFFIXES)


def _named_as_split(names: Iterable[str]) -> list[str]:
    """Names such as `training_set` and `seg_test`, if there are some of both kinds."""
    words = {name: re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in names}
    kinds = [{name for name in words if kind.search(words[name])} for kind in (_TRAINING, _TESTING)]
    return sorted(kinds[0] | kinds[1]) if kinds[0] - kinds[1] and kinds[1] - kinds[0] else []


def _spelling(name: str) -> str:
    """The same on every system: macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def _entries(folder: Path) -> list[Path]:
    shown = (entry for entry in folder.iterdir() if not entry.name.startswith("."))
    wanted = (entry for entry in shown if entry.name.lower() not in _CLUTTER)
    return sorted(wanted, key=lambda entry: (_spelling(entry.name), entry.name))


def _files(entry: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, unless they lead back to a folder `above`."""
    if not entry.is_dir():
        yield entry
    elif (real := entry.resolve()) not in above:
        for inner in _entries(entry):
            yield from _files(inner, (*above, real))
