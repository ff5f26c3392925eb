"""What a run would compute, reuse and cost."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from slicebound import __version__
from slicebound.execution.follow.display import spoken
from slicebound.execution.follow.events import Expected
from slicebound.execution.follow.pace import Pace
from slicebound.execution.follow.state import duration
from slicebound.execution.jobs import Job
from slicebound.execution.warm import client
from slicebound.pipeline.resources import LAUNCHER_MB
from slicebound.plan import upgrades
from slicebound.plan.inventory import Inventory
from slicebound.store import lineage, maintenance
from slicebound.store.artifact import Header
from slicebound.wording import aligned, counted, hanging

# On the reference core: starting Snakemake and publishing, and what the first jobs wait for.
FRAME_SECONDS, IMPORT_SECONDS = 3.5, 1.5
PUBLISHING_SECONDS = 0.3


def report(held: Inventory, cores: int | None) -> Iterator[str]:
    plan, cores = held.plan, cores or _all_cores()
    names = maintenance.artifact_names(plan.store) if plan.store.is_dir() else []
    # With nothing to compute, there is nothing to learn from the store's other files.
    others = set(names) - held.headers.keys() if held.pending else ()
    stored = held.headers | lineage.readable_headers(plan.store, others)
    pace = Pace.measured(stored.values())
    jobs = [job for name, job in plan.jobs.items() if name in held.pending]
    expected = {job.name: pace.expected(job, client.is_offered()) for job in jobs}
    yield from (*_cells(held, expected), "")
    notes = [*_costs(held, jobs, expected, pace, cores), *_upgrades(held, stored)]
    for name, experiment in plan.experiments.items():
        notes += [f"Warning for {name}: {warning}" for warning in experiment.warnings]
    yield from map(hanging, notes)


def _cells(held: Inventory, expected: Mapping[str, Expected]) -> list[str]:
    plan, rows = held.plan, []
    groups = {name: (one.cells, plan.needed(name)) for name, one in plan.experiments.items()}
    if len(groups) > 1:
        groups["in all"] = ([cell for one, _ in groups.values() for cell in one], [*plan.jobs])
    for name, (cells, needed) in groups.items():
        reused, jobs = sum(map(held.is_done, cells)), held.pending.intersection(needed)
        trained = sum(not held.pending.isdisjoint(cell.trained) for cell in cells)
        seconds = spoken(sum(expected[job].seconds * expected[job].threads for job in jobs))
        size = _size(sum(plan.jobs[job].stored_mb for job in jobs))
        counts = [len(cells), reused, len(cells) - reused, trained]
        rows.append([name, *counts, *([seconds, size] if jobs else "--")])
    heading = "experiment", "cells", "to reuse", "to compute", "of these, to train", "work", "disk"
    return aligned([heading, *rows])


def _costs(
    held: Inventory, jobs: Sequence[Job], expected: Mapping[str, Expected], pace: Pace, cores: int
) -> Iterator[str]:
    frame = FRAME_SECONDS + PUBLISHING_SECONDS * len(held.plan.experiments)
    if not jobs:
        yield f"Nothing to compute. A run only publishes, in about {spoken(frame * pace.machine)}."
        return
    seconds = duration(expected.values(), cores) + (frame + IMPORT_SECONDS) * pace.machine
    reused, on_gpu = len(held.plan.jobs) - len(jobs), any(job.device == "cuda" for job in jobs)
    yield (
        f"Time: about {spoken(seconds)} on {counted(cores, 'core')}, to compute "
        f"{counted(len(jobs), 'file')}{f' and reuse {reused:,}' * bool(reused)}."
        + " A GPU is not allowed for."
        * on_gpu
    )
    sizes = sorted((job.memory_mb for job in jobs), reverse=True)
    memory, installed = LAUNCHER_MB + sum(sizes[:cores]), psutil.virtual_memory().total / 1e6
    yield (
        f"Memory: up to {_size(memory)} of this machine's {_size(installed)}; the largest job "
        f"takes up to {_size(sizes[0])}."
        + " Lower --cores, or run with --resources mem_mb=N."
        * (memory > installed)
    )
    disk, free = sum(job.stored_mb for job in jobs), _free_mb(held.plan.store)
    yield (
        f"Disk: about {_size(disk)} more in {held.plan.store}, where {_size(free)} is free."
        + " That is not enough: see `slicebound prune`." * (disk > free)
    )


def _upgrades(held: Inventory, stored: Mapping[str, Header]) -> Iterator[str]:
    plan = held.plan
    again = upgrades.predecessors(held.pending - held.headers.keys(), plan.jobs, stored)
    cells = [cell for one in plan.experiments.values() for cell in one.cells]
    repeated = sum(not again.keys().isdisjoint(cell.names) for cell in cells)
    if again:
        versions = sorted({old.provenance["versions"]["slicebound"] for old in again.values()})
        other = "another build of " * (versions == [__version__])
        what = counted(repeated, "cell") if repeated else counted(len(again), "file")
        yield (
            f"An upgrade of slicebound is why {what} cannot be reused. The store has the same "
            f"work from {other}slicebound {' and '.join(versions)}, but the code that computes it "
            "has changed since, and so could the numbers. Earlier results stay readable until a "
            "run replaces them."
        )
    reused = (header for name, header in held.headers.items() if name not in held.pending)
    if changed := upgrades.changed_libraries(reused):
        libraries = [
            f"{one} {' and '.join(was)} (now {now})" for one, (was, now) in changed.items()
        ]
        yield (
            f"Reused files were computed with {', '.join(libraries)}. Upgrading a library "
            "recomputes nothing; to recompute, set `store` to a new folder."
        )


def _size(megabytes: float) -> str:
    if megabytes < 999.5:
        return f"{max(1, round(megabytes))} MB"
    return f"{megabytes / 1e3:,.1f} GB"


def _free_mb(store: Path) -> float:
    existing = next(one for one in (store.absolute(), *store.absolute().parents) if one.exists())
    return shutil.disk_usage(existing).free / 1e6


def _all_cores() -> int:
    """Those that this process may use, where the system tells."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
