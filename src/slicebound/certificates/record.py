"""The content of certificate.json. It may come from a stranger, so every field is validated."""

from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from slicebound.config import load
from slicebound.config.schema import Experiment
from slicebound.data.dataset import READING, Layout
from slicebound.models.regressor import Units
from slicebound.training.quantizer import Grid

FORMAT_VERSION = 1

Size = Annotated[int, Field(ge=1, le=2**31)]
Amount = Annotated[float, Field(ge=0)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Shape = Annotated[tuple[Annotated[int, Field(ge=0, le=2**31)], ...], Field(max_length=16)]


class Certificate(BaseModel):
    """docs/store.md describes each field."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    format_version: int = FORMAT_VERSION
    bound: str
    value: Annotated[float, Field(ge=0, le=1)]
    delta: Annotated[float, Field(gt=0, lt=1)]
    options: Annotated[int, Field(ge=1, le=2**70)]
    n: Size
    errors: Annotated[int, Field(ge=0, le=2**31)] | Amount
    nats: float
    flags: list[Literal["vacuous", "diverged", "refuted", "repeated_rows"]]
    data_sha256: Sha256 | None
    test_sha256: Sha256 | None
    has_test_set: bool
    training_rows: Size
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    d: Size
    levels: int | None
    projection: Literal["haar", "kronecker", "identity"]
    input_shape: Shape
    feature_shape: Shape
    class_names: tuple[str, ...]
    units: Units | None
    layout: Layout | None
    reading: Annotated[int, Field(ge=1, le=READING)] = 1
    encoder: str | None
    experiment: dict[str, Any]
    project: str
    files: dict[str, Sha256]

    @cached_property
    def config(self) -> Experiment:
        """The experiment, held to the rules of any config, such as what may fit the scaling."""
        config = load.validate({"experiments": {"certified": self.experiment}})
        return config.experiments["certified"]

    @property
    def kinds(self) -> list[str]:
        return self.config.certificate_kinds(self.has_test_set)

    @property
    def grid(self) -> Grid | None:
        """The grid that the weights went through, if any."""
        return Grid(self.levels, dict(self.config.grids)[self.levels]) if self.levels else None
