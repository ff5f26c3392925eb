"""Tell the journal what Snakemake's jobs do."""

from collections.abc import Callable
from functools import partial
from logging import ERROR, LogRecord
from threading import get_ident
from typing import Any

from slicebound.pipeline import slurm_arrays
from slicebound.pipeline.guards import optional
from slicebound.pipeline.journal import Journal, Task


class Listener:
    """Follows the events that Snakemake defines for logger plugins.

    It is a filter of the logger, since a plugin would have to be named on every command line.
    """

    def __init__(self, workflow: Any, journal: Journal) -> None:
        self.workflow, self.journal = workflow, journal
        self.tasks: dict[int, Task] = {}
        # By thread, the last error. By job number, the executor's reason and the logs.
        self.errors: dict[int, str] = {}
        self.reasons: dict[int, tuple[str, list[str]]] = {}

    def __call__(self, record: LogRecord) -> bool:
        with optional("showing progress"):
            match vars(record):
                case {"event": "run_info"} if not self.tasks:
                    self._begin()
                case {"event": "job_info", "jobid": number} if number in self.tasks:
                    self.journal.started(self.tasks[number])
                case {"event": "job_finished", "job_id": number} if number in self.tasks:
                    self.journal.finished(self.tasks[number])
                case {"event": "job_error", "jobid": number, "rule_msg": reason, "log": logs}:
                    self.reasons[number] = (reason or self.errors.pop(get_ident(), ""), logs)
                case _ if record.levelno >= ERROR:
                    self.errors[get_ident()] = str(record.msg)
        return True

    def _begin(self) -> None:
        workflow, scheduler = self.workflow, self.workflow.scheduler
        with optional("Slurm's job arrays"):
            slurm_arrays.mend(scheduler._executor)
        # Else --quiet would hold back the events too. The handlers still keep them off the screen.
        scheduler.print_progress = True
        if here := workflow.local_exec:
            # Its timers, one for each finished job, would take a fifth of a core in a sweep.
            scheduler.job_rate_limiter = None
        for job in workflow.dag.needrun_jobs():
            files = (str(next(iter(one), "")) for one in (job.output, job.log))
            self.tasks[job.jobid] = Task(job.rule.name, *files)
        slots = workflow.resource_settings.cores if here else workflow.resource_settings.nodes
        self.journal.scheduled([*self.tasks.values()], slots or 1, not here)
        # The log would miss a job that left no output, and take an interrupted one for failed.
        with optional("naming the job that failed"):
            scheduler._handle_error = partial(self._failed, scheduler._handle_error)

    def _failed(self, handle: Callable[..., None], job: Any, *more: Any, **options: Any) -> None:
        last = self.errors.pop(get_ident(), "")
        for one in job if job.is_group() else [job]:
            reason, logs = self.reasons.pop(one.jobid, (last, []))
            if task := self.tasks.get(one.jobid):
                self.journal.failed(task, reason, logs[len(one.log) :])
        handle(job, *more, **options)
