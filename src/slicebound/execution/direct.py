"""Run jobs one after another in this process, for work that needs no Snakemake.

They are the workflow's own jobs, and give its numbers. A small one is spared most of its time.
"""

import gc
import io
import time
from collections.abc import Iterable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

from slicebound.execution.follow import display, events
from slicebound.execution.follow.job_log import PROGRESS_SECONDS
from slicebound.execution.follow.pace import TORCH_START_SECONDS, Pace
from slicebound.execution.follow.state import RunState
from slicebound.execution.jobs import Job
from slicebound.execution.runner import compute, import_for_good


def compute_all(planned: Iterable[Job], store: Path) -> None:
    """Those that are not stored yet, inputs first. They print nothing, and store their warnings."""
    jobs = [job for job in planned if not (store / job.name).exists()]
    shown, state, pace, began = display.suitable(), RunState(), Pace.measured(()), time.time()
    for job in jobs:
        state.apply(pace.expected(job, forked=True))
    state.apply(events.Scheduled(slots=1, on_cluster=False, reused=0))
    forecast = state.seconds_left(began) + pace.machine * TORCH_START_SECONDS
    shown.say(f"That takes about {display.spoken(forecast)}.")

    def progress(name: str, share: float) -> None:
        if share and (spent := time.time() - state.running[name].at) > PROGRESS_SECONDS:
            state.apply(replace(state.expected[name], seconds=spent / share / state.pace()))
        shown.update(state)

    try:
        for job in jobs:
            state.apply(events.Started(job.name, log=""))
            # The last job's model may be large, and what is left now is never collected.
            gc.collect()
            import_for_good(job)
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                compute(job, store, partial(progress, job.name))
            state.apply(events.Finished(job.name))
    finally:
        shown.clear()
    shown.say(f"Done in {display.spoken(time.time() - began)}.")
