"""From the forecast for the reference core to the seconds that a job will take here."""

import math
import time
import timeit
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from slicebound.execution.follow.events import Expected
from slicebound.execution.jobs import Job
from slicebound.records import Settings
from slicebound.registry import STAGES
from slicebound.store.artifact import Header

# What the two loops of `slowness` take on the reference core.
PYTHON_SECONDS, PRODUCT_SECONDS = 0.95e-3, 1.1e-3
# The forecast counts as this many seconds of evidence against the store's timings.
PRIOR_SECONDS = 2
# Starting a job on the reference core: forked, or afresh with and without torch.
FORK_SECONDS, PYTHON_START_SECONDS, TORCH_START_SECONDS = 0.1, 0.7, 1.5
TORCH_STAGES = ("features", "ensemble", "evaluation", "information")
# Each further thread adds this share of the first one's speed.
THREAD_GAIN = 0.6


@dataclass(frozen=True)
class Pace:
    """Seconds here for each second on the reference core: in general, and by `kind` of job."""

    machine: float
    kinds: Mapping[str, float]

    @classmethod
    def measured(cls, headers: Iterable[Header]) -> "Pace":
        """From two short loops, and from how the forecasts for these stored files turned out."""
        machine = slowness()
        took, forecast = defaultdict(float), defaultdict(float)  # type: ignore[var-annotated]
        for header in headers:
            facts = header.provenance
            if facts.get("expected_seconds"):
                # The clock runs on while a busy machine does other work.
                took[kind(header.recipe)] += min(facts["seconds"], facts["cpu_seconds"])
                forecast[kind(header.recipe)] += facts["expected_seconds"]
        kinds = {
            one: (took[one] + PRIOR_SECONDS * machine) / (forecast[one] + PRIOR_SECONDS)
            for one in took
        }
        return cls(machine, kinds)

    def expected(self, job: Job, forked: bool) -> Expected:
        """`forked` says whether a warm server starts the jobs that it can."""
        start = PYTHON_START_SECONDS + TORCH_START_SECONDS * (job.stage in TORCH_STAGES)
        start = FORK_SECONDS if forked and job.threads == 1 else start
        work = on_its_threads(job) * self.kinds.get(kind(job.recipe), self.machine)
        title = f"{STAGES[job.stage]} {job.title}"
        return Expected(job.name, title, work + start * self.machine, job.threads, job.inputs)


def on_its_threads(job: Job) -> float:
    return job.expected_seconds / (1 + THREAD_GAIN * (job.threads - 1))


def kind(recipe: Settings) -> str:
    """Jobs that run the same code on the same model, and so err alike."""
    model = recipe["settings"].get("problem", {}).get("model", {})
    return f"{recipe['code']} {model.get('factory')}"


def slowness() -> float:
    """This core against the reference one, in Python and in matrix products. It takes 20 ms."""
    matrix = np.ones((256, 256), np.float32)
    with threadpool_limits(1):
        python, product = (
            min(timeit.repeat(work, timer=time.thread_time, repeat=7, number=1))
            for work in (
                lambda: sum(i * i for i in range(20_000)),
                lambda: matrix @ matrix @ matrix,
            )
        )
    return math.sqrt(python / PYTHON_SECONDS * product / PRODUCT_SECONDS) or 1.0
