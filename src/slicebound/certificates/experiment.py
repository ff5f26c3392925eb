"""The fields that certificate.json gains for a model that an experiment trained."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from slicebound.certificates.record import Certificate, Seed, Sha256, Size
from slicebound.claims.families import Claim
from slicebound.config import learner, load
from slicebound.config.schema import Experiment
from slicebound.data.dataset import READING, Layout
from slicebound.errors import InputError
from slicebound.models.regressor import Units
from slicebound.training.quantizer import Grid

Shape = Annotated[tuple[Annotated[int, Field(ge=0, le=2**31)], ...], Field(max_length=16)]
Owner = Literal["model", "encoder"]


class TrainedCertificate(Certificate):
    """docs/store.md describes each field."""

    # A language model's are in bits.
    value: Annotated[float, Field(ge=0)]
    baseline: Annotated[float, Field(ge=0)] | None = None
    test_sha256: Sha256 | None
    has_test_set: bool
    training_rows: Size
    seed: Seed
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
    frozen: dict[Owner, dict[str, Sha256]] = Field(default_factory=dict)
    base_files: dict[str, Sha256] = Field(default_factory=dict)
    experiment: dict[str, Any]
    project: str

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

    @property
    def data_files(self) -> tuple[str | None, ...]:
        return self.data_sha256, self.test_sha256

    @property
    def asked(self) -> learner.Certificate:
        assert self.config.certificate
        return self.config.certificate

    def claiming(self, value: float) -> tuple[Claim]:
        """The claims of a certificate that has only its main one, with this value."""
        quantity, mean = "error" if self.class_names else "loss", self.errors / self.n
        return (Claim(quantity, None, None, "at_most", value, mean, self.n, self.delta),)

    def completed(self) -> Self:
        try:
            offered = self.bound in self.kinds
        except InputError as error:
            raise InputError(f"describes an experiment that is not allowed. {error}") from None
        if not offered or self.levels not in (None, *dict(self.config.grids)):
            raise InputError("has a `bound` or `levels` that its experiment does not give.")
        data = self.config.data
        scale = data.traits.error_scale if data.is_regression else None
        tasks = bool(scale), bool(self.class_names), data.is_language
        if sum(tasks) != 1 or data.is_regression != bool(scale):
            raise InputError("has a loss that does not suit its model.")
        if max(self.value, self.baseline or 0) > 1 and not data.is_language:
            raise InputError("has a `value` or a `baseline` above 1, which no loss can be.")
        if self.format_version == 1 and self.config.pretrained:
            raise InputError("has a pretrained model, which format 1 does not know.")
        if self.format_version == 1:
            return self.model_copy(
                update={"claims": self.claiming(self.value), "error_scale": scale}
            )
        if self.error_scale != scale:
            raise InputError("has an `error_scale` that is not its experiment's.")
        return self
