"""What a job needs at most, on one slow core. It sizes blocks and cluster requests.

Block sizes enter the digests, so changing a constant that they depend on retrains everything.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from slicebound.config.work import FLOPS, MB, TORCH_MB, Work, Workload
from slicebound.plan.facts import DataFacts, FeatureFacts, ModelFacts
from slicebound.sampling.listing import POINT_BYTES
from slicebound.training.learner import Effort, Learner, Sizes

SHARD_RUNS = 500
BLOCK_SECONDS = 150
BLOCK_MB = 100
MOST_PROJECTIONS = 64
STEP_SECONDS = 2e-5
# What a step costs in Python and autograd, for a member that shares it with no others.
LONE_STEP_SECONDS = 1.5e-3
BASE_MB = 300


@dataclass(frozen=True)
class Cost:
    """`seconds` and `stored_mb` are for one projection; `working_mb` is for the whole job.

    `passes` counts the model's forward passes at one point, which `seconds` includes.
    """

    seconds: float
    stored_mb: float
    working_mb: float
    passes: float = 0

    def block(self, most: int = MOST_PROJECTIONS) -> int:
        """Projections in a job: a power of two, so that the blocks of successive stages nest."""
        fitting = min(most, BLOCK_SECONDS / self.seconds, BLOCK_MB / self.stored_mb)
        return 2 ** max(0, math.floor(math.log2(fitting)))

    def needs(self, projections: int) -> dict[str, float]:
        # The output is held in parts, stacked, and once more as a file.
        stored = self.stored_mb * projections
        memory = BASE_MB + self.working_mb + 3.2 * self.stored_mb * projections
        return {"seconds": self.seconds * projections, "memory_mb": memory, "stored_mb": stored}


@dataclass(frozen=True)
class Shape:
    """The sizes of one cell, and what trains in it. `kind` is that of Θ.

    `kernels` is the config's key. It is for forecasts alone, since it must change no digest.
    `listed` counts the points whose predicted class each run stores.
    """

    data: DataFacts
    model: ModelFacts
    kind: str
    d: int
    n: int
    learner: Learner
    kernels: bool = True
    listed: int = 0

    @property
    def point_seconds(self) -> float:
        """One forward pass at one point. A convolution uses each weight many times."""
        model = self.model
        return 2 * max(model.size, model.products, 20 * model.activations) / FLOPS + 2e-8

    @property
    def loaded_mb(self) -> float:
        """Torch, the table, and chunks of weights and losses."""
        table = 20 * (self.data.rows or 0) * self.data.features / MB
        return TORCH_MB * self.learner.wants_gpu + table + 100 + 48 * self.model.size / MB

    def samples_mb(self, runs: int) -> float:
        return 8 * runs * self.n * (2 + (0 if self.data.rows else self.data.features)) / MB


def theta_entries(kind: str, size: int, d: int) -> float:
    return {"haar": size * d, "kronecker": 4 * math.sqrt(size * d), "identity": 1}[kind]


def projection(kind: str, size: int, d: int) -> Cost:
    megabytes = 8 * theta_entries(kind, size, d) / MB
    return Cost(1e-3 + megabytes * (0.02 + d / 2000), megabytes, 3 * megabytes)


def projection_block(kind: str, size: int, d: int) -> int:
    """Blocks are always drawn whole, so they are kept small."""
    return projection(kind, size, d).block(16 if theta_entries(kind, size, d) < 2**17 else 4)


def dataset(data: DataFacts) -> Cost:
    megabytes = 8 * (data.rows or 0) * data.features / MB
    return Cost(1 + megabytes, megabytes, 100 + 12 * megabytes)


def features(found: FeatureFacts) -> Cost:
    """A batch of long texts or of pictures takes more memory than the probe's few rows did."""
    megabytes = 4 * found.rows * math.prod(found.input_shape) / MB
    return Cost(20 + found.rows * found.row_seconds, megabytes, 500 + found.memory_mb)


def effort_of(shape: Shape) -> Effort:
    size, entries = shape.model.size, theta_entries(shape.kind, shape.model.size, shape.d)
    products = size * math.sqrt(shape.d) if shape.kind == "kronecker" else entries
    return shape.learner.effort(
        Sizes(shape.d, shape.n, size, shape.data.features, shape.model.activations, products)
    )


def training(shape: Shape, runs: int) -> Cost:
    size, entries = shape.model.size, theta_entries(shape.kind, shape.model.size, shape.d)
    effort = effort_of(shape)
    step = STEP_SECONDS + LONE_STEP_SECONDS * shape.model.one_at_a_time
    passes = effort.passes + 2 * shape.n + (shape.data.rows or 0) + shape.listed
    seconds = 2e-4 + effort.steps * step + effort.operations / FLOPS + passes * shape.point_seconds
    working = (
        shape.loaded_mb + 3 * shape.samples_mb(runs) + (24 * entries + effort.working_bytes) / MB
    )
    each = 8 * shape.d + 16 * shape.n + POINT_BYTES * shape.listed + effort.stored_bytes
    return Cost(runs * seconds, (runs * each + 8 * entries + 4 * size) / MB, working, runs * passes)


def evaluation(shape: Shape, runs: int, grids: int) -> Cost:
    trained = training(shape, runs)
    points = 2 * shape.n + (shape.data.rows or 1024)
    each = (grids + 4) * (points * shape.point_seconds + shape.model.size * 2e-7)
    return Cost(runs * each, trained.stored_mb, trained.working_mb, runs * (grids + 4) * points)


def comparison(shape: Shape, surrogate: Shape, runs: int) -> Cost:
    """Of a network's predictions with its surrogate's. The caller adds their files' memory."""
    first, second = (evaluation(one, runs, 0) for one in (shape, surrogate))
    working = max(first.working_mb, second.working_mb) + 100
    return Cost((first.seconds + second.seconds) / 2, 16 * runs / MB, working)


def workload(shape: Shape, runs: int, indices: int) -> Workload:
    data, pairs = shape.data, indices + min(indices, 8)
    sizes = runs, shape.d, shape.n, data.rows, pairs, shape.d + data.features + data.classes + 1
    return Workload(*sizes, training(shape, runs).stored_mb, shape.learner.wants_gpu, shape.kernels)


def estimation(shape: Shape, load: Workload, work: Work) -> Cost:
    """The caller adds the memory of the ensemble files."""
    samples = shape.samples_mb(load.runs)
    working = shape.loaded_mb + 4 * samples + 48 * load.runs * load.width / MB
    seconds = 1e-3 + load.runs * 2e-4 + samples / 100
    seconds += work.seconds + work.passes * shape.point_seconds
    return Cost(seconds, 32 * shape.n / MB, working + work.working_mb, work.passes)


def aggregation(
    shapes: Iterable[Shape], projections: int, runs: int, estimators: int
) -> tuple[float, float]:
    """Seconds and megabytes. Every row is held at once, but only one cell's runs."""
    seconds, rows, largest = 5.0, 0, 0.0
    for shape in shapes:
        trained = training(shape, min(runs, SHARD_RUNS))
        rows += projections * estimators * shape.n
        seconds += 1 + projections * (0.05 + trained.stored_mb * runs / SHARD_RUNS / 50)
        seconds += projections * _coding_seconds(shape.listed, runs)
        files = 3 * trained.stored_mb * min(projections, trained.block())
        files += 100 * shape.listed * min(runs, SHARD_RUNS) / MB
        largest = max(largest, files + 600 * projections * runs / MB)
    return seconds + rows * 1e-4, BASE_MB + largest + 1500 * rows / MB


def _coding_seconds(points: int, runs: int) -> float:
    """Of one projection's predictions. At most 1,000 points update the reference law."""
    return min(points, 1000) * (4e-3 + 4e-5 * runs) + 2e-5 * points * runs
