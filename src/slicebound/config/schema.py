"""The top level of the config, and an experiment."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator, model_validator

from slicebound.config.data import Data, Finite
from slicebound.config.estimators import Crossfit, Estimator, Variational
from slicebound.config.features import Features, with_data_defaults
from slicebound.config.fields import (
    AtLeastTwo,
    Count,
    Positive,
    Section,
    Several,
    Short,
    Sweep,
    Text,
    Whole,
    Word,
    or_word,
)
from slicebound.config.figures import Figure, SharedFigure, Style
from slicebound.config.learner import TUNING, Certificate, Projection, Quantize, Surrogate, Train
from slicebound.config.models import Mlp, Model, Pretrained
from slicebound.config.sampling import SAMPLINGS, SamplingRules


class Experiment(Section):
    """A sweep over d and n, with results in a folder of its name."""

    data: Data
    """Where samples come from."""
    features: Features | None = None
    """A fixed front end. It is computed once, and the model sees its output in place of the rows.
    See [Encoders](data-files.md#encoders-for-text-and-pictures)."""
    model: Model = Mlp(name="mlp")
    """What is trained. The three generated Gaussian problems default to their own models."""
    d: Sweep[Annotated[int | Literal["full"], or_word("full", 1)]]
    """The subspace sizes. `full` is the unsliced model, reported as d = D."""
    n: Sweep[AtLeastTwo] | None = None
    """The sample sizes. Required, except under `sampling: all`."""
    num_projections: Count = 4
    """How many random subspaces Θ are drawn for each d. It is 1 under `sampling: all`."""
    runs_per_projection: Count = 500
    """How many models are trained in each subspace, each on a sample of its own. It is 1 under
    `sampling: all`."""
    projection: Annotated[
        Projection, BeforeValidator(lambda v: {"kind": v} if isinstance(v, str) else v)
    ] = Projection()
    """How Θ is drawn."""
    train: Train = Train()
    """How a network is trained."""
    estimators: Several[Estimator] = [Crossfit(name="crossfit")]
    """Names, or `{name: ..., setting: ...}`. May be empty, as it is under `sampling: all`. Under
    `train.posterior` or `model.noise` the default is `[variational, crossfit]`."""
    surrogate: Surrogate | None = None
    """Ask for the row `surrogate`, a valid bound on a classifier's test error that does not grow
    with the table. `{}` takes the defaults."""
    quantize: Quantize | None = None
    """Also score the networks after rounding them."""
    certificate: Certificate | None = None
    """Ask for a `certified` row."""
    ramp_margin: Positive = 1.0
    """The lead over the other classes' logits at which the ramp loss reaches 0. Only the Lipschitz
    bounds use that loss. Choose it before you see the data."""
    sweep: dict[str, Several[Any]] = {}
    """Settings to compare, each under its dotted name with a list of values, such as
    `{model.hidden: [[16], [64]], train.learning_rate: [0.01, 0.1]}`. Every combination runs. See
    [Run a study](running.md)."""
    figures: Annotated[dict[Word, Figure], Short] = {}
    """Further figures, by file name."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_from_features_and_model(cls, given: Any) -> Any:
        given = with_data_defaults(given)
        model = given.get("model") if isinstance(given, dict) else None
        if not (isinstance(model, dict) and model.get("name") == "pretrained"):
            return given
        for key, defaults in (("train", TUNING), ("projection", {"kind": "kronecker"})):
            if isinstance(own := given.get(key, {}), dict) and own.get("posterior") is None:
                given = given | {key: defaults | own}
        return given

    @model_validator(mode="after")
    def _defaults_from_data(self) -> Self:
        defaults: dict[str, Any] = {"model": self.data.usual_model}
        if self.draws_weights:
            defaults["estimators"] = [Variational(name="variational"), *self.estimators]
        if self.sampling.trains_once:
            defaults |= {"num_projections": 1, "runs_per_projection": 1, "estimators": []}
        for key in defaults.keys() - self.model_fields_set:
            setattr(self, key, defaults[key])
        if (
            self.model.is_network
            and self.train.posterior
            and not self.in_principal_axes
            and "offset" not in self.projection.model_fields_set
        ):
            self.projection = self.projection.model_copy(update={"offset": True})
        if isinstance(data := self.data, Finite) and data.standardize is None:
            unscaled = (data.center, data.scale) == (0, 1)
            data.standardize = data.is_usually_standardized and unscaled and self.may_fit_scaling
        return self

    @property
    def pretrained(self) -> Pretrained | None:
        """The model, if it is one that reads the rows' text, and no other column."""
        return self.model if isinstance(self.model, Pretrained) else None

    @property
    def may_fit_scaling(self) -> bool:
        """Whether there are rows to fit it on that no certificate counts."""
        only_holdout = self.certificate is not None and not self.training_certificates
        return not self.sampling.trains_once or only_holdout or self.reserve > 0

    @property
    def reserve(self) -> float:
        return self.data.traits.reserve

    @property
    def holdout(self) -> float:
        return self.certificate.holdout if self.certificate else 0

    @property
    def divides_rows(self) -> bool:
        """Whether some rows of a sample are not trained on."""
        return bool(self.holdout or self.reserve or self.data.traits.group)

    @property
    def training_certificates(self) -> list[str]:
        """The kinds of certificate on offer that count the training rows."""
        return ["occam"] * bool(self.grids) + ["pac_bayes"] * bool(self.train.posterior)

    def certificate_kinds(self, has_test_set: bool) -> list[str]:
        """The names of its certified bounds, which share δ."""
        unseen = bool(self.holdout) + (has_test_set and self.sampling.trains_once)
        kinds = [*self.training_certificates, *["holdout", "holdout_test"][:unseen]]
        return kinds if self.certificate else []

    @property
    def draws_weights(self) -> bool:
        """Whether the learner ends by drawing w′ from a Gaussian that it stores."""
        return bool(self.model.added_noise or self.train.posterior)

    @property
    def surrogate_models(self) -> list[str]:
        """Those of `surrogate.models` that suit the model and the inputs."""
        are_numbers = not self.data.traits.tokens or self.features is not None
        are_numbers &= not self.pretrained
        suits = {"same": self.model.is_network, "linear": are_numbers}
        asked = self.surrogate.models if self.surrogate else []
        return [name for name, suited in suits.items() if suited and name in asked]

    @property
    def in_principal_axes(self) -> bool:
        return bool(self.train.posterior and self.train.posterior.covariance == "principal")

    @property
    def sampling(self) -> SamplingRules:
        return SAMPLINGS[self.data.sampling]

    @property
    def penalties(self) -> list[float | None]:
        return [*sorted(self.train.penalty)] if self.train.penalty else [None]

    @property
    def certificates_offered(self) -> int:
        """How many certificates of one kind its d, n, penalties and grids give to choose from."""
        return len(self.d) * len(self.n or [0]) * len(self.penalties) * max(1, len(self.grids))

    @property
    def grids(self) -> list[tuple[int, float | Literal["auto"]]]:
        """The (levels, range) of every quantized predictor."""
        grids = set()
        if self.quantize:
            grids = {(levels, self.quantize.range) for levels in self.quantize.levels}
        if self.train.quantizer:
            grids.add((self.train.quantizer.levels, self.train.quantizer.range))
        return sorted(grids, key=lambda grid: grid[0])


@dataclass(frozen=True)
class Variant:
    """One combination of a sweep. `values` has the text of each swept key, as tables show it."""

    values: dict[str, str]
    experiment: Experiment


class Limits(Section):
    """A sweep beyond these is refused before any work."""

    jobs: Count = 20_000
    """The most jobs in one run."""
    memory_gb: Positive = 16.0
    """The most memory that one job may be expected to need."""
    hours: Positive = 1000.0
    """The most time that all jobs together may be expected to take on one CPU core, whether or
    not their results are stored already."""


class Config(Section):
    """A slicebound config."""

    seed: Whole = 0
    """All random numbers follow from this one, so the same seed gives the same results."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where networks train. `auto` takes a GPU if there is one. The manifest lists the devices
    that were used, and changing this key recomputes nothing."""
    kernels: bool = True
    """Whether jobs on the CPU may compile [faster code](speed.md#kernels) for their processor. As
    with `device`, only the rounding differs, and changing this key recomputes nothing."""
    store: Text = "store"
    """The folder that keeps every computed file, so that a rerun can reuse it. Several projects may
    share one."""
    limits: Limits = Limits()
    """Limits that catch a mistyped size before any work is done."""
    pathvars: dict[str, str] = {}
    """Snakemake's path variables, which move `results`, `logs` and `benchmarks`."""
    experiments: Annotated[dict[Word, Experiment], Field(min_length=1)]
    """Experiments by name. Renaming one changes no number and recomputes nothing."""
    figures: Annotated[dict[Word, SharedFigure], Short] = {}
    """Figures that compare experiments, by file name. See [Figures](results.md#figures)."""
    style: Style = Style()
    """The size, fonts and matplotlib style of every figure."""
    _swept: dict[str, list[Variant]] = PrivateAttr(default_factory=dict)

    def variants(self, name: str) -> list[Variant]:
        """One without a sweep. With one, `experiments[name]` is only the first of these."""
        return self._swept.get(name) or [Variant({}, self.experiments[name])]

    def with_variants(self, swept: dict[str, list[Variant]]) -> Self:
        config = self.model_copy()
        config._swept = swept
        return config

    def narrowed(self, name: str, variant: Variant) -> Self:
        """The config of one combination alone."""
        return self.model_copy(update={"experiments": {name: variant.experiment}}).with_variants({})

    def certificates_offered(self, name: str) -> int:
        """How many certificates of one kind an experiment's whole sweep gives to choose from."""
        return sum(one.experiment.certificates_offered for one in self.variants(name))

    @field_validator("store")
    @classmethod
    def _no_wildcards(cls, store: str) -> str:
        if set(store) & set("{}<>"):
            raise ValueError("must not hold { } < or >, which Snakemake reads as wildcards")
        return store
