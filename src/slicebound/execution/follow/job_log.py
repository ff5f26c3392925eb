"""A job's log: all that it prints, how far it is, and why it failed.

The log is the only voice of a job on another node, so the lines written here are also read here.
"""

import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import TextIO

from slicebound.errors import SliceboundError

PROGRESS_SECONDS = 15
PROGRESS = re.compile(r": (\d+)%, about (\d+) s left$", re.MULTILINE)
CAUSE = "\n== The cause ==\n"
TAIL_BYTES = 1 << 16


@contextmanager
def logged(log: str, title: str) -> Iterator[TextIO]:
    """Send output and tracebacks to the log, and only the cause of a failure to the console."""
    console = sys.stderr
    try:
        with Path(log).open("w", buffering=1, encoding="utf-8") as file:
            try:
                with redirect_stdout(file), redirect_stderr(file):
                    yield console
            except Exception as error:
                cause = _described(error)
                print(f"\nslicebound: {title} failed: {cause}\n(log: {log})\n", file=console)
                traceback.print_exc(file=file)
                print(CAUSE + cause, file=file)
                raise SystemExit(1) from None
    except OSError as error:
        print(f"\nslicebound: cannot write the log {log}: {error.strerror}.\n", file=console)
        raise SystemExit(1) from None


def reporter(title: str, console: TextIO) -> Callable[[float], None]:
    started = shown = time.monotonic()

    def report(share: float) -> None:
        nonlocal shown
        now = time.monotonic()
        if now - shown >= PROGRESS_SECONDS and 0 < share < 1:
            shown = now
            line = f"{title}: {share:.0%}, about {(now - started) * (1 / share - 1):.0f} s left"
            for stream in (sys.stdout, console):
                print(line, file=stream, flush=True)

    return report


def cause_in(log: Path) -> str:
    """The job's own error, or "" if it never got to write one."""
    _, found, cause = tail(log).rpartition(CAUSE)
    return cause.strip() if found else ""


def progress_in(log: Path) -> tuple[float, float] | None:
    """The share that the job last reported as done, and the seconds that it has left by now."""
    with suppress(OSError, IndexError):
        percent, seconds = PROGRESS.findall(tail(log))[-1]
        return int(percent) / 100, max(0.0, int(seconds) - (time.time() - log.stat().st_mtime))
    return None


def tail(log: Path) -> str:
    """The end of a file, or "" if it cannot be read."""
    with suppress(OSError), log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - TAIL_BYTES))
        return file.read().decode(errors="replace")
    return ""


def _described(error: Exception) -> str:
    """An unforeseen error comes with the innermost line that is not a library's."""
    if isinstance(error, SliceboundError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    frame = [one for one in frames if "site-packages" not in one.filename][-1:] or frames[-1:]
    return f"{error!r}, at line {frame[0].lineno} of {frame[0].filename}"
