"""What a job needs at most on one slow core, and the time to expect on the reference core.

The limits size blocks and cluster requests. Block sizes enter the digests, so changing a constant
that they depend on retrains everything. Expected times enter nothing, and are fitted to what
`bench/forecast.py` prints. `follow.pace` allows for the machine, and for starting a process.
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
# The share of its limit that work is expected to take, and that of a network without a kernel.
USUAL_SHARE, SHARE_WITHOUT_KERNEL = 0.5, 1.4
COMPILING_SECONDS = 0.7
# For a pretrained model: that share, the time to load it, and the memory of its libraries and of
# one batch. Its weights may be held twice while they are converted.
TUNING_SHARE, LOADING_SECONDS, TUNING_MB, FROZEN_BYTES = 0.65, 6, 1800, 6


@dataclass(frozen=True)
class Cost:
    """`seconds`, `stored_mb` and the `expected` seconds are for one projection.

    `working_mb` and the seconds expected for `setting_up` are for the whole job.
    """

    seconds: float
    stored_mb: float
    working_mb: float
    expected: float
    setting_up: float = 0.05

    def block(self, most: int = MOST_PROJECTIONS) -> int:
        """Projections in a job: a power of two, so that the blocks of successive stages nest."""
        fitting = min(most, BLOCK_SECONDS / self.seconds, BLOCK_MB / self.stored_mb)
        return 2 ** max(0, math.floor(math.log2(fitting)))

    def needs(self, projections: int) -> dict[str, float]:
        """Fields of a job. Its output is held in parts, stacked, and once more as a file."""
        return {
            "seconds": self.seconds * projections,
            "expected_seconds": self.setting_up + self.expected * projections,
            "memory_mb": BASE_MB + self.working_mb + 3.2 * self.stored_mb * projections,
            "stored_mb": self.stored_mb * projections,
        }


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
    def share(self) -> float:
        """Of the limit on the model's work, what to expect on the path that it takes."""
        if self.model.frozen:
            return TUNING_SHARE
        has_kernel = self.model.fits_kernel and self.kernels
        return SHARE_WITHOUT_KERNEL if self.learner.wants_gpu and not has_kernel else USUAL_SHARE

    @property
    def loaded_mb(self) -> float:
        """Torch, the table, and chunks of weights and losses."""
        table = 20 * (self.data.rows or 0) * self.data.features / MB
        weights = 48 * self.model.size / MB + frozen_mb(self.model)
        return TORCH_MB * self.learner.wants_gpu + table + 100 + weights

    def samples_mb(self, runs: int) -> float:
        return 8 * runs * self.n * (2 + (0 if self.data.rows else self.data.features)) / MB


def point_seconds(model: ModelFacts) -> float:
    """One forward pass at one point. A convolution uses each weight many times."""
    return 2 * max(model.size, model.products, 20 * model.activations) / FLOPS + 2e-8


def frozen_mb(model: ModelFacts) -> float:
    return TUNING_MB + FROZEN_BYTES * model.frozen / MB if model.frozen else 0


def theta_entries(kind: str, size: int, d: int) -> float:
    return {"haar": size * d, "kronecker": 4 * math.sqrt(size * d), "identity": 1}[kind]


def projection(kind: str, size: int, d: int) -> Cost:
    megabytes = 8 * theta_entries(kind, size, d) / MB
    seconds = 1e-3 + megabytes * (0.02 + d / 2000)
    return Cost(seconds, megabytes, 3 * megabytes, 0.3 * seconds)


def projection_block(kind: str, size: int, d: int) -> int:
    """Blocks are always drawn whole, so they are kept small."""
    return projection(kind, size, d).block(16 if theta_entries(kind, size, d) < 2**17 else 4)


def dataset(data: DataFacts) -> Cost:
    megabytes = 8 * (data.rows or 0) * data.features / MB
    return Cost(1 + megabytes, megabytes, 100 + 12 * megabytes, 0.015 * megabytes)


def features(found: FeatureFacts) -> Cost:
    """A batch of long texts or of pictures takes more memory than the probe's few rows did."""
    megabytes = 4 * found.rows * math.prod(found.input_shape) / MB
    timed = found.rows * found.row_seconds
    return Cost(20 + timed, megabytes, 500 + found.memory_mb, timed, setting_up=4)


def untuned(tokens: Cost, rows: int, model: ModelFacts) -> Cost:
    """Of making the `tokens`, and scoring a pretrained model on all rows."""
    seconds = rows * point_seconds(model)
    expected, memory = tokens.expected + TUNING_SHARE * seconds, frozen_mb(model)
    return Cost(tokens.seconds + seconds, tokens.stored_mb, memory, expected, LOADING_SECONDS)


def effort_of(shape: Shape) -> Effort:
    size, entries = shape.model.size, theta_entries(shape.kind, shape.model.size, shape.d)
    products = size * math.sqrt(shape.d) if shape.kind == "kronecker" else entries
    return shape.learner.effort(
        Sizes(shape.d, shape.n, size, shape.data.features, shape.model.activations, products)
    )


def training(shape: Shape, runs: int) -> Cost:
    size, entries = shape.model.size, theta_entries(shape.kind, shape.model.size, shape.d)
    effort, point = effort_of(shape), point_seconds(shape.model)
    step = STEP_SECONDS + LONE_STEP_SECONDS * shape.model.one_at_a_time
    # A pretrained model is run only once on each row, and the test rows then count.
    again = shape.data.test_rows if shape.model.frozen else 2 * shape.n + shape.listed
    passes = effort.passes + (shape.data.rows or 0) + again
    seconds = 2e-4 + effort.steps * step + effort.operations / FLOPS + passes * point
    # Coding the listed predictions, of which at most 1,000 update the reference law.
    seconds += min(shape.listed, 1000) * (2e-4 / runs + 2e-6) + 2e-6 * shape.listed
    held = 24 * entries + effort.working_bytes + 100 * shape.listed * runs
    working = shape.loaded_mb + 3 * shape.samples_mb(runs) + held / MB
    each = 8 * shape.d + 16 * shape.n + POINT_BYTES * shape.listed + effort.stored_bytes
    stored = (runs * each + 8 * entries + 4 * size) / MB
    setting_up = COMPILING_SECONDS if shape.learner.wants_gpu else 0.1
    setting_up += LOADING_SECONDS * bool(shape.model.frozen)
    return Cost(runs * seconds, stored, working, shape.share * runs * seconds, setting_up)


def evaluation(shape: Shape, runs: int, grids: int) -> Cost:
    trained, point = training(shape, runs), point_seconds(shape.model)
    if shape.model.frozen:
        seconds = runs * grids * ((shape.data.rows or 0) + shape.data.test_rows) * point
        expected = TUNING_SHARE * seconds
        return Cost(1 + seconds, trained.stored_mb, trained.working_mb, expected, LOADING_SECONDS)
    points = 2 * shape.n + (shape.data.rows or 1024)
    each = (grids + 4) * (points * point + shape.model.size * 2e-7)
    # The limit allows for predictors that few evaluations have.
    return Cost(runs * each, trained.stored_mb, trained.working_mb, shape.share * runs * each / 2)


def comparison(shape: Shape, surrogate: Shape, runs: int) -> Cost:
    """Of a network's predictions with its surrogate's. The caller adds their files' memory."""
    first, second = (evaluation(one, runs, int(one.model.frozen > 0)) for one in (shape, surrogate))
    working = max(first.working_mb, second.working_mb) + 100
    return Cost((first.seconds + second.seconds) / 2, 16 * runs / MB, working, first.expected)


def workload(shape: Shape, runs: int, indices: int) -> Workload:
    data, pairs = shape.data, indices + min(indices, 8)
    sizes = runs, shape.d, shape.n, data.rows, pairs, shape.d + data.features + data.classes + 1
    return Workload(*sizes, training(shape, runs).stored_mb, shape.learner.wants_gpu)


def estimation(shape: Shape, load: Workload, work: Work) -> Cost:
    """The caller adds the memory of the ensemble files."""
    samples = shape.samples_mb(load.runs)
    working = shape.loaded_mb + 4 * samples + 48 * load.runs * load.width / MB
    loading = 1e-3 + load.runs * 2e-4 + samples / 100
    passes = work.passes * point_seconds(shape.model)
    expected = loading / 2 + (work.expected or work.seconds / 2) + shape.share * passes
    seconds = loading + (work.seconds + passes)
    return Cost(seconds, 32 * shape.n / MB, working + work.working_mb, expected, work.setting_up)


def aggregation(shapes: Iterable[Shape], projections: int, runs: int, estimators: int) -> Cost:
    """Of the whole job. Every row is held at once, but only one cell's runs."""
    seconds, rows, largest = 5.0, 0, 0.0
    for shape in shapes:
        trained = training(shape, min(runs, SHARD_RUNS))
        rows += projections * estimators * shape.n
        seconds += 1 + projections * (0.05 + trained.stored_mb * runs / SHARD_RUNS / 50)
        files = 3 * trained.stored_mb * min(projections, trained.block())
        largest = max(largest, files + 600 * projections * runs / MB)
    seconds += rows * 1e-4
    return Cost(seconds, 0.1, largest + 1500 * rows / MB, seconds / 20)
