"""The store's record of its latest run, which the submitting process keeps."""

import math
import os
import re
import signal
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from slicebound.execution.follow import channel, events, job_log
from slicebound.execution.follow.events import Event, Expected
from slicebound.execution.follow.state import RunState
from slicebound.store import lock
from slicebound.store.artifact import TEMPORARY, write_atomically

FOLDER = "journal"
HEARTBEAT_SECONDS = 20
# Long, since NFS may show a file's age a minute late, and clocks differ.
SILENCE_SECONDS = 180
DEATH = re.compile(r"died with <Signals\.(\w+)|non-zero exit status (1[2-5]\d)")
LAST_LINES = 8
MEMORY_COUNTS = Path("/proc/vmstat")


@dataclass(frozen=True)
class Task:
    """One of Snakemake's jobs, with its first output and log, or "" for none."""

    rule: str
    output: str
    log: str


@dataclass(frozen=True)
class Run:
    """A journal as another process finds it. `last_heard` is in seconds since the epoch."""

    state: RunState
    is_alive: bool
    last_heard: float


def read_all(store: Path) -> list[Run]:
    """The latest first. There is one for each module that has used the store."""
    runs = []
    for path in (store / FOLDER).glob("*.jsonl"):
        state = RunState()
        # A full disk may have cut a line short, and then the lines before it still count.
        with suppress(OSError, ValueError, LookupError, TypeError), path.open("rb") as file:
            heard = path.stat().st_mtime
            for event in events.read_new(file):
                state.apply(event)
        if opened := state.opened:
            runs.append(Run(state, not state.closed and _is_alive(store, opened, heard), heard))
    return sorted(runs, key=lambda run: -run.last_heard)


def is_artifact(job: str) -> bool:
    """The other jobs publish."""
    return job.endswith(".h5")


def _is_alive(store: Path, opened: events.Opened, heard: float) -> bool:
    """Some file systems show a lock only on the machine that took it."""
    if opened.host == socket.gethostname():
        return psutil.pid_exists(opened.pid) and lock.holder(store) is not None
    return time.time() - heard < SILENCE_SECONDS


class Journal:
    """Turns what Snakemake does into events. The store's lock must be held.

    `jobs` holds the plan's forecast for each path of the store.
    """

    def __init__(self, file: Path, log: str, jobs: Mapping[str, Expected]) -> None:
        self.file, self.jobs = file, jobs
        self._is_local = True
        self._memory_kills: dict[Task, int] = {}
        opened = events.Opened(socket.gethostname(), os.getpid(), str(Path(log).absolute()))
        write_atomically(file, events.encoded(opened), file.parents[1] / TEMPORARY)
        channel.tell(opened)
        threading.Thread(target=self._beat, daemon=True).start()

    def scheduled(self, tasks: Sequence[Task], slots: int, on_cluster: bool) -> None:
        """All that will be run, and how many cores or cluster jobs it may take at once."""
        self._is_local = not on_cluster
        wanted = {task.output for task in tasks}
        announced = [job for path, job in self.jobs.items() if path in wanted]
        # The others publish, which takes a moment.
        others = [task for task in tasks if task.output not in self.jobs]
        announced += [Expected(self._name(task), task.rule, 0.5) for task in others]
        for job in announced:
            self._record(job)
        reused = sum(Path(path).exists() for path in self.jobs.keys() - wanted)
        self._record(events.Scheduled(slots, on_cluster, reused))

    def started(self, task: Task) -> None:
        log = str(Path(task.log).absolute()) if task.log else ""
        # While a job is queued, the log of an earlier attempt would pass for its own.
        with suppress(OSError):
            Path(log).unlink()
        self._memory_kills[task] = _memory_kills()
        self._record(events.Started(self._name(task), log))

    def finished(self, task: Task) -> None:
        self._record(events.Finished(self._name(task)))

    def failed(self, task: Task, reason: str, other_logs: Sequence[str]) -> None:
        """`reason` and `other_logs` are the executor's. The job may be started again."""
        starved = self._is_local and _memory_kills() > self._memory_kills.get(task, math.inf)
        cause = job_log.cause_in(Path(task.log)) or _from_outside(reason, other_logs, starved)
        self._record(events.Failed(self._name(task), cause))

    def closed(self) -> None:
        self._record(events.Closed())

    def _name(self, task: Task) -> str:
        return self.jobs[task.output].job if task.output in self.jobs else task.output or task.rule

    def _record(self, event: Event) -> None:
        channel.append(self.file, event)
        channel.tell(event)

    def _beat(self) -> None:
        """Another machine can tell from the file's age whether the run is alive."""
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            with suppress(OSError):
                os.utime(self.file)


def _memory_kills() -> int:
    """How many processes Linux has ended for lack of memory, under a container's limit too."""
    found = re.search(r"^oom_kill (\d+)", job_log.tail(MEMORY_COUNTS), re.MULTILINE)
    return int(found[1]) if found else 0


def _from_outside(reason: str, other_logs: Sequence[str], starved: bool) -> str:
    """Why a job ended that did not say so itself. `other_logs` are the scheduler's.

    `starved` says that this machine ran out of memory while the job ran.
    """
    if found := DEATH.search(reason):
        with suppress(ValueError):
            name = found[1] or signal.Signals(int(found[2]) - 128).name
            return (
                "memory ran out." if starved and name == "SIGKILL" else f"it was ended by {name}."
            )
    if "CalledProcessError" in reason:
        return ""
    lines = [line for log in other_logs for line in job_log.tail(Path(log)).splitlines() if line]
    return "\n".join([reason.strip(), *lines[-LAST_LINES:]]).strip()
