"""Which files of a folder of pictures are read. The reader and the content hash both ask here."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from slicebound.data.validation import check_size, listed, reading
from slicebound.errors import InputError

MAX_FILES = 2_000_000
SUFFIXES = [".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"]
SUFFIXES += [".avif", ".ppm", ".pgm", ".pbm", ".pnm"]
_CLUTTER = {"__macosx", "@eadir", "thumbs.db", "desktop.ini"}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


@dataclass(frozen=True)
class Listing:
    """Each class's pictures, both in a fixed order, and what else a person can see there."""

    pictures: dict[str, list[Path]]
    strays: list[str]


def listing(path: str) -> Listing:
    root = Path(path)
    if not root.is_dir():
        raise InputError(
            f"{path} is not a folder. Name a folder with one folder of pictures for each class."
        )
    pictures: dict[str, list[Path]] = {}
    strays, count = [], 0
    with reading(path, "folder"):
        for entry in _entries(root):
            found = []
            for file in _files(entry, (root.resolve(),)):
                check_size(path, count := count + 1, MAX_FILES, "files or more")
                if file != entry and file.suffix.lower() in SUFFIXES:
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
    if any(file.parent.parent != root for name in splits for file in pictures[name]):
        raise InputError(
            f"{path} holds {listed(splits)}, which are parts of a data set and not classes. Set "
            "`path` to the folder of training pictures, and `test_path` to that of test pictures."
        )
    return Listing(pictures, strays)


def all_pictures(path: Path) -> list[Path]:
    """One picture, or all within a folder, whatever folders they lie in."""
    found: list[Path] = []
    with reading(path, "folder"):
        for count, file in enumerate(_files(path, ()), 1):
            check_size(str(path), count, MAX_FILES, "files or more")
            found += [file] * (file.suffix.lower() in SUFFIXES)
    if not found:
        raise InputError(f"{path} has no pictures. Their names end in {', '.join(SUFFIXES)}.")
    return found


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
