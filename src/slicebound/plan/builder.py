"""Collect jobs, name each by its recipe, and hold them against the config's limits."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from slicebound.config.load import refusal
from slicebound.config.schema import Limits
from slicebound.execution import typed_json
from slicebound.execution.jobs import Job
from slicebound.plan.parts import Part
from slicebound.registry import STAGES
from slicebound.store import fingerprint


class Builder:
    """`jobs` are by artifact name, inputs first."""

    def __init__(self, limits: Limits, kernels: bool = True) -> None:
        self.limits, self.kernels = limits, kernels
        self.jobs: dict[str, Job] = {}
        self.code = cache(fingerprint.package_code)

    def add(
        self,
        stage: str,
        spec: object,
        inputs: Iterable[str] = (),
        parts: Sequence[Part] = (),
        **details: Any,
    ) -> Job:
        """`spec` is the stage's Spec, and `details` are the fields of Job that no digest covers."""
        modules = (f"slicebound.stages.{STAGES[stage]}", *(part.module for part in parts))
        recipe = {
            "stage": stage,
            "settings": typed_json.encode(spec),
            "inputs": sorted(set(inputs)),
            "code": self.code(modules),
        }
        user_files = {key: file for part in parts for key, file in part.user_files.items()}
        loaded = {factory: code for part in parts for factory, code in part.loaded_code.items()}
        job = Job(recipe, list(modules), user_files, loaded, kernels=self.kernels, **details)
        self._check_memory(job)
        self.jobs.setdefault(job.name, job)
        self.check_count(len(self.jobs))
        return job

    def check_count(self, jobs: int) -> None:
        if jobs > self.limits.jobs:
            fix = (
                f"this sweep needs at least {jobs:,} jobs, and the limit is {self.limits.jobs:,}; "
                "lower runs_per_projection, num_projections or the lists, or raise limits.jobs"
            )
            raise refusal([("limits.jobs", fix)])

    def check_time(self) -> None:
        jobs = self.jobs.values()
        hours = sum(job.seconds for job in jobs) / 3600
        if hours <= self.limits.hours:
            return
        longest = max(jobs, key=lambda job: job.seconds)
        fix = (
            f"this config would take about {hours:,.1f} hours on one core, and the limit is "
            f"{self.limits.hours:,g}; its longest job is {STAGES[longest.stage]} for "
            f"{longest.title}; lower the epochs, the runs or the sizes, or raise limits.hours"
        )
        raise refusal([("limits.hours", fix)])

    def _check_memory(self, job: Job) -> None:
        if job.memory_mb <= 1000 * self.limits.memory_gb:
            return
        remedy = "make the experiment smaller"
        if job.recipe["settings"].get("kind") == "haar":
            remedy = "a dense Θ is too large here, so use projection: {kind: kronecker}"
        if job.recipe["settings"].get("train", {}).get("posterior", {}).get("covariance") == "full":
            remedy = "a full covariance has d² numbers, so lower d or use covariance: diagonal"
        fix = (
            f"{STAGES[job.stage]} for {job.title} would need about {job.memory_mb / 1000:,.1f} GB, "
            f"and the limit is {self.limits.memory_gb:g}; {remedy}, or raise limits.memory_gb"
        )
        raise refusal([("limits.memory_gb", fix)])
