"""What the planner tells an estimator's section, and the cost that the section answers with."""

from dataclasses import dataclass

FLOPS = 4e10
MB = 1e6
TORCH_MB = 300


@dataclass(frozen=True)
class Workload:
    """One projection's ensemble. A table has `rows`, and `stored_mb` is what training stored.

    `pairs` counts the indices and their controls, and `width` the numbers in w′ and one point.
    `has_torch` says that the model loads torch anyway.
    """

    runs: int
    d: int
    n: int
    rows: int | None
    pairs: int
    width: int
    stored_mb: float
    has_torch: bool


@dataclass(frozen=True)
class Work:
    """What estimating takes at most for one projection, on one slow core, besides loading it.

    `passes` counts the model's forward passes at one point, which `seconds` leaves out.
    `gpu_steps` are the training steps for each pair, if they run on a GPU. The `expected` seconds,
    by default half of `seconds`, and those for `setting_up` the whole job enter no digest.
    """

    seconds: float = 0
    working_mb: float = 0
    passes: float = 0
    gpu_steps: int = 0
    expected: float = 0
    setting_up: float = 0.05
