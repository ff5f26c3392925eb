"""Keep the hashes of slicebound's own files between processes.

Hashing the code takes each planning and each job a third of a second. An entry is found by the
SHA-256 of a file's bytes, so none can be stale.
"""

import json
from contextlib import suppress
from pathlib import Path

from slicebound.errors import StoreError
from slicebound.execution.locations import SCRATCH
from slicebound.store import fingerprint
from slicebound.store.artifact import write_atomically


def recall() -> None:
    fingerprint.PARSED.update(_remembered())


def remember() -> None:
    """Entries of the user's files, and of ours as they once were, are left out."""
    ours = {fingerprint.source_key(path.read_bytes()) for path in fingerprint.PACKAGE.rglob("*.py")}
    entries = {key: entry for key, entry in fingerprint.PARSED.items() if key in ours}
    if entries.keys() != _remembered().keys():
        with suppress(StoreError):
            write_atomically(_file(), json.dumps(entries).encode(), _file().parent)


def _remembered() -> dict[str, fingerprint.Parsed]:
    try:
        entries = json.loads(_file().read_bytes())
    except (OSError, ValueError):
        return {}
    return {key: (code, [*map(tuple, imports)]) for key, (code, imports) in entries.items()}


def _file() -> Path:
    """Named for the code that does the hashing."""
    hasher = Path(fingerprint.__file__).read_bytes()
    return SCRATCH / "hashes" / f"{fingerprint.source_key(hasher)}.json"
