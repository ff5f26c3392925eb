"""The work of a job that only counts on a GPU. `resources` turns it into requests."""

import math

from slicebound.config.work import MB, Work, Workload
from slicebound.execution.jobs import GpuWork
from slicebound.plan import costs

# The numbers in the members that train together, on a small card and at most.
SMALL_CHUNK, LARGEST_CHUNK = 2**24, 2**28
# Each member's row numbers are shuffled on the host, about this many at a time.
SHUFFLED_ROWS = 2**15
CRITICS_TOGETHER = 1024
# Scoring that one core does in less time is not worth a wait for a GPU.
WORTH_A_GPU_SECONDS = 60


def training(shape: costs.Shape, runs: int, projections: int) -> GpuWork:
    """A GPU takes far more members at once than a core, and all their starts are drawn first."""
    effort, size = costs.effort_of(shape), shape.model.size
    numbers = size + effort.working_bytes / 16
    fewest, most = (
        1 if shape.model.one_at_a_time else min(runs, max(1, chunk // numbers))
        for chunk in (SMALL_CHUNK, LARGEST_CHUNK)
    )
    steps = projections * effort.steps * math.ceil(runs / fewest)
    return GpuWork(steps, most * (12 * size + 32 * max(shape.n, SHUFFLED_ROWS)) / MB)


def estimation(load: Workload, work: Work, projections: int) -> GpuWork:
    """Each pair has a critic. A batch of them holds whole ensembles, and so may be half empty."""
    critics = projections * load.pairs
    staged = 32 * min(critics, CRITICS_TOGETHER) * load.runs * load.width / MB
    steps = work.gpu_steps * math.ceil(2 * critics / CRITICS_TOGETHER)
    return GpuWork(steps, staged) if steps else GpuWork()
