"""Write and read one artifact."""

import hashlib
import io
import json
import os
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import h5py
import numpy as np

from slicebound.errors import StoreError
from slicebound.records import Arrays, Settings
from slicebound.store import filesystem, fingerprint

FORMAT_VERSION = 1
TEMPORARY = "tmp"
PARSING_ERRORS = (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError)


class DamagedError(StoreError):
    def __init__(self, path: Path, cause: object) -> None:
        self.finding = f"{path} is damaged ({cause})."
        super().__init__(
            f"{self.finding} Run `slicebound verify --repair --store {path.parents[1]}`, and then "
            "the same command again."
        )


class NewerFormatError(StoreError):
    """Not damage: a later release can read the file."""


@dataclass(frozen=True)
class Header:
    """An artifact's attributes. `inputs` maps each input's name to its checksum when read."""

    recipe: Settings
    inputs: dict[str, str]
    checksum: str
    provenance: Settings


def artifact_name(recipe: Settings) -> str:
    return f"{recipe['stage']}/{fingerprint.digest(recipe)}.h5"


def write(
    store: Path, recipe: Settings, arrays: Arrays, inputs: dict[str, str], provenance: Settings
) -> None:
    path = store / artifact_name(recipe)
    # Built in memory, so that a full disk is one plain error and not a half-closed HDF5 file.
    image = io.BytesIO()
    arrays = {name: np.atleast_1d(array) for name, array in arrays.items()}
    with h5py.File(image, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, fletcher32=array.size > 0)
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["checksum"] = _checksum(recipe, inputs, arrays)
        for name, value in (("recipe", recipe), ("inputs", inputs), ("provenance", provenance)):
            file.attrs[name] = json.dumps(value, sort_keys=True)
    # A job left over from a killed run may have got there first, and been read since.
    if not path.exists():
        write_atomically(path, image.getbuffer(), store / TEMPORARY)


def write_atomically(path: Path, content: bytes | memoryview, scratch: Path) -> None:
    """Nothing appears at `path` until all of it is on disk."""
    temporary = scratch / f"{uuid.uuid4().hex}.part"
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error


def unwritable(path: Path, error: OSError) -> StoreError:
    return StoreError(
        f"Cannot write {path}: {error.strerror}. Earlier results are intact; free some space "
        "(see `slicebound prune`) or make the folder writable, and run the same command again."
    )


def read_header(path: Path) -> Header:
    return _read(path, with_arrays=False)[0]


def read(path: Path) -> tuple[Header, Arrays]:
    """All of an artifact, after checking it against its checksum."""
    return _read(path, with_arrays=True)


def _read(path: Path, with_arrays: bool) -> tuple[Header, Arrays]:
    """HDF5 reports a failed read and a damaged file alike.

    So after a failure all the bytes are fetched anew, and only a fault in those counts as damage.
    """
    if not filesystem.exists(path):
        raise StoreError(f"{path} is missing. Run the workflow again to recompute it.")
    # Through a stream, HDF5 takes no lock. Locks fail on some network file systems, and turning
    # them off clashes with a handle that the user holds on the same file.
    with suppress(DamagedError, *PARSING_ERRORS), path.open("rb") as stream:
        return _parse(stream, path, with_arrays)
    image = io.BytesIO(filesystem.content(path))
    try:
        return _parse(image, path, with_arrays)
    except PARSING_ERRORS as error:
        raise DamagedError(path, error) from error


def _parse(stream: BinaryIO, path: Path, with_arrays: bool) -> tuple[Header, Arrays]:
    with h5py.File(stream, "r") as file:
        version = int(file.attrs["format_version"])
        if version > FORMAT_VERSION:
            raise NewerFormatError(
                f"{path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade slicebound."
            )
        recipe, inputs, provenance = (
            json.loads(file.attrs[name]) for name in ("recipe", "inputs", "provenance")
        )
        if Path(artifact_name(recipe)).name != path.name:
            raise DamagedError(path, "its recipe does not match its name")
        header = Header(recipe, inputs, file.attrs["checksum"], provenance)
        if not with_arrays:
            return header, {}
        names: list[str] = []
        file.visit(names.append)
        items = ((name, file[name]) for name in names)
        arrays = {name: item[()] for name, item in items if isinstance(item, h5py.Dataset)}
    if _checksum(recipe, inputs, arrays) != header.checksum:
        raise DamagedError(path, "its content does not match its checksum")
    return header, arrays


def _checksum(recipe: Settings, inputs: dict[str, str], arrays: Arrays) -> str:
    """Covers content and lineage but not provenance, so an identical recomputation matches."""
    running = hashlib.sha256(json.dumps([recipe, inputs], sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        running.update(json.dumps([name, array.dtype.str, array.shape]).encode())
        running.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return running.hexdigest()
