"""Say why a run failed, in the words of the job that failed."""

from collections.abc import Iterator
from pathlib import Path

from slicebound.errors import SliceboundError
from slicebound.execution.follow.display import nearby
from slicebound.execution.follow.state import RunState
from slicebound.wording import counted

MOST_CAUSES = 3
LAST_LINES = 15
# What the workflow prints about the experiments that a failure left unfinished.
UNFINISHED = "slicebound: The experiment "
# Where Snakemake's account of a failed command begins, after all that the command printed.
ITS_ACCOUNT = "\nRuleException:"
TERMINATED = "Will exit after finishing currently running jobs"


class JobError(SliceboundError):
    """A job failed. `cause` names the first such job and gives its error, without any paths."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


def failure(state: RunState, status: int, output: str, log: Path | None) -> SliceboundError:
    """`output` is Snakemake's standard error, which is the last resort."""
    whole_log = [f"The whole log is {nearby(log)}."] if log else []
    if not state.failed and TERMINATED in output:
        return SliceboundError("Stopped by SIGTERM. The same command goes on from here.")
    if not state.failed:
        lines = [f"Snakemake ended with status {status}. Its last words:{_last_lines(output)}"]
        return SliceboundError("\n".join(lines + whole_log))
    lines = list(causes(state, _last_lines(output.partition(ITS_ACCOUNT)[0])))
    unfinished = [line for line in output.splitlines() if line.startswith(UNFINISHED)]
    lines += [line.removeprefix("slicebound: ") for line in unfinished]
    lines.append(" ".join(["Finished jobs are kept.", *whole_log]))
    return JobError("\n".join(lines), lines[0])


def causes(state: RunState, unexplained: str = "it left no message.") -> Iterator[str]:
    """Each distinct error once, with the first job that met it."""
    jobs_of: dict[str, list[str]] = {}
    for job, cause in state.failed.items():
        jobs_of.setdefault(cause or unexplained, []).append(job)
    groups = list(jobs_of.items())
    for cause, (first, *others) in groups[:MOST_CAUSES]:
        yield f"{state.title(first)} failed: {cause}"
        log = Path(state.logs.get(first, ""))
        notes = [f"So did {counted(len(others), 'other job')}."] * bool(others)
        notes += [f"The job's log is {nearby(log)}."] * log.is_file()
        if notes:
            yield f"  {' '.join(notes)}"
    if rest := sum(len(jobs) for _, jobs in groups[MOST_CAUSES:]):
        yield f"{counted(rest, 'more job')} failed for other reasons."


def _last_lines(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip()]
    return "".join(f"\n  {line}" for line in lines[-LAST_LINES:])
