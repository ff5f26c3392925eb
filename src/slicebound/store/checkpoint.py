"""A long job's unfinished work, from which the same job goes on after a kill."""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from slicebound.records import Checkpoint
from slicebound.store.artifact import TEMPORARY, write_atomically

SAVE_SECONDS = 10


@contextmanager
def kept(store: Path, artifact: str) -> Iterator[Checkpoint]:
    """That of the job which makes this artifact. Its file goes once the job has ended well."""
    path, saved = store / TEMPORARY / f"{Path(artifact).stem}.checkpoint.part", time.monotonic()
    arrays = {}
    # A damaged one costs only the time that it would have saved.
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as earlier:
        arrays = dict(earlier)
        print("Going on from the work that an earlier run left.")

    def save() -> None:
        nonlocal saved
        if time.monotonic() - saved >= SAVE_SECONDS:
            np.savez(content := io.BytesIO(), **arrays)
            write_atomically(path, content.getbuffer(), path.parent)
            saved = time.monotonic()

    yield Checkpoint(arrays, save)
    path.unlink(missing_ok=True)
