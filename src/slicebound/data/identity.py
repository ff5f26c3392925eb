"""The SHA-256 by which a certificate names its data."""

import hashlib
import json
from pathlib import Path
from typing import Protocol, runtime_checkable

from slicebound import registry
from slicebound.data.dataset import READING, Dataset
from slicebound.data.validation import reading


@runtime_checkable
class FolderReader(Protocol):
    """The module of a reader whose `path` is a folder."""

    def contents(
        self, path: str, edition: int = READING
    ) -> dict[str, Path] | dict[str, list[Path]]:
        """What it reads, in order: files by their names, or lists of them by their classes."""


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_hashes(
    reader: FolderReader, path: str, edition: int = READING
) -> dict[str, str | list[str]]:
    return {
        name: file_sha256(one) if isinstance(one, Path) else [*map(file_sha256, one)]
        for name, one in reader.contents(path, edition).items()
    }


def data_sha256(reader: str, path: str, edition: int = READING) -> str:
    """That of a file's bytes. For a folder, that of a JSON list of the hashes of what is read."""
    with reading(path, "file"):
        if not isinstance(module := registry.load("dataset", reader), FolderReader):
            return file_sha256(Path(path))
        hashes = folder_hashes(module, path, edition)
    listed = [one if isinstance(one, str) else [name, one] for name, one in hashes.items()]
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()


def values_sha256(dataset: Dataset) -> str:
    """For a bundled table, whose file is scikit-learn's affair: x and then y, in float64."""
    content = b"".join(values.astype("<f8").tobytes() for values in (dataset.x, dataset.y))
    return hashlib.sha256(content).hexdigest()
