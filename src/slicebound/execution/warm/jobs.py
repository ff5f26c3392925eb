"""What the warm server imports for a plan's jobs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from slicebound.execution.jobs import Job
from slicebound.execution.warm import client
from slicebound.registry import PARTS
from slicebound.store import fingerprint

RUNNER = "slicebound.execution.runner"
PUBLISHER = "slicebound.results.publish"
# What the script that Snakemake writes needs.
SCRIPTS = ("snakemake.io", "snakemake.iocontainers", "snakemake.logging")
DRAWING = ("matplotlib.pyplot", "slicebound.execution.warm.drawing", "slicebound.figures.catalog")
# The libraries of encoders and pretrained models may start threads or look for a GPU as they load.
COLD = {"slicebound.stages.extract_features", PARTS["model"]["pretrained"]}


def prepare(jobs: Iterable[Job]) -> None:
    """`jobs` are those that will run, inputs first."""
    client.import_ahead([*SCRIPTS, RUNNER, *imported_ahead(jobs), PUBLISHER])


def run_script(file: str, params: Mapping[str, Any], environment: Mapping[str, str]) -> int | None:
    """The exit status of a rule's script, or None if it has to start afresh."""
    if "package_root" not in params:
        return None
    if "request" not in params:
        return client.run([file], [*SCRIPTS, PUBLISHER], environment)
    job = params["request"]["job"]
    if COLD.intersection(job["modules"]):
        return None
    return client.run([file], [*SCRIPTS, RUNNER, *job["modules"]], environment)


def imported_ahead(jobs: Iterable[Job]) -> Iterator[str]:
    """A job without inputs starts at once, so there is no time to import ahead for it."""
    kinds = {tuple(job.modules): job for job in jobs if job.inputs}
    for modules, job in kinds.items():
        if job.stage == "figures":
            yield from DRAWING
        elif COLD.isdisjoint(modules):
            names = fingerprint.package_modules(modules)
            # With the kernels off, nothing may load the compiler.
            yield from (name for name in names if job.kernels or "kernel" not in name)
