"""What a job asks the scheduler for."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from slicebound.execution.jobs import Job

GPU_JOB_PREFIX = "gpu_job_"
# A Slurm job also holds two Snakemake processes, of 145 MB each.
LAUNCHER_MB = 300
# The next four are not measured, and err on the side of asking for more.
# Host memory of CUDA's context, and of the code that cuBLAS and cuDNN load.
CUDA_MB = 2500
# Loading those libraries, perhaps from a network file system.
CUDA_START_SECONDS = 60
# Against one core. The host still draws the samples and sums the losses.
GPU_SPEED_UP = 5
# Launching one step's kernels takes this long, however little they compute.
GPU_STEP_SECONDS = 3e-3

Resources = Mapping[str, Callable[..., Any]]
"""By name, the functions that Snakemake calls with a job's wildcards."""


def memory_mb(job: Job, attempt: int) -> int:
    for_gpu = 0 if job.device == "cpu" else CUDA_MB + job.gpu_work.staged_mb
    expected = LAUNCHER_MB + 1.25 * (job.memory_mb + for_gpu)
    return 100 * math.ceil(expected / 100) * 2 ** (attempt - 1)


def minutes(job: Job, attempt: int) -> int:
    """Under `auto` a job may run on either device, and a small one is slower on a GPU."""
    on_gpu = CUDA_START_SECONDS + job.seconds / GPU_SPEED_UP + job.gpu_work.steps * GPU_STEP_SECONDS
    seconds = {"cpu": job.seconds, "cuda": on_gpu, "auto": max(job.seconds, on_gpu)}[job.device]
    return (5 + math.ceil(3 * seconds / 60)) * 2 ** (attempt - 1)


def for_gpus(defaults: Resources, job_of: Callable[[Any], Job]) -> Resources:
    """`gpu`, and each resource NAME that the profile's defaults give as gpu_job_NAME.

    A profile sets resources by rule, but only some jobs of a rule need a GPU. The others get the
    default for NAME, or none.
    """

    def choose(name: str, wildcards: Any, **context: Any) -> Any:
        on_gpu = job_of(wildcards).device != "cpu"
        key = GPU_JOB_PREFIX + name if on_gpu and GPU_JOB_PREFIX + name in defaults else name
        if key == "gpu":
            return int(on_gpu)
        return defaults[key](wildcards, **context) if key in defaults else None

    special = [key for key in defaults if key.startswith(GPU_JOB_PREFIX)]
    names = ["gpu", *(key.removeprefix(GPU_JOB_PREFIX) for key in special)]
    return {name: partial(choose, name) for name in names}


def gpu_names(requests: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The partition, queue or other names that any of these jobs took from gpu_job_NAME.

    A group of jobs is submitted as one, and goes where its GPU jobs have to.
    """
    return {
        name: value
        for request in requests
        for name, value in request.items()
        if isinstance(value, str) and value == request.get(GPU_JOB_PREFIX + name)
    }


def described(resources: Mapping[str, Any]) -> str:
    """For a rule's message, which Snakemake prints in place of its own list of resources."""
    repeated = ("mem", "mem_mib", "disk", "disk_mib", "tmpdir")
    return ", ".join(
        f"{name}={value}"
        for name, value in resources.items()
        if name not in repeated and not name.startswith(("_", GPU_JOB_PREFIX))
    )
