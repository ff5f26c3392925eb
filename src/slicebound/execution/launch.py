"""Run the workflow in a process of its own, and follow it."""

import codecs
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from slicebound import errors
from slicebound.errors import SliceboundError
from slicebound.execution.follow import display, events
from slicebound.execution.follow.display import Display, spoken
from slicebound.execution.follow.failures import failure
from slicebound.execution.follow.state import RunState
from slicebound.wording import counted

# Not SIGINT, which a process started in the background ignores.
STOP = signal.SIGUSR1
POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Outcome:
    """`summary` is what the workflow printed last, and `log` holds all of Snakemake's output.

    `error` says why `status` is not 0, unless Snakemake's own output was shown.
    """

    status: int
    summary: str = ""
    log: Path | None = None
    error: SliceboundError | None = None


def run_workflow(
    configfile: Path,
    directory: Path | None = None,
    cores: int | None = None,
    targets: Sequence[str] = (),
    *,
    progress: bool = True,
    warns: bool = True,
) -> Outcome:
    """Compute `targets`, or else everything. The summary is returned, and not printed.

    The config's relative paths and `targets` start at `directory`, which is by default the working
    directory. A refused config raises InputError, and a failed job SliceboundError.

    Without `warns`, the plan's warnings are left for the caller to tell.
    """
    arguments = [f"--cores={cores or 'all'}", f"--configfile={configfile.absolute()}"]
    if directory:
        directory.mkdir(parents=True, exist_ok=True)
    shown = display.suitable() if progress else Display()
    arguments += ["--", *targets] if targets else []
    outcome = launch(arguments, shown, directory, warns=warns)
    if outcome.status:
        raise outcome.error or SliceboundError(f"Snakemake ended with status {outcome.status}.")
    return outcome


def launch(
    arguments: Sequence[str],
    shown: Display,
    directory: Path | None = None,
    *,
    as_command: bool = False,
    warns: bool = True,
) -> Outcome:
    """Run Snakemake with these arguments, and wait for it.

    An interrupt stops its jobs before it is raised again. With `as_command`, SIGTERM is passed on,
    and Snakemake's own output is shown where it is the point, as in a dry run.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="slicebound-")))
        files = [folder / name for name in ("events", "out", "err")]
        told, out, err = (stack.enter_context(file.open("ab")) for file in files)
        follower = _Follower(stack, files, shown, as_command, warns)
        stack.callback(shown.clear)
        theirs, ours = os.pipe()
        stack.callback(os.close, theirs)
        lifeline = stack.enter_context(os.fdopen(ours, "wb"))
        command = [sys.executable, "-P", "-m", "slicebound.pipeline.launched", told.name]
        process = subprocess.Popen(
            [*command, str(theirs), *arguments],
            cwd=directory,
            stdin=None if as_command else subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            pass_fds=[theirs],
        )
        if as_command:
            before = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
            stack.callback(signal.signal, signal.SIGTERM, before)
        try:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
                follower.catch_up()
        except KeyboardInterrupt:
            process.send_signal(STOP)
            shown.say("Stopping. Finished jobs are kept, and the same command goes on from them.")
            process.wait()
            follower.copy_output()
            raise
        finally:
            lifeline.close()
            process.wait()
        return follower.outcome(process.returncode)


@dataclass
class _Follower:
    """Reads the events and the output as they grow.

    These are files and not pipes, so that a job which outlives the run holds nobody up. Output is
    held back until the workflow has said whether it runs jobs.
    """

    stack: ExitStack
    files: list[Path]
    shown: Display
    may_show: bool
    warns: bool

    def __post_init__(self) -> None:
        self.told, *self.streams = (self.stack.enter_context(one.open("rb")) for one in self.files)
        self.decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in self.streams]
        self.state, self.began = RunState(), time.time()
        self.notices: list[str] = []
        self.refusal: events.Refusal | None = None
        self.is_unveiled = False
        self.log: BinaryIO | None = None

    def catch_up(self) -> None:
        for event in events.read_new(self.told):
            self.state.apply(event)
            self._react(event)
        self.copy_output()
        if self.state.opened and not self.is_unveiled:
            while self.notices:
                self.shown.notice(self.notices.pop(0))
            self.shown.update(self.state)

    def copy_output(self) -> None:
        if not (self.state.opened or self.is_unveiled):
            return
        for stream, decoder, ours in zip(
            self.streams, self.decoders, (sys.stdout, sys.stderr), strict=True
        ):
            new = stream.read()
            if self.log:
                with suppress(OSError):
                    self.log.write(new)
                    self.log.flush()
            if self.is_unveiled and new:
                print(decoder.decode(new), end="", file=ours, flush=True)

    def outcome(self, status: int) -> Outcome:
        self.catch_up()
        opened = self.state.opened
        # Such as --version, --lint, or an argument that Snakemake does not know.
        self.is_unveiled |= self.may_show and not (opened or self.refusal)
        self.copy_output()
        status = 128 - status if status < 0 else status
        log = Path(opened.log) if opened and self.log else None
        if self.is_unveiled:
            return Outcome(status, log=log)
        summary, output = (file.read_bytes().decode(errors="replace") for file in self.files[1:])
        if not status:
            self.shown.say(f"Done in {spoken(time.time() - self.began)}.")
            return Outcome(0, summary, log)
        if self.refusal:
            return Outcome(status, "", log, getattr(errors, self.refusal.kind)(self.refusal.text))
        return Outcome(status, summary, log, failure(self.state, status, output, log))

    def _react(self, event: events.Event) -> None:
        match event:
            case events.Notice() if self.warns or not event.is_warning:
                self.notices.append(event.text)
            case events.Refusal():
                self.refusal = event
            case events.Unveiled():
                self.is_unveiled = self.may_show
            case events.Opened():
                # If the folder cannot be written, the first job says so.
                with suppress(OSError):
                    (log := Path(event.log)).parent.mkdir(parents=True, exist_ok=True)
                    self.log = self.stack.enter_context(log.open("wb"))
            case events.Scheduled() if not self.is_unveiled:
                while self.notices:
                    self.shown.notice(self.notices.pop(0))
                self.shown.say(self._opening(event))

    def _opening(self, scheduled: events.Scheduled) -> str:
        jobs = counted(len(self.state.expected), "job")
        reused = f", reusing {counted(scheduled.reused, 'stored file')}" * bool(scheduled.reused)
        queue = " plus the time in the queue" * scheduled.on_cluster
        forecast = f"about {spoken(self.state.seconds_left(scheduled.at))}{queue}"
        log = f" Log: {display.nearby(self.log.name)}" if self.log else ""
        return f"Running {jobs}{reused}: {forecast}.{log}"
