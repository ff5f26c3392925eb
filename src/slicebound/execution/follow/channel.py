"""How the workflow speaks to the process that launched it. Under bare `snakemake` there is none."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slicebound.errors import SliceboundError
from slicebound.execution.follow.events import Event, Notice, Refusal, encoded

launcher: Path | None = None
"""The file of events that the launcher reads."""


def tell(event: Event) -> None:
    if launcher:
        append(launcher, event)


def append(file: Path, event: Event) -> None:
    # A full disk is for the jobs to report.
    with suppress(OSError), file.open("ab") as stream:
        stream.write(encoded(event))


def notice(text: str, is_warning: bool = False) -> None:
    print(text, file=sys.stderr, flush=True)
    tell(Notice(text, is_warning))


@contextmanager
def plain_errors() -> Iterator[None]:
    """Print our own errors as a message, and exit without a traceback."""
    try:
        yield
    except SliceboundError as error:
        print(f"\nslicebound: {error}\n", file=sys.stderr, flush=True)
        kind = next(one for one in type(error).__mro__ if one.__module__ == "slicebound.errors")
        tell(Refusal(kind.__name__, str(error)))
        raise SystemExit(1) from None
