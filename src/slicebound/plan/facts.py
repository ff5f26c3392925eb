"""The shapes that planning needs: by formula where there is one, and else by a cached probe."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

from slicebound.kernels.limits import mlp_fits
from slicebound.plan.parts import Part
from slicebound.plan.probing import Prober, ask
from slicebound.plan.request import Request
from slicebound.records import Selection, Settings

BUNDLED = {
    "iris": (150, [4], 3),
    "digits": (1797, [1, 8, 8], 10),
    "wine": (178, [13], 3),
    "breast_cancer": (569, [30], 2),
}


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
    has_test_set: bool = False
    has_categories: bool = False
    unique_share: float = 0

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
    `products` counts the multiplications for one point. `is_stack` says that the fast paths know
    every layer, and `fits_kernel` that the layers are small enough for a kernel too.
    """

    size: int
    activations: int
    one_at_a_time: bool = False
    notes: list[str] = field(default_factory=list)
    products: int = 0
    is_stack: bool = False
    fits_kernel: bool = False


def data_facts(data: Part, prober: Prober) -> DataFacts:
    name, options = data.selection.name, data.selection.options
    if name in BUNDLED:
        return DataFacts(*BUNDLED[name])
    if "dim" in options:
        return DataFacts(None, [options["dim"]], 2 if name == "two_gaussians" else 0)
    return DataFacts(**prober.facts(data))


def custom_settings(tokens: bool) -> Settings:
    """What a custom model is built with, besides its section. See `models.custom.build`."""
    return {"tokens": tokens, "conventions": 2}


def model_facts(model: Part, data: DataFacts, rows: Part, prober: Prober) -> ModelFacts:
    """A custom model is examined on points from `rows`, the experiment's data."""
    name = model.selection.name
    if name in ("mean", "linear"):
        return ModelFacts(data.features, data.features)
    if name == "logistic" and data.classes == 2:
        return ModelFacts(data.features + 1, data.features)
    if name == "mlp":
        widths = (data.features, *model.selection.options["hidden"], data.outputs)
        size = sum((a + 1) * b for a, b in pairwise(widths))
        return ModelFacts(size, 2 * sum(widths), is_stack=True, fits_kernel=mlp_fits(widths))
    tried_on = rows if model.factory else None
    return ModelFacts(**prober.facts(model, tried_on, data.input_shape, data.outputs))


def cuda_obstacle() -> str:
    """Why no GPU of this machine can be used, or "" if one can."""
    return ask(Request("cuda", Selection("torch"))).facts["obstacle"]
