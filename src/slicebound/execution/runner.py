"""Run one job: check its code, call its stage, and store the result."""

import gc
import os
import platform
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module, metadata
from pathlib import Path
from warnings import catch_warnings, showwarning, simplefilter

from threadpoolctl import threadpool_limits

from slicebound import __version__
from slicebound.errors import RAN_ON_CPU, JobWarning
from slicebound.execution import devices, hashed_code, loaded_code, typed_json
from slicebound.execution.follow.job_log import logged, reporter
from slicebound.execution.follow.pace import on_its_threads
from slicebound.execution.jobs import Job
from slicebound.execution.recipes import read_spec
from slicebound.kernels import availability
from slicebound.records import Arrays, Checkpoint, Progress, Settings
from slicebound.registry import STAGES
from slicebound.stages.context import Context
from slicebound.store import artifact, checkpoint
from slicebound.usercode import functions, libraries

LIBRARIES = ("numpy", "scipy", "h5py", "torch", "llvmlite", "transformers", "peft")


def compute(job: Job, store: Path, progress: Progress = lambda share: None) -> None:
    """Compute and store one artifact, whose inputs must be in the store already."""
    # Checked on both sides of the work, since imports and reads happen throughout it.
    job.check_unchanged()
    with devices.held(job.device) as (device, warnings), checkpoint.kept(store, job.name) as kept:
        _compute_on(device, warnings, job, store, progress, kept)


def _compute_on(
    device: str, warnings: list[str], job: Job, store: Path, progress: Progress, kept: Checkpoint
) -> None:
    started = time.monotonic()
    stage, *_ = map(import_module, job.modules)
    print(f"device: {device}; {devices.VISIBLE}={os.environ.get(devices.VISIBLE, '')}")
    for warning in warnings:
        print(f"warning: {warning}")
    checksums: dict[str, str] = {}

    def read(name: str) -> Arrays:
        header, arrays = artifact.read(store / name)
        checksums[name] = header.checksum
        return arrays

    cpu_started = time.process_time()
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(job.threads)
    try:
        with threadpool_limits(job.threads), functions.workspace() as workspace, _noting(warnings):
            spec = read_spec(stage.Spec, job.recipe["settings"], job.user_files)
            with availability.allowed(job.kernels):
                arrays = stage.run(spec, Context(read, device, progress, kept))
    finally:
        job.check_unchanged()
    imported: set[str] = set()
    for factory, code in job.loaded_code.items():
        if scope := workspace.scope(factory):
            loaded_code.account_for(factory, code, scope, store)
            imported |= scope.used_libraries()
    provenance = {
        "device": "cpu" if any(one.startswith(RAN_ON_CPU) for one in warnings) else device,
        "warnings": warnings,
        "seconds": round(time.monotonic() - started, 2),
        "cpu_seconds": round(time.process_time() - cpu_started, 2),
        "expected_seconds": round(on_its_threads(job), 3),
        "peak_mb": peak_mb(),
        "versions": libraries.versions(imported) | versions(),
    }
    artifact.write(store, job.recipe, arrays, checksums, provenance)


@contextmanager
def _noting(notes: list[str]) -> Iterator[None]:
    """Add each `JobWarning` to `notes`. Every warning still goes to the log."""
    try:
        with catch_warnings(record=True) as caught:
            simplefilter("always", JobWarning)
            yield
    finally:
        notes += [str(one.message) for one in caught if one.category is JobWarning]
        for one in caught:
            showwarning(one.message, one.category, one.filename, one.lineno)


def run_job(request: Settings, log: str, local_gpus: int = 0) -> None:
    """`compute`, as a rule's script calls it. `local_gpus` is how many GPUs jobs share here."""
    job = typed_json.decode(Job, request["job"])
    title = f"{STAGES[job.stage]} {job.title}"
    shares_gpus = local_gpus > 0 and job.device != "cpu"
    with (
        logged(log, title) as console,
        devices.own_gpu(local_gpus) if shares_gpus else nullcontext(),
    ):
        print(f"{title} -> {job.name}")
        hashed_code.recall()
        job.check_unchanged()
        import_for_good(job)
        compute(job, Path(request["store"]), reporter(title, console))


def import_for_good(job: Job) -> None:
    """Hide the libraries from the garbage collector, whose passes double the cost of torch's.

    It would search their objects again and again while they load, and once more at exit.
    """
    gc.disable()
    for module in job.modules:
        import_module(module)
    if job.stage == "figures":
        import_module("slicebound.execution.warm.drawing")
    gc.freeze()
    gc.enable()


def versions() -> dict[str, str]:
    used = {name: metadata.version(name) for name in LIBRARIES if name in sys.modules}
    return {"slicebound": __version__, "python": platform.python_version()} | used


def peak_mb() -> int:
    # Linux counts in kilobytes, and macOS in bytes.
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit)
