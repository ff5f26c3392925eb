"""Replace a folder whole, so that nobody ever finds half of it."""

import glob
import os
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path


def replace_folder(
    folder: Path, files: Mapping[str, bytes | Path], kept: Path | None = None
) -> None:
    """`files` gives the content of each, or a file to copy. The old folder is deleted, or moved to
    `kept`. After a failure or an interrupt, it is where it was."""
    fresh, old = (folder.with_name(f".{folder.name}.{uuid.uuid4().hex}.part") for _ in range(2))
    old = kept or old
    try:
        fresh.mkdir(parents=True)
        for name, content in files.items():
            (fresh / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, fresh / name)
            else:
                (fresh / name).write_bytes(content)
        if folder.exists():
            folder.rename(old)
        fresh.rename(folder)
    except OSError as error:
        from slicebound.store.artifact import unwritable  # Slow to import, and seldom needed.

        raise unwritable(folder, error) from error
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        # Not `*`, since experiments called 1 and 1.5 may be published at the same time.
        for leftover in folder.parent.glob(f".{glob.escape(folder.name)}.{'[0-9a-f]' * 32}.part"):
            shutil.rmtree(leftover, ignore_errors=True)


def kept_name(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.kept-{uuid.uuid4().hex[:8]}")


def absolute(place: str | Path) -> Path:
    """Without `..`, and with its links left as they are."""
    return Path(os.path.abspath(place))  # noqa: PTH100
