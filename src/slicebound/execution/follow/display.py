"""Show how far a run is: as a bar that redraws itself, or as a few lines for a file."""

import shutil
import sys
import time
from pathlib import Path
from typing import TextIO

from slicebound.execution.follow.state import RunState
from slicebound.wording import counted

BAR_WIDTH = 24
REDRAW_SECONDS = 0.5
MOST_NOTICES = 2
# A file gets a line each time that another of this many parts is done, but not too often.
PARTS = 8
LINE_SECONDS = 10


def spoken(seconds: float) -> str:
    """A duration, no more exact than a forecast can be."""
    if seconds < 99.5:
        return f"{max(1, round(seconds))} s"
    if seconds < 99.5 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:.1f} days"


def nearby(path: str | Path) -> Path:
    """An absolute path, shortened if it lies in the working directory."""
    path, here = Path(path), Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path


class Display:
    """Shows nothing."""

    def say(self, text: str) -> None: ...

    def notice(self, text: str) -> None: ...

    def update(self, state: RunState) -> None: ...

    def clear(self) -> None: ...


class Lines(Display):
    """At most 12 lines with the first and the last, however long the run."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.notices = 0
        self.share = 0.0
        self._shown_share = 0.0
        self._shown_at = self._updated_at = time.time()

    def say(self, text: str) -> None:
        self.clear()
        print(text, file=self.stream, flush=True)

    def notice(self, text: str) -> None:
        self.notices += 1
        if self.notices <= MOST_NOTICES:
            self.say(" ".join(text.splitlines()))
        elif self.notices == MOST_NOTICES + 1:
            self.say("More such notes are in the log.")

    def update(self, state: RunState) -> None:
        now = time.time()
        if state.scheduled is None or now - self._updated_at < REDRAW_SECONDS:
            return
        self._updated_at = now
        spent, left = now - state.scheduled.at, state.seconds_left(now)
        # The forecast may grow, but a bar that goes back looks broken.
        self.share = max(
            self.share, min(0.99, state.share_begun(), spent / max(spent + left, 1e-9))
        )
        jobs = f"{len(state.took):,} of {counted(len(state.expected), 'job')}"
        failed = f", {len(state.failed):,} failed" * bool(state.failed)
        self._show(f"{self.share:4.0%}  about {spoken(left)} left, {jobs} done{failed}", now)

    def _show(self, text: str, now: float) -> None:
        is_further = int(self.share * PARTS) > int(self._shown_share * PARTS)
        if is_further and now - self._shown_at >= LINE_SECONDS:
            self._shown_share, self._shown_at = self.share, now
            self.say(text)


class Bar(Lines):
    """Terminals and notebooks both take a carriage return as the order to redraw a line."""

    _drawn = 0

    def _show(self, text: str, now: float) -> None:
        filled = round(BAR_WIDTH * self.share)
        line = f"[{'#' * filled:-<{BAR_WIDTH}}]{text}"[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:<{self._drawn}}", end="", file=self.stream, flush=True)
        self._drawn = len(line)

    def clear(self) -> None:
        if self._drawn:
            print(f"\r{'':<{self._drawn}}\r", end="", file=self.stream, flush=True)
            self._drawn = 0


def suitable() -> Display:
    """A notebook would show standard error in red."""
    if type(sys.stdout).__module__.startswith("ipykernel"):
        return Bar(sys.stdout)
    return Bar(sys.stderr) if sys.stderr.isatty() else Lines(sys.stderr)
