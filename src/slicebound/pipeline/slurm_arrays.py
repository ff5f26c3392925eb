"""Job arrays that give each job its own request, under `--slurm-array-jobs`.

The Slurm plugin puts all of a rule's ready jobs in one array, which asks for what the first of
them needs: its memory, time, partition and GPUs. Each task also runs inside the first job's
command, and so waits for that job's file, and removes it on failing. This module alone knows the
plugin's internals, and tests/deployment/test_slurm.py checks them on a real Slurm.
"""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from slicebound.execution.locations import SCRATCH
from slicebound.store import fingerprint
from slicebound.store.artifact import write_atomically

# Snakemake derives these from the sizes of a job's inputs, and the plugin does not pass them on.
NOT_REQUESTED = ("disk", "disk_mb", "disk_mib")


def mend(executor: Any) -> None:
    """Take over the making of arrays, if this executor was asked for any.

    A plugin that lacks what this needs raises AttributeError, and submits its jobs one by one.
    """
    if not getattr(executor, "array_jobs", None):
        return
    rules, executor.array_jobs = set(executor.array_jobs), set()
    run_jobs, own_command = executor.run_jobs, executor.format_job_exec
    submit_array, most = executor._submit_array_jobs, executor.max_array_size
    commands: dict[Any, str] = {}

    def in_array(job: Any) -> bool:
        return not job.is_group() and bool({"all", job.rule.name} & rules)

    def run_in_arrays(jobs: Sequence[Any]) -> None:
        run_jobs([job for job in jobs if not in_array(job)])
        for alike in _alike(list(filter(in_array, jobs)), most):
            if len(alike) == 1:
                # A job that is tried again may have been in an array before.
                commands.pop(alike[0], None)
                run_jobs(alike)
            else:
                commands.update(dict.fromkeys(alike, _dispatcher(list(map(own_command, alike)))))
                submit_array(alike)

    executor.run_jobs = run_in_arrays
    executor.format_job_exec = lambda job: commands.get(job) or own_command(job)


def _alike(jobs: Sequence[Any], most: int) -> Iterator[list[Any]]:
    """Jobs of one rule with one request, at most `most` at a time."""
    by_request = defaultdict(list)
    for job in jobs:
        request = (item for item in job.resources.items() if item[0] not in NOT_REQUESTED)
        by_request[job.rule.name, job.threads, *sorted(map(str, request))].append(job)
    for group in by_request.values():
        yield from (group[start : start + most] for start in range(0, len(group), most))


def _dispatcher(commands: Sequence[str]) -> str:
    """A command with which task k runs the k-th of these. It ignores what the plugin appends."""
    cases = [f"{task}) {command} ;;" for task, command in enumerate(commands, start=1)]
    script = "\n".join(['case "$SLURM_ARRAY_TASK_ID" in', *cases, "*) exit 1 ;;", "esac", ""])
    path = (SCRATCH / "arrays" / f"{fingerprint.digest(script)}.sh").resolve()
    write_atomically(path, script.encode(), path.parent)
    return f"sh {shlex.quote(str(path))}"
