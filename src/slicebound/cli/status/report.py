"""How far a run is, from the store and the logs alone."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from slicebound.cli.study import Study
from slicebound.errors import SliceboundError
from slicebound.execution.follow import failures, job_log
from slicebound.execution.follow.display import spoken
from slicebound.execution.follow.state import RunState
from slicebound.pipeline import journal
from slicebound.plan.inventory import Inventory
from slicebound.results import partial
from slicebound.results.manifest import Manifest
from slicebound.results.publish import withdraw_partial
from slicebound.store import lock
from slicebound.wording import aligned, counted, hanging

STATES = ("done", "running", "failed", "left")
MOST_RUNNING = 10


def report(study: Study) -> Iterator[str]:
    held, now = study.held, time.time()
    runs = journal.read_all(held.plan.store)
    # A store may serve several configs, and its latest run may have been another's.
    ours = [run for run in runs if not held.plan.jobs.keys().isdisjoint(run.state.expected)]
    run = ours[0] if ours else None
    state = run.state if run else RunState()
    running = state.running if run and run.is_alive else {}
    state.failed = {
        job: cause
        for job, cause in state.failed.items()
        if job in held.pending or (job not in held.plan.jobs and not journal.is_artifact(job))
    }
    yield hanging(_headline(study, run, now))
    if run and (changed := {*filter(journal.is_artifact, state.expected)} - held.plan.jobs.keys()):
        yield hanging(
            f"That run has {counted(len(changed), 'job')} that this config does not: it had "
            "another config, or files have changed since."
        )
    yield from ("", *_cells(study, {*running}, {*state.failed}))
    if running:
        yield from ("", *_running(state, now))
    if state.failed:
        yield from ("", *failures.causes(state))


def publish(study: Study) -> Iterator[str]:
    yield ""
    for name, experiment in study.held.plan.experiments.items():
        if _results(study, name) == "published":
            yield f"{name} is whole, in {study.results / name}/."
        elif any(map(study.held.is_done, experiment.cells)):
            folder = partial.publish_finished_cells(study.config, study.held, name, study.results)
            # The run may have ended meanwhile.
            if _results(replace(study, held=Inventory(study.held.plan)), name) == "published":
                withdraw_partial(study.results, name)
                yield f"{name} is whole, in {study.results / name}/."
            else:
                yield f"The finished cells of {name} are in {folder}/, marked as partial."
        else:
            yield f"{name} has no finished cell yet."


def _headline(study: Study, run: journal.Run | None, now: float) -> str:
    if run is None or run.state.opened is None:
        holder = lock.holder(study.held.plan.store)
        return f"The store is in use by {holder}." if holder else "No run is under way."
    state, opened = run.state, run.state.opened
    jobs = f"{len(state.took):,} of {counted(len(state.expected), 'job')} done"
    if run.is_alive:
        queue = " plus the time in the queue" * bool(state.scheduled and state.scheduled.on_cluster)
        return (
            f"A run has been under way on {opened.host} (pid {opened.pid}) for "
            f"{spoken(now - opened.at)}: {jobs}, about {spoken(state.seconds_left(now))} "
            f"left{queue}."
        )
    ago = f"{spoken(now - run.last_heard)} ago"
    if len(state.took) == len(state.expected):
        return f"No run is under way. The last one finished {ago}."
    how = "was killed" if not state.closed else "failed" if state.failed else "was stopped"
    orphans = not state.closed and state.running and state.scheduled and state.scheduled.on_cluster
    return (
        f"No run is under way. The last one {how} {ago}, with {jobs}. The same command goes on "
        "from there." + " Its jobs may still be on the cluster." * bool(orphans)
    )


def _cells(study: Study, running: set[str], failed: set[str]) -> list[str]:
    plan, rows = study.held.plan, []
    for name, experiment in plan.experiments.items():
        states: Counter[str] = Counter()
        for cell in experiment.cells:
            # A cell also waits for its data and its projections.
            behind = plan.behind(cell.names)
            if study.held.is_done(cell):
                states["done"] += 1
            elif failed.intersection(behind):
                states["failed"] += 1
            else:
                states["running" if running.intersection(cell.names) else "left"] += 1
        counts = [len(experiment.cells), *(states[one] for one in STATES)]
        rows.append([name, *counts, _results(study, name)])
    return aligned([["experiment", "cells", *STATES, "results"], *rows])


def _results(study: Study, name: str) -> str:
    """Whether the results folder was made from the very files that the plan has now."""
    held = study.held
    with suppress(SliceboundError):
        published = Manifest.read(study.results / name).entries["checksums"]
        current = all(
            file not in held.pending and published.get(file) == held.headers[file].checksum
            for file in held.plan.needed(name)
        )
        return "published" if current else "out of date"
    return "none yet"


def _running(state: RunState, now: float) -> Iterator[str]:
    on_cluster = state.scheduled and state.scheduled.on_cluster
    begun = [job for job in state.running.values() if state.has_begun(job)]
    for job in begun[:MOST_RUNNING]:
        reported = job_log.progress_in(Path(job.log))
        share = f", {reported[0]:.0%}, about {spoken(reported[1])} left" if reported else ""
        verb = "submitted" if on_cluster else "started"
        yield f"Running: {state.title(job.job)} ({verb} {spoken(now - job.at)} ago{share})"
    if len(begun) > MOST_RUNNING:
        yield f"Running: {counted(len(begun) - MOST_RUNNING, 'more job')}"
    if queued := len(state.running) - len(begun):
        yield f"Waiting in the queue: {counted(queued, 'job')}"
