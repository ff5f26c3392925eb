"""The shapes that planning needs: by formula where there is one, and else by a cached probe."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

from slicebound.config.data import DataSection
from slicebound.config.models import ModelSection
from slicebound.kernels.limits import mlp_fits
from slicebound.plan.parts import Part
from slicebound.plan.probing import Prober, ask
from slicebound.plan.request import Request
from slicebound.records import Selection


@dataclass(frozen=True)
class DataFacts:
    """`rows` is None for generated data, and `classes` is 0 without labels.

    The mean and the standard deviation of the target are those of a regression. `notes` and
    `warnings` are sentences for the user, from reading a file. `unique_share` is that of the rows
    with a category of their own.
    """

    rows: int | None
    input_shape: list[int]
    classes: int
    target_mean: float = 0
    target_spread: float = 1
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    groups: int = 0
    test_rows: int = 0
    has_categories: bool = False
    unique_share: float = 0
    class_names: list[str] = field(default_factory=list)

    @property
    def has_test_set(self) -> bool:
        return self.test_rows > 0

    @property
    def independent_rows(self) -> int:
        """One for each group, or else all."""
        return self.groups or self.rows or 0

    @property
    def outputs(self) -> int:
        return max(self.classes, 1)

    @property
    def features(self) -> int:
        return math.prod(self.input_shape)


@dataclass(frozen=True)
class FeatureFacts:
    """What the probe found on a few rows: the features' shape, and what they took to compute.

    `rows` counts the test rows too.
    """

    input_shape: list[int]
    rows: int
    row_seconds: float
    memory_mb: float


@dataclass(frozen=True)
class ModelFacts:
    """D, and how many numbers the layers output for one point.

    `one_at_a_time` says that the members cannot be batched. `notes` are sentences for the user.
    `products` counts the multiplications for one point, and `fits_kernel` says that a kernel can
    run the layers. `preset` counts the weights that every build starts at the same numbers, such
    as trained ones, and `frozen` those of a pretrained model, which all members share.
    """

    size: int
    activations: int
    one_at_a_time: bool = False
    notes: list[str] = field(default_factory=list)
    products: int = 0
    fits_kernel: bool = False
    preset: int = 0
    frozen: int = 0


def data_facts(section: DataSection, data: Part, prober: Prober) -> DataFacts:
    shape = section.known_shape
    return DataFacts(*shape) if shape else DataFacts(**prober.facts(data))


def model_facts(
    section: ModelSection, model: Part, data: DataFacts, rows: Part, prober: Prober
) -> ModelFacts:
    """A custom or pretrained model is examined on points from `rows`, the experiment's data."""
    if size := section.size(data.features, data.classes):
        return ModelFacts(size, data.features)
    if widths := section.widths(data.features, data.outputs):
        return mlp_facts(widths)
    tried_on = rows if model.user_files else None
    return ModelFacts(**prober.facts(model, tried_on, data.input_shape, data.outputs))


def mlp_facts(widths: tuple[int, ...]) -> ModelFacts:
    size = sum((a + 1) * b for a, b in pairwise(widths))
    return ModelFacts(size, 2 * sum(widths), fits_kernel=mlp_fits(widths))


def cuda_obstacle() -> str:
    """Why no GPU of this machine can be used, or "" if one can."""
    return ask(Request("cuda", Selection("torch"))).facts["obstacle"]
