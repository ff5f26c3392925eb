"""The work of a job that only counts on a GPU. `resources` turns it into requests."""

import math

from slicebound.execution.jobs import GpuWork
from slicebound.plan import costs
from slicebound.records import Settings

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
    return GpuWork(steps, most * (12 * size + 32 * max(shape.n, SHUFFLED_ROWS)) / costs.MB)


def mine(shape: costs.Shape, runs: int, projections: int, options: Settings) -> GpuWork:
    """A batch of critics holds whole ensembles, and so may be half empty."""
    critics = projections * (options["indices"] + min(options["indices"], 8))
    steps = options["epochs"] * math.ceil(runs / options["batch_size"])
    width = shape.d + shape.data.features + shape.data.classes + 1
    staged = 32 * min(critics, CRITICS_TOGETHER) * runs * width / costs.MB
    return GpuWork(steps * math.ceil(2 * critics / CRITICS_TOGETHER), staged)
