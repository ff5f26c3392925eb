"""What a run reports as it goes, as one line of JSON for each event.

The lines go to the store's journal, for `slicebound status`, and to the launcher if there is one.
Times are seconds since the epoch. A job is known by its output, or by its rule if it has none.
"""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO


class Event:
    """Each kind is a record."""


@dataclass(frozen=True)
class Notice(Event):
    """A sentence for the user, which is not an error. The plan also holds each warning."""

    text: str
    is_warning: bool = False


@dataclass(frozen=True)
class Refusal(Event):
    """The run ends before any job. `kind` names a class of `errors`."""

    kind: str
    text: str


@dataclass(frozen=True)
class Unveiled(Event):
    """Snakemake's own output is what was asked for, as in a dry run."""


@dataclass(frozen=True)
class Opened(Event):
    """Jobs will be run. `log` is where Snakemake's output belongs."""

    host: str
    pid: int
    log: str
    at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Expected(Event):
    """One job that the run has to do, after those in `inputs`."""

    job: str
    title: str
    seconds: float
    threads: int = 1
    inputs: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Scheduled(Event):
    """Every job has been announced. `slots` are cores here, or jobs at once on a cluster."""

    slots: int
    on_cluster: bool
    reused: int
    at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Started(Event):
    """On a cluster, the job has only been submitted."""

    job: str
    log: str
    at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Finished(Event):
    job: str
    at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Failed(Event):
    """Another attempt may follow."""

    job: str
    cause: str


@dataclass(frozen=True)
class Closed(Event):
    at: float = field(default_factory=time.time)


KINDS = {kind.__name__: kind for kind in Event.__subclasses__()}


def encoded(event: Event) -> bytes:
    return json.dumps([type(event).__name__, vars(event)]).encode() + b"\n"


def read_new(file: BinaryIO) -> Iterator[Event]:
    """The events from the file's position on. A line that is still being written is left."""
    while (line := file.readline()).endswith(b"\n"):
        kind, fields = json.loads(line)
        yield KINDS[kind](**fields)
    file.seek(-len(line), 1)
