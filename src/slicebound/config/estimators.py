"""The entries of an experiment's `estimators`."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field

from slicebound.config.fields import (
    AtLeastTwo,
    Count,
    Factory,
    Positive,
    Section,
    Several,
    Share,
    Text,
    Word,
    named,
    or_word,
)
from slicebound.config.work import FLOPS, MB, TORCH_MB, Work, Workload

MINE_MIN_ROWS = 4


class Common(Section):
    """What is asked of an estimator before it runs.

    Attributes:
        side: which side of the truth it lies on: `upper`, `lower`, `exact`, or "" if unknown.
        needs_posterior: whether it reads the Gaussian that each run drew its w′ from.
    """

    side: ClassVar[str] = ""
    needs_posterior: ClassVar[bool] = False
    name: str
    label: Word | None = None
    """Fills the `estimator` column. By default the name; changing it recomputes no estimate."""
    indices: Annotated[int | Literal["all"], or_word("all", 1)] = "all"
    """How many of the sample's indices get a row, from the first."""
    num_projections: Count | None = None
    """Use only the first few projections."""

    @property
    def column(self) -> str:
        return self.label or self.name

    def min_runs(self) -> int:
        return 2

    def work(self, load: Workload) -> Work:
        """By default, that of comparing all runs with one another for each index."""
        return Work(load.pairs * (1e-2 + 6e-9 * load.runs**2 * load.width))


class Crossfit(Common):
    """A lower bound from a critic on losses, pooled over indices and scored on held-out runs."""

    side = "lower"
    name: Literal["crossfit"]
    references: AtLeastTwo = 64
    """The most runs of each fold that serve as the reference for the others' losses."""

    def min_runs(self) -> int:
        return 32

    def work(self, load: Workload) -> Work:
        runs, n, rows = load.runs, load.n, load.rows or math.inf
        shared = rows <= max(2048, 4 * n)
        points = rows if shared else 4 * n + 100
        return Work(
            1 + runs * points * 4e-6,
            200 + (32 * runs * (max(1024, points) + n) + 4000 * points) / MB,
            passes=runs * points * (1 if shared else 2 * self.references),
            expected=0.15 + runs * points * 5e-6,
        )


class Variational(Common):
    """An upper bound, under `train.posterior` or `model.noise`. It has only a pooled row."""

    needs_posterior = True
    side = "upper"
    name: Literal["variational"]

    def min_runs(self) -> int:
        return 10

    def work(self, load: Workload) -> Work:
        """Each of 5 folds fits 4 mixtures to at most 1,000 runs, and scores 8 draws of its own."""
        runs, d, stored = load.runs, load.d, load.stored_mb
        fitted = min(runs, 1000)
        parts = min(fitted, max(4, 2**20 / d**2))
        entries = d**2 if d <= 256 or stored > runs * d**2 / MB else 50 * d
        each = 2 * entries * (8 * runs + 5 * fitted + 10 * d) / FLOPS
        seconds = 4 * parts * (4 * each + 8 * runs * d * 4e-9 + 1e-3)
        return Work(
            1 + seconds,
            100 + stored * (2 + 4 * fitted / runs) + (300 * runs * d + 64 * parts * entries) / MB,
            expected=0.37 * seconds,
        )


class Exact(Common):
    """The formula, for `gaussian_mean` and `linear_regression`."""

    side = "exact"
    name: Literal["exact"]

    def min_runs(self) -> int:
        return 1

    def work(self, load: Workload) -> Work:
        return Work()


class Mine(Common):
    """MINE for each index. The critic's size and training are the paper's. Scoring it on its
    own training runs is our reading, and mostly measures overfitting."""

    name: Literal["mine"]
    hidden: Count = 100
    """Units in the critic's hidden layer."""
    epochs: Count = 200
    """Passes over the runs."""
    batch_size: AtLeastTwo = 64
    """Runs in each step."""
    learning_rate: Positive = 0.001
    """Adam's step size."""
    holdout: Share = 0.0
    """The share of runs set aside for scoring. At 0 the critic is scored on its training runs."""
    patience: Count | None = None
    """Stop after this many epochs without gain on a fifth of the training runs."""
    moving_average: Annotated[Share, Field(gt=0)] | None = None
    """The decay, such as 0.99, of a moving average in the gradient's denominator."""
    gpu: bool = False
    """Train the critics on a GPU. Changing this recomputes nothing."""

    @property
    def side(self) -> str:  # type: ignore[override]
        return "lower" if self.holdout else ""

    def min_runs(self) -> int:
        shares = [(1 - self.holdout) * (0.2 if self.patience else 1), self.holdout or 1]
        return int(-(-MINE_MIN_ROWS // max(min(shares), 1e-18))) + bool(self.patience)

    def work(self, load: Workload) -> Work:
        runs, width, hidden = load.runs, load.width, self.hidden
        steps = self.epochs * math.ceil(runs / self.batch_size)
        row = 8 * hidden * (width + 20) / FLOPS
        held = 48 * runs * self.epochs + 54 * 24 * (runs * (hidden + width) + hidden * width)
        return Work(
            load.pairs * (steps * 2e-5 + self.epochs * runs * row),
            TORCH_MB * (not load.has_torch) + held / MB,
            gpu_steps=steps * self.gpu,
            setting_up=0.4,
        )


class Ksg(Common):
    """The nearest-neighbor estimator, for each index."""

    name: Literal["ksg"]
    neighbors: Count = 3
    """How many nearest neighbors of each point are used."""

    def min_runs(self) -> int:
        return self.neighbors + 1


class CustomEstimator(Common):
    """Your own estimator, for each index."""

    name: Literal["custom"]
    factory: Factory
    """`file.py:function`, called as `function(weights, points)` and returning nats."""
    files: Several[Text] = []
    """Data files that the function reads, so that editing them recomputes."""

    def work(self, load: Workload) -> Work:
        return Work(super().work(load).seconds, TORCH_MB)


Estimator = Annotated[
    Crossfit | Variational | Exact | Mine | Ksg | CustomEstimator,
    Field(discriminator="name"),
    BeforeValidator(named),
]
