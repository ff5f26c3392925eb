"""The `projection`, `train`, `quantize` and `certificate` sections of an experiment."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from slicebound.config.extent import shown
from slicebound.config.fields import (
    Count,
    Levels,
    NonNegative,
    Numeric,
    Positive,
    Section,
    Several,
    Share,
    Short,
    Sweep,
    Text,
)
from slicebound.records import Selection

POSTERIOR_TRAINING = {"epochs": 400, "batch_size": 1024, "learning_rate": 0.6, "schedule": "cosine"}
TUNING = {"epochs": 1, "batch_size": 16, "learning_rate": 0.3, "schedule": "cosine"}


class Projection(Section):
    """How the subspace is drawn."""

    kind: Literal["haar", "kronecker"] = "haar"
    """`haar` draws a dense matrix Θ, uniformly among all. `kronecker` keeps Θ as a product of small
    matrices, which takes far less memory when the model is large. It is the default for a
    `pretrained` one."""
    offset: bool = False
    """Train w0 + Θw′ from w′ = 0, with one standard initialization w0 for each Θ. Networks only.
    Under a `full` or `diagonal` posterior it is true by default."""


def _auto_or_positive(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """One complaint, where a union would give one for each of its members."""
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(f"must be auto or a number above 0, not {shown(value)}") from None


Range = Annotated[Positive | Literal["auto"], WrapValidator(_auto_or_positive)]


class Quantizer(Section):
    """Train through a uniform grid on w′, and end on it."""

    levels: Levels
    """The number of cells for each coordinate."""
    range: Range = 32.0
    """The grid covers [−range, range]. `auto` fits the range to each run's w′ when training
    reaches the grid, and holds it from then on. The bounds pay 4.85 nats for that."""
    epochs: Count | None = None
    """How many of the last epochs go through the grid. By default a third of them. Under
    `range: auto` it is at most two thirds of the training, so that there is a w′ to fit. A
    `pretrained` model is rounded a few coordinates at a time, in at most the last third."""
    nonzero: Count | None = None
    """For a `pretrained` model: set all but so many of the d coordinates to 0 while training, the
    smallest first. That shortens the code. `levels` must then be odd, so that 0 is one of them."""


class Posterior(Section):
    """Learn a Gaussian Q over w′, and draw each run's network from it. This gives the information
    an upper bound, and so makes Theorem 2.1 valid: see [the posterior learner](posterior.md)."""

    covariance: Literal["full", "diagonal", "principal"] = "full"
    """`full` gives tighter bounds, and stores d² numbers for each run. `diagonal` stores d.
    `principal` trains a linear model for [its certificate](posterior.md), at any d."""
    prior_scale: Positive | None = None
    """s of the prior N(0, s²I). By default it follows from d and from the length of the network's
    initial weights. Under `principal` it is 1/√(features + 1)."""
    kl_weight: Positive | None = None
    """The weight of KL(Q ‖ prior)/n beside the mean loss. More gives less information, and more
    errors. By default it is 1 up to d = 20, and falls to 0.4 at d = 200. Under `principal` it is
    1, which for a classifier is the weight that the certificate itself gives."""

    @property
    def learner(self) -> str:
        return "principal" if self.covariance == "principal" else "posterior"


class Train(Section):
    """How a network is trained: on the cross-entropy, or in a regression on the squared error. A
    `pretrained` model's defaults are 1 epoch, batches of 16, a rate of 0.3 and `cosine`."""

    epochs: Count = 200
    """Passes over the sample. Under a posterior, 400 by default."""
    steps: Count | None = None
    """For a `pretrained` model, the number of steps to take, however many passes that makes."""
    batch_size: Count = 64
    """Points in each step. Every run shuffles afresh in every epoch. Under a posterior, 1024 by
    default."""
    learning_rate: Positive = 0.1
    """The step size for w′. Under a posterior it is the share of a Newton step, 0.6 by default."""
    optimizer: Literal["adam", "sgd", "newton"] = "adam"
    """Adam, or SGD with momentum. `newton` is for a `pretrained` classifier with d up to about a
    thousand. It finds its own steps, and uses neither `learning_rate` nor `schedule`."""
    momentum: Share = 0.9
    """The momentum of `sgd`."""
    schedule: Literal["constant", "cosine"] = "constant"
    """`cosine` takes the learning rate to 0 over all steps. It is the default under a posterior."""
    weight_decay: NonNegative = 0.0
    """Pulls w′ towards 0: this number times w′ is added to its gradient."""
    penalty: Sweep[NonNegative] | None = None
    """Train all D weights, under λ times their squared distance from the subspace, for each λ."""
    residual_learning_rate: Positive = 1e-4
    """Under a penalty, the step size for the part off the subspace."""
    quantizer: Quantizer | None = None
    """Train through a quantizer."""
    posterior: Posterior | None = None
    """Learn a Gaussian over the weights, and draw from it. `{}` takes the defaults."""
    threads: Annotated[int, Field(ge=1, le=256), Numeric] = 1
    """CPU threads for each training job. The number can change the last digits of a result, so
    changing it trains again."""

    def learner(self, penalty: float | None) -> Selection:
        """Settings without effect are left out, so that changing them retrains nothing."""
        if self.posterior:
            used = self.model_dump(include={"posterior", *POSTERIOR_TRAINING})
            return Selection(self.posterior.learner, used)
        unused = {"threads", "posterior", "steps"}
        unused |= {"momentum"} if self.optimizer != "sgd" else set()
        unused |= {"residual_learning_rate"} if penalty is None else set()
        return Selection("network", self.model_dump(exclude=unused) | {"penalty": penalty})

    @model_validator(mode="before")
    @classmethod
    def _posterior_defaults(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("posterior") is not None:
            return POSTERIOR_TRAINING | given
        return given

    @model_validator(mode="after")
    def _posterior_stands_alone(self) -> Self:
        conflicts = {
            "penalty": (
                self.penalty,
                "leaves the subspace, and a posterior draws weights within it",
            ),
            "quantizer": (
                self.quantizer,
                "ends on a grid, and a posterior with a Gaussian draw (quantize can round that)",
            ),
            "weight_decay": (self.weight_decay, "does the work of a posterior's prior_scale"),
            "optimizer": (self.optimizer == "sgd", "has no effect on a posterior's Newton steps"),
        }
        for key, (is_set, reason) in conflicts.items():
            if self.posterior and is_set:
                raise ValueError(f"{key} {reason}; remove {key} or posterior")
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.quantizer:
            if self.penalty:
                raise ValueError("penalty leaves the subspace and quantizer needs it; keep one")
            self.quantizer.epochs = self.quantizer.epochs or max(1, self.epochs // 3)
            if self.quantizer.epochs > self.epochs:
                raise ValueError(f"quantizer.epochs must be at most epochs, {self.epochs}")
        return self


class Surrogate(Section):
    """Bound an ordinary classifier through a drawn one. The posterior learner is trained on the
    same samples, and the bound is its own, plus the share of inputs on which the two disagree."""

    models: Annotated[Several[Literal["same", "linear"]], Field(min_length=1)] = ["same", "linear"]
    """The surrogates to train, of which the row takes the one with the lower bound. `same` is the
    experiment's network, with the same Θ. `linear` is a linear classifier on the same inputs."""
    covariance: Literal["full", "diagonal"] = "full"
    """As in `train.posterior`."""
    prior_scale: Positive | None = None
    """As in `train.posterior`. For `linear` the default gives logits a spread of about 2, if the
    inputs are standardized."""
    kl_weight: Positive | None = None
    """As in `train.posterior`. For `linear` it is 0.5 by default."""
    epochs: Count = 400
    """The surrogate's passes over the sample."""

    def learner(self, defaults: dict[str, float]) -> Selection:
        """`defaults` are for the posterior's settings that were not given."""
        given = self.model_dump(exclude={"models", "epochs"}, exclude_none=True)
        train = {"posterior": defaults | given, "epochs": self.epochs}
        return Train.model_validate(train).learner(None)


class Quantize(Section):
    """Round w′ to a uniform grid after training."""

    levels: Annotated[Sweep[Levels], Short]
    """The numbers of cells for each coordinate."""
    range: Range = 32.0
    """The grid covers [−range, range]. `auto` fits the range to each run's w′, and the bounds pay
    4.85 nats for that. Choose a number beforehand, or count the tries in `options`."""


class Certificate(Section):
    """Certify the first network of the first subspace, in every way that the experiment allows.

    A quantizer gives `occam`, and `train.posterior` gives `pac_bayes`. Under `sampling: all`,
    held-out rows or a test set give `holdout`.
    """

    delta: Annotated[float, Field(gt=0, lt=1), Numeric] = 0.05
    """The probability that the best certificate is wrong. The kinds of certificate share it."""
    options: Count
    """How many settings you allowed yourself to choose from, counting tries since deleted. For
    `pac_bayes`, every training and every seed is one."""
    holdout: Share = 0.0
    """Under `sampling: all`, the share of the rows that is kept from training, to be counted by
    the `holdout` certificate."""
    holdout_options: Count | None = None
    """How many models you might score on the held-out rows or the test set. By default
    `options`. Choices made on the training rows alone need not be counted."""
    per_class: bool = False
    """Also certify each class's recall and precision, on the held-out rows or the test set."""
    by: Annotated[Several[Text], Short] = []
    """Columns of a table. The error is also certified for each of their values, on those same rows.
    All claims share `delta`, and adding some trains nothing again."""

    @property
    def holdout_tries(self) -> int:
        return self.holdout_options or self.options
