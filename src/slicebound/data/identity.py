"""The SHA-256 by which a certificate names its data."""

import hashlib
import json
from pathlib import Path

from slicebound.data.dataset import Dataset
from slicebound.data.images import folders, idx
from slicebound.data.validation import reading


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def data_sha256(reader: str, path: str) -> str:
    """That of a file's bytes. For a folder, that of a JSON list of the hashes of what is read."""
    hashes: list[object]
    with reading(path, "file"):
        if reader == "idx":
            hashes = [*map(file_sha256, idx.files(path))]
        elif reader == "images":
            classes = folders.listing(path).pictures.items()
            hashes = [[name, [*map(file_sha256, files)]] for name, files in classes]
        else:
            return file_sha256(Path(path))
    return hashlib.sha256(json.dumps(hashes).encode()).hexdigest()


def values_sha256(dataset: Dataset) -> str:
    """For a bundled table, whose file is scikit-learn's affair: x and then y, in float64."""
    content = b"".join(values.astype("<f8").tobytes() for values in (dataset.x, dataset.y))
    return hashlib.sha256(content).hexdigest()
