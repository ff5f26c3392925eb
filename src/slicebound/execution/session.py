"""One invocation of Snakemake: its plan, its lock and the snapshot that its jobs read."""

import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from slicebound import fingerprint
from slicebound.config import load
from slicebound.errors import SliceboundError
from slicebound.jobs import STAGES, Job
from slicebound.plan import facts
from slicebound.plan.build import Plan, build_plan
from slicebound.records import Settings
from slicebound.store import claims, lineage, lock
from slicebound.store.artifact import write_atomically

DEFAULT_CONFIG = "config/config.yaml"
SNAPSHOT_VARIABLE = "SLICEBOUND_PLAN"
SCRATCH = Path(".snakemake/slicebound")
# Snakemake parses the workflow before it says what it was asked to do.
INSPECTING = ("--lint", "--list", "--dag", "--rulegraph", "--filegraph", "--d3dag", "--unlock")
INSPECTING_EXACTLY = ("--report", "--reporter", "--summary", "--detailed-summary", "-l", "-S", "-D")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Print our own errors as a message, and exit without a traceback."""
    try:
        yield
    except SliceboundError as error:
        print(f"\nslicebound: {error}\n", file=sys.stderr, flush=True)
        raise SystemExit(1) from None


def default_config(workflow_folder: Any) -> str:
    """The working directory's config if it has one, and otherwise the one that we ship."""
    own = Path(DEFAULT_CONFIG)
    path = own if own.exists() else Path(str(workflow_folder), DEFAULT_CONFIG)
    with plain_errors():
        load.read_file(path)
    return str(path)


class Session:
    """Answers the rules' questions about the job behind each digest."""

    def __init__(self, config: Mapping[str, Any], workflow: Any, results: str) -> None:
        self.workflow, self.results = workflow, results
        self.snapshot = ""
        with plain_errors():
            if workflow.remote_exec or workflow.subprocess_exec:
                self.snapshot = os.environ[SNAPSHOT_VARIABLE]
                self.plan = Plan.from_json(Path(self.snapshot).read_text(encoding="utf-8"))
            else:
                for file in workflow.overwrite_configfiles:
                    load.read_file(Path(file))
                self.plan = build_plan(load.validate(config))
                if not (workflow.output_settings.dryrun or _only_inspecting()):
                    self._take_store()
                os.environ[SNAPSHOT_VARIABLE] = self.snapshot

    def _take_store(self) -> None:
        """Lock now, since by `onstart` Snakemake has already decided what to run."""
        plan, store = self.plan, self.plan.store
        self.lock = lock.acquire(store)
        for name in lineage.outdated(lineage.readable_headers(store, plan.jobs)):
            print(f"Recomputing {store / name}: an input was replaced.", file=sys.stderr)
            (store / name).unlink()
        for name in plan.experiments:
            claims.record(store, Path(self.results, name), plan.needed(name), finished=False)
        self.snapshot = _snapshot(plan.to_json().encode())
        # Cluster jobs parse the config files again as they start, perhaps in mid-edit.
        files = self.workflow.overwrite_configfiles
        files[:] = [Path(_snapshot(Path(file).read_bytes())) for file in files]

    def check_device(self) -> None:
        """A cluster's login node has no GPU, so there each job checks for itself."""
        wanted = self.plan.config["device"] == "cuda" and not self.workflow.non_local_exec
        with plain_errors():
            if wanted and not facts.cuda_available():
                raise load.refusal(
                    [("device", "is cuda, and torch finds no CUDA device here; use auto or cpu")]
                )

    @cached_property
    def forced(self) -> set[str]:
        """The stages being forced and those after them, whose new files must propagate."""
        forced = {str(target) for target in self.workflow.dag_settings.forcerun}
        stages = list(STAGES)
        first = [place for place, stage in enumerate(stages) if STAGES[stage] in forced]
        return set(stages[first[0] :]) if first else set()

    def pattern(self, stage: str) -> str:
        return str(self.plan.store / stage / "{digest}.h5")

    def path(self, name: str) -> str:
        return str(self.plan.store / name)

    def job(self, stage: str, digest: str) -> Job:
        return self.plan.jobs[f"{stage}/{digest}.h5"]

    def names(self, stage: str) -> list[str]:
        return [name for name, job in self.plan.jobs.items() if job.stage == stage]

    def request(self, stage: str, digest: str) -> Settings:
        return {"job": asdict(self.job(stage, digest)), "store": str(self.plan.store)}

    def memory_mb(self, stage: str, digest: str, attempt: int) -> int:
        return 100 * math.ceil(1.25 * self.job(stage, digest).memory_mb / 100) * 2 ** (attempt - 1)

    def minutes(self, stage: str, digest: str, attempt: int) -> int:
        return (5 + math.ceil(3 * self.job(stage, digest).seconds / 60)) * 2 ** (attempt - 1)


def _only_inspecting() -> bool:
    flags = [argument.partition("=")[0] for argument in sys.argv[1:]]
    if "--report-after-run" in flags:
        return False
    return any(flag in INSPECTING_EXACTLY or flag.startswith(INSPECTING) for flag in flags)


def _snapshot(content: bytes) -> str:
    folder = (SCRATCH / "snapshots").resolve()
    path = folder / fingerprint.digest(content.hex())
    if not path.exists():
        write_atomically(path, content, folder)
    return str(path)
