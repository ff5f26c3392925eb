"""One writer for each store."""

import getpass
import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from slicebound.errors import StoreError
from slicebound.store.artifact import unwritable


def acquire(store: Path) -> BaseFileLock:
    """Lock the store, or refuse at once. The system frees the lock when its process dies."""
    holder = store / "lock.holder"
    lock = FileLock(store.resolve() / "lock", is_singleton=True, thread_local=False)
    try:
        store.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
        holder.unlink(missing_ok=True)
        holder.write_text(_this_process(), encoding="utf-8")
    except Timeout:
        who = "another process"
        with suppress(OSError):
            who = holder.read_text(encoding="utf-8") or who
        raise StoreError(
            f"The store {store} is in use by {who}. Wait for it to finish, or set `store` to "
            "another folder."
        ) from None
    except OSError as error:
        raise unwritable(store, error) from error
    return lock


def _this_process() -> str:
    user = f"user {os.getuid()}"
    with suppress(KeyError, OSError):
        user = getpass.getuser()
    return (
        f"{user} on {socket.gethostname()} (pid {os.getpid()}, in {Path.cwd()}, "
        f"since {time.strftime('%Y-%m-%d %H:%M:%S')})"
    )
