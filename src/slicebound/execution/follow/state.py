"""What a run's events add up to: which jobs are done, and how long the others will take."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from slicebound.execution.follow import events, job_log
from slicebound.execution.follow.events import Event, Expected, Started

# The forecast counts as this many seconds of evidence about the machine's pace.
PRIOR_SECONDS = 10


@dataclass
class RunState:
    """Jobs are by name. `took` gives the seconds of each finished one, and `failed` the causes."""

    opened: events.Opened | None = None
    scheduled: events.Scheduled | None = None
    closed: events.Closed | None = None
    expected: dict[str, Expected] = field(default_factory=dict)
    running: dict[str, Started] = field(default_factory=dict)
    took: dict[str, float] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    logs: dict[str, str] = field(default_factory=dict)

    def apply(self, event: Event) -> None:
        match event:
            case events.Opened():
                self.opened = event
            case events.Scheduled():
                self.scheduled = event
            case events.Closed():
                self.closed = event
            case Expected():
                self.expected[event.job] = event
            case Started():
                self.running[event.job], self.logs[event.job] = event, event.log
                self.failed.pop(event.job, None)
            case events.Finished() if event.job in self.running:
                self.took[event.job] = event.at - self.running.pop(event.job).at
            case events.Failed():
                self.running.pop(event.job, None)
                self.failed[event.job] = event.cause

    def title(self, job: str) -> str:
        return self.expected[job].title if job in self.expected else job

    def has_begun(self, job: Started) -> bool:
        """A job writes its log as it starts, so on a cluster one without a log is still queued."""
        return not (self.scheduled and self.scheduled.on_cluster) or Path(job.log).is_file()

    def share_begun(self) -> float:
        """Of the forecast work, that in jobs which have begun or ended."""
        begun = self.took.keys() | {job.job for job in self.running.values() if self.has_begun(job)}
        seconds = {name: job.seconds for name, job in self.expected.items()}
        return sum(seconds.get(name, 0) for name in begun) / (sum(seconds.values()) or 1)

    def seconds_left(self, now: float) -> float:
        """The forecast, corrected by the pace of this run and by what its jobs report."""
        pace, left = self.pace(), []
        alone = bool(self.scheduled and self.scheduled.on_cluster)
        for name, job in self.expected.items():
            seconds = pace * job.seconds
            if name in self.running and self.has_begun(self.running[name]):
                seconds = self._left_of(self.running[name], seconds, now)
            elif name in self.took or name in self.failed:
                continue
            left.append(Expected(name, "", seconds, 1 if alone else job.threads, job.inputs))
        return duration(left, self.scheduled.slots if self.scheduled else 1)

    def pace(self) -> float:
        """Seconds taken for each second forecast."""
        done = self.took.keys() & self.expected.keys()
        forecast = sum(self.expected[name].seconds for name in done)
        return (PRIOR_SECONDS + sum(self.took[name] for name in done)) / (PRIOR_SECONDS + forecast)

    @staticmethod
    def _left_of(job: Started, seconds: float, now: float) -> float:
        spent = now - job.at
        if spent > job_log.PROGRESS_SECONDS and (reported := job_log.progress_in(Path(job.log))):
            return reported[1]
        # A job that is overdue is taken to be most of the way through.
        return max(seconds - spent, spent / 5)


def duration(jobs: Iterable[Expected], slots: int) -> float:
    """Seconds until the last of these jobs ends, which come inputs first.

    No schedule beats the longest chain or the work per slot, and none that keeps its slots busy
    is worse than Graham's bound, work / slots + chain (1 - 1 / slots). This is their middle.
    """
    ends: dict[str, float] = {}
    work = 0.0
    for job in jobs:
        ends[job.job] = job.seconds + max((ends.get(name, 0) for name in job.inputs), default=0)
        work += job.seconds * min(job.threads, slots)
    chain = max(ends.values(), default=0)
    return (max(chain, work / slots) + work / slots + chain * (1 - 1 / slots)) / 2
