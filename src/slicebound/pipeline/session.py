"""One invocation of Snakemake: its plan, its lock and the snapshot that its jobs read."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from slicebound.config import load
from slicebound.errors import SliceboundError
from slicebound.execution import hashed_code, locations
from slicebound.execution.follow import events
from slicebound.execution.follow.channel import notice, plain_errors, tell
from slicebound.execution.follow.pace import Pace
from slicebound.execution.jobs import Job
from slicebound.execution.locations import SCRATCH
from slicebound.execution.warm import client as warm_client
from slicebound.execution.warm import jobs as warm_jobs
from slicebound.pipeline import journal
from slicebound.pipeline.adapter import Snakemake, read_as_snakemake
from slicebound.plan import facts, reruns
from slicebound.plan.build import Plan, build_plan
from slicebound.records import Settings
from slicebound.registry import STAGES
from slicebound.store import claims, fingerprint, lineage, lock, maintenance
from slicebound.store.artifact import write_atomically

SNAPSHOT_VARIABLE = "SLICEBOUND_PLAN"
REPORTS = SCRATCH / "report"
RUN_LOG = "snakemake.log"


def default_config(workflow: Any) -> str:
    path = locations.default_config(Snakemake(workflow).folder)
    with plain_errors():
        load.read_file(path)
        read_as_snakemake(path)
    return str(path)


class Session:
    """Answers the rules' questions about the job behind each digest, and looks after the store."""

    def __init__(self, config: Mapping[str, Any], workflow: Any) -> None:
        self.snakemake = snakemake = Snakemake(workflow)
        self.results = snakemake.results
        # A workflow may load this one as several modules, each with its own plan.
        self.variable = "_".join(filter(None, [SNAPSHOT_VARIABLE, snakemake.module]))
        with plain_errors():
            if snakemake.is_job:
                self.snapshot = os.environ[self.variable]
                self.plan = Plan.from_json(Path(self.snapshot).read_text(encoding="utf-8"))
                _make_python_shell_safe()
            else:
                self.snapshot = os.environ[self.variable] = ""
                self.config = snakemake.config_as_typed(config)
                hashed_code.recall()
                self.plan = build_plan(load.validate(self.config))
                hashed_code.remember()
                self._warn()
        self._jobs = {Path(name).stem: job for name, job in self.plan.jobs.items()}
        self._folders = {self.plan.store / stage for stage in STAGES}
        self._journal: journal.Journal | None = None
        snakemake.hand_over(self)
        snakemake.when_ended(self._ended)

    def pattern(self, stage: str) -> str:
        return str(self.plan.store / stage / "{digest}.h5")

    def path(self, name: str) -> str:
        return str(self.plan.store / name)

    def job(self, digest: str) -> Job:
        if digest not in self._jobs:
            raise SliceboundError(f"No job of this config makes a file named {digest}.h5.")
        return self._jobs[digest]

    def names(self, stage: str, experiment: str | None = None) -> list[str]:
        names = self.plan.needed(experiment) if experiment else self.plan.jobs
        return [name for name in names if self.plan.jobs[name].stage == stage]

    def report_folder(self, experiment: str) -> str:
        (figures,) = self.names("figures", experiment)
        return str(REPORTS / experiment / Path(figures).stem)

    def request(self, job: Job) -> Settings:
        return {"job": asdict(job), "store": str(self.plan.store)}

    @cached_property
    def reruns(self) -> reruns.Reruns:
        if self.snakemake.is_job:
            return reruns.Reruns()
        return reruns.find(self.plan, self.snakemake.is_forced())

    def owns(self, path: str) -> bool:
        return Path(path).parent in self._folders or Path(path).is_relative_to(REPORTS)

    def without_jobs(self) -> None:
        tell(events.Unveiled())
        warm_client.stop()

    def before_jobs(self) -> None:
        if self.snakemake.is_talkative():
            tell(events.Unveiled())
        with plain_errors():
            self._check_device()
            self._take_store()
            self.snapshot = os.environ[self.variable] = _snapshot(self.plan.to_json().encode())
            self.snakemake.replace_config_files(self._frozen)
            self._journal = self._new_journal()
            self.snakemake.report_to(self._journal)
        self._warm_up()
        _make_python_shell_safe()

    def before_deleting(self, dry_run: bool) -> set[str]:
        store = self.plan.store
        if not store.is_dir():
            return set()
        with plain_errors():
            if not dry_run:
                self.lock = lock.acquire(store)
            own = [Path(self.results, name) for name in ("", *self.plan.experiments)]
            claimed = maintenance.usage(store, forget=own).claimed & self.plan.jobs.keys()
        if spared := {self.path(name) for name in claimed if (store / name).exists()}:
            print(f"Keeping {len(spared)} files that other results use.", file=sys.stderr)
        return spared

    def _ended(self, wanted: set[str]) -> None:
        """After a failure, `wanted` holds the run's outputs."""
        if self._journal:
            self._journal.closed()
        if self._journal and wanted:
            # Imported here, since it loads pandas.
            from slicebound.results.publish import publish_finished

            names = [name for name in self.plan.experiments if self.report_folder(name) in wanted]
            publish_finished(self.plan, names, self.results)

    def _warn(self) -> None:
        """Experiments on the same data share their warnings, and each is told once."""
        names_of: dict[str, list[str]] = {}
        for name, experiment in self.plan.experiments.items():
            for warning in experiment.warnings:
                names_of.setdefault(warning, []).append(name)
        for warning, names in names_of.items():
            notice(f"Warning for {', '.join(names)}: {warning}", is_warning=True)

    def _check_device(self) -> None:
        """Jobs on other nodes, or with conda's torch, have to check for themselves."""
        must_have_cuda = self.plan.config["device"] == "cuda" and self.snakemake.runs_jobs_here()
        if must_have_cuda and (obstacle := facts.cuda_obstacle()):
            raise load.refusal([("device", f"is cuda, and {obstacle}; use auto or cpu")])

    def _take_store(self) -> None:
        plan, store = self.plan, self.plan.store
        self.lock = lock.acquire(store)
        self._headers = lineage.readable_headers(store, plan.jobs)
        for name in lineage.outdated(self._headers):
            notice(f"Recomputing {store / name}: an input was replaced.")
            (store / name).unlink()
        for name in plan.experiments:
            claims.record(store, Path(self.results, name), plan.needed(name), finished=False)

    def _warm_up(self) -> None:
        if not self.snakemake.runs_jobs_here():
            warm_client.stop()
            return
        store, jobs = self.plan.store, self.plan.jobs
        warm_jobs.prepare(job for name, job in jobs.items() if not (store / name).exists())
        self.snakemake.offer_scripts(warm_jobs.run_script)

    def _new_journal(self) -> journal.Journal:
        file = self.plan.store / journal.FOLDER / f"{self.snakemake.module or 'run'}.jsonl"
        pace = Pace.measured(self._headers.values())
        forked = self.snakemake.runs_jobs_here() and warm_client.is_offered()
        jobs = {self.path(name): pace.expected(job, forked) for name, job in self.plan.jobs.items()}
        return journal.Journal(file, f"{self.snakemake.logs}/{RUN_LOG}", jobs)

    def _frozen(self, files: list[Path]) -> list[Path]:
        """Cluster jobs parse the config again as they start, perhaps in mid-edit."""
        if self.snakemake.module:
            contents = [file.read_bytes() for file in files]
        else:
            contents = [json.dumps(self.config, default=str).encode()]
        return [Path(_snapshot(content)) for content in contents]


def _make_python_shell_safe() -> None:
    """Snakemake gives sys.executable to the shell unquoted, so reach it by a path without spaces.

    The link is to the whole environment, since Python finds that from its own path.
    """
    python = Path(sys.executable)
    if shlex.quote(str(python)) == str(python) or not python.is_relative_to(sys.prefix):
        return
    prefix = Path(sys.prefix).resolve()
    link = SCRATCH / f"python-{fingerprint.digest(str(prefix))}"
    with suppress(OSError):
        link.symlink_to(prefix, target_is_directory=True)
    if link.exists():
        sys.executable = str(link / python.relative_to(sys.prefix))


def _snapshot(content: bytes) -> str:
    folder = (SCRATCH / "snapshots").resolve()
    path = folder / fingerprint.digest(content.hex())
    if not path.exists():
        write_atomically(path, content, folder)
    return str(path)
