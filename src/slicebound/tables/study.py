"""What the tables need to know of an experiment."""

from dataclasses import dataclass, field
from functools import cached_property

from slicebound import registry
from slicebound.losses.loss import Loss
from slicebound.records import Selection
from slicebound.sampling.sampling import Sampling


@dataclass(frozen=True)
class StudiedSource:
    """The name of the law and of the sampling, and a Gaussian problem's dimension and noise."""

    name: str
    sampling: str = "iid"
    dim: int | None = None
    sigma: float | list[float] | None = None


@dataclass(frozen=True)
class CertificateTerms:
    """What each kind of certificate pays for.

    Attributes:
        delta: its share of the chance δ of being wrong. The experiment's `kinds` have equal shares,
            so that all hold together, and the smallest may be reported.
        options, holdout_options: the number G of settings to choose from.
        kinds: the names of the experiment's certified bounds.
        target: the name of the target's column, if each class is to have claims.
        subgroups: the artifact that holds those of `by`, if any.
    """

    delta: float
    options: int
    holdout_options: int = 1
    kinds: list[str] = field(default_factory=list)
    target: str | None = None
    subgroups: str | None = None

    @property
    def shares(self) -> int:
        return max(1, len(self.kinds))


@dataclass(frozen=True)
class Study:
    """Only what decides a row is here, so that other changes rebuild no table.

    Attributes:
        rows: N, if the data is a table.
        size: D.
        loss: the name of the loss that the model is judged by.
        levels: those of each quantized predictor.
        exact: the labels of the estimators that are formulas.
        families: the names of the bound families that apply.
        sides: by label, whether an estimator is an `upper` or a `lower` bound, `exact`, or "".
        noise: τ of the noisy mean.
        side_nats: the code length of what was fitted to the sample besides the weights.
        classes: the number of labels, or 0 without any.
    """

    seed: int
    source: StudiedSource
    rows: int | None
    size: int
    loss: str
    levels: list[int]
    exact: list[str]
    certificate: CertificateTerms | None
    families: list[str] = field(default_factory=list)
    sides: dict[str, str] = field(default_factory=dict)
    noise: float = 0.0
    side_nats: float = 0
    classes: int = 0
    has_surrogate: bool = False

    @cached_property
    def sampling(self) -> Sampling:
        return registry.build("sampling", Selection(self.source.sampling))

    @property
    def bounded(self) -> bool:
        """Whether the loss lies in [0, 1], as most bounds need."""
        return loss_named(self.loss).largest == 1

    @property
    def population(self) -> int | None:
        """N, if μ is uniform on a table that every run draws from."""
        return self.rows if self.sampling.redraws_points else None


def loss_named(name: str) -> type[Loss]:
    return registry.load("loss", name).build
