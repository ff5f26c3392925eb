"""What every certificate.json holds. It may come from a stranger, so every field is validated."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from slicebound.claims.families import Claim
from slicebound.claims.outcomes import Confusion

FORMAT_VERSION = 2
MOST_OPTIONS = 2**70

Size = Annotated[int, Field(ge=1, le=2**31)]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Word = Annotated[str, Field(pattern="^[0-9A-Za-z][0-9A-Za-z._+!-]{0,99}$")]


class Fields(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )


class Certificate(Fields):
    """Claims that all hold with probability 1 − `delta`. Each kind adds fields of its own.

    Attributes:
        bound: the name of its kind.
        value, n, errors, nats, flags: those of the main claim, which is the first of `claims`.
        options: G, by which each claim's share of δ is divided.
        baseline: the error or loss of the best constant prediction.
        confusion: that of a classifier, on counted rows that it was not trained on.
        error_scale: in a regression, the size of an error whose loss is 1.
        warnings: those that its maker was given, for the report. They are not verified.
        versions: of the libraries that it was made with, by their packages' names.
    """

    format_version: int = FORMAT_VERSION
    bound: str
    value: Share
    delta: Annotated[float, Field(gt=0, lt=1)]
    options: Annotated[int, Field(ge=1, le=MOST_OPTIONS)]
    n: Size
    errors: Annotated[int, Field(ge=0, le=2**31)] | Annotated[float, Field(ge=0)]
    nats: float
    flags: list[Literal["vacuous", "diverged", "refuted", "repeated_rows"]]
    claims: tuple[Claim, ...] = ()
    baseline: Share | None = None
    confusion: Confusion | None = None
    error_scale: Annotated[float, Field(gt=0)] | None = None
    warnings: tuple[str, ...] = ()
    data_sha256: Sha256 | None
    versions: dict[Word, Word] = Field(default_factory=dict, max_length=200)
    files: dict[str, Sha256] = Field(default_factory=dict)

    @property
    def data_files(self) -> tuple[str | None, ...]:
        """The SHA-256 of each file of rows that it rests on."""
        return (self.data_sha256,)

    def completed(self) -> Self:
        """As it is used once it was read. A kind may refuse it, or add what format 1 left out."""
        return self
