"""The `model`, `projection`, `train`, `quantize` and `certificate` sections of an experiment."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from slicebound.config.extent import shown
from slicebound.config.fields import (
    Arguments,
    Count,
    Factory,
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
    named,
)
from slicebound.data.validation import listed, quoted
from slicebound.errors import InputError
from slicebound.records import Selection

MOST_CONVNET_WEIGHTS = 500_000_000
POSTERIOR_TRAINING = {"epochs": 400, "batch_size": 1024, "learning_rate": 0.6, "schedule": "cosine"}
TUNING = {"epochs": 1, "batch_size": 16, "learning_rate": 0.3, "schedule": "cosine"}


class ModelSection(Section):
    """What is asked of a model before it is built. The defaults are those of a network.

    Attributes:
        is_network: whether it is trained as `train` says. Any other has a learner of its own.
        classifies, takes_tokens, needs_class_names: which data it suits.
    """

    is_network: ClassVar[bool] = True
    classifies: ClassVar[bool] = True
    takes_tokens: ClassVar[bool] = False
    needs_class_names: ClassVar[bool] = False
    name: str

    @property
    def is_linear(self) -> bool:
        """Whether it is a network of one linear layer."""
        return False

    @property
    def added_noise(self) -> float:
        """τ, if its own learner ends by adding Gaussian noise to w′."""
        return 0.0

    def learner(self, train: "Train", penalty: float | None) -> Selection:
        return train.learner(penalty) if self.is_network else Selection(self.name)

    def size(self, features: int, classes: int) -> int | None:
        """D, if it is no network and a formula gives that. It spares building the model."""
        return None

    def widths(self, features: int, outputs: int) -> tuple[int, ...]:
        """Those of all layers, if it is a fully connected network. They spare that too."""
        return ()


class ClosedForm(ModelSection):
    """The sample mean for `gaussian_mean`, and least squares for `linear_regression`."""

    is_network = classifies = False
    name: Literal["mean", "linear"]
    noise: NonNegative = 0.0
    """For `mean`: τ in W′ = ΘᵀZ̄ + τε, with a standard normal ε. Above 0, `variational` applies."""

    @model_validator(mode="after")
    def _only_the_mean_is_noisy(self) -> Self:
        if self.noise and self.name != "mean":
            raise ValueError("noise is only for the model mean; remove it")
        return self

    @property
    def added_noise(self) -> float:
        return self.noise

    def learner(self, train: "Train", penalty: float | None) -> Selection:
        noisy = Selection("noisy_mean", {"noise": self.noise})
        return noisy if self.noise else Selection(self.name)

    def size(self, features: int, classes: int) -> int:
        return features


class Logistic(ModelSection):
    """Two-class logistic regression with an intercept, fitted by Newton's method."""

    is_network = False
    name: Literal["logistic"]
    ridge: Positive = 0.001
    """λ in mean log loss + (λ/2)‖w‖². Without it a separable sample has no minimizer."""

    def size(self, features: int, classes: int) -> int | None:
        return features + 1 if classes == 2 else None


class Mlp(ModelSection):
    """A fully connected ReLU network."""

    name: Literal["mlp"]
    hidden: Annotated[Several[Count], Short] = [100, 100]
    """The widths of the hidden layers. An empty list gives a linear classifier."""

    @property
    def is_linear(self) -> bool:
        return not self.hidden

    def widths(self, features: int, outputs: int) -> tuple[int, ...]:
        return features, *self.hidden, outputs


class ZeroShot(ModelSection):
    """A linear classifier that corrects the guess of `features.class_names`."""

    needs_class_names = True
    name: Literal["zero_shot"]
    weight: Positive = 12.0
    """Each logit gets this multiple of the text's similarity to the class's name."""

    @property
    def is_linear(self) -> bool:
        return True


class Convnet(ModelSection):
    """Convolutions of stride 2 with ReLU, average pooling and one linear layer."""

    name: Literal["convnet"]
    channels: Annotated[Several[Annotated[Count, Field(le=4096)]], Field(min_length=1), Short] = [
        8,
        16,
    ]
    """The output channels of each convolution."""
    kernel: Annotated[int, Field(ge=1, le=31), Numeric] = 3
    """The side of each kernel, an odd number."""
    pool: Count = 4
    """The largest side of the pooled image."""

    @model_validator(mode="after")
    def _kernel_has_a_center(self) -> Self:
        if self.kernel % 2 == 0:
            raise ValueError(f"kernel must be odd, not {self.kernel}")
        return self

    @model_validator(mode="after")
    def _can_be_tried(self) -> Self:
        """Planning builds the network to learn its size, before any limit on memory applies."""
        weights = self.kernel**2 * sum(one * other for one, other in pairwise(self.channels))
        if weights > MOST_CONVNET_WEIGHTS:
            raise ValueError(
                f"these channels and this kernel make {weights:,} weights, and the limit is "
                f"{MOST_CONVNET_WEIGHTS:,}; lower them"
            )
        return self


class CustomModel(ModelSection):
    """Your own torch.nn.Module, which returns one logit for each class."""

    takes_tokens = True
    name: Literal["custom"]
    factory: Factory
    """`file.py:function`. It is given `input_shape` and `classes` if it has such arguments."""
    arguments: Arguments = {}
    """Further arguments for the function, by name, such as `{width: 16}`. A sweep can vary each."""
    files: Several[Text] = []
    """Data files that the function reads, so that editing them recomputes."""


class Pretrained(ModelSection):
    """A pretrained transformer, tuned on the column `data.text` in a slice of its biases. It needs
    the `transformers` extra. See [Fine-tuning](tuning.md)."""

    name: Literal["pretrained"]
    model: Text
    """A name on the Hugging Face hub, or a folder. The weights must be in safetensors."""
    revision: Text | None = None
    """The hub's commit, tag or branch. By default the copy of `main` that you have downloaded."""
    prompt: Text | None = None
    """A classifier's sentence around `{text}`, such as `"{text} It was {mask}."` for a masked model
    or `"{text} It was"` for a causal one. Without it, a new head is trained."""
    words: dict[Text, Text] = {}
    """The word that completes the prompt for each class, such as `{negative: terrible, positive:
    great}`. Each must be a single token."""
    max_length: Annotated[Count, Field(ge=2, le=32768)] | None = None
    """The most tokens in a row, with the prompt. A longer text is cut. By default 256, or the
    model's own limit if that is less."""

    def learner(self, train: "Train", penalty: float | None) -> Selection:
        chosen = train.learner(penalty)
        if train.posterior or train.penalty:
            return chosen
        return Selection("tuning", chosen.options | {"steps": train.steps})

    def tokens(self, folder: object, language: bool) -> Selection:
        """The encoder that it needs. `folder` stands for the base model's files."""
        options = self.model_dump(include={"prompt", "max_length"})
        return Selection("tokens", options | {"model": folder, "language": language})

    def network(self, folder: object, class_names: Sequence[str]) -> Selection:
        """Raises InputError unless a prompt has one word for each class."""
        if self.words and (odd := self.words.keys() ^ {*class_names}):
            problem = "has no word" if min(odd) in class_names else "is no class"
            classes = listed(class_names)
            raise InputError(f"{quoted(min(odd))} {problem}. Give `words` for each of {classes}.")
        words = [self.words[name] for name in class_names if self.words]
        return Selection(self.name, self.tokens(folder, not class_names).options | {"words": words})

    @model_validator(mode="after")
    def _prompt_has_its_slots(self) -> Self:
        if self.prompt and (self.prompt.count("{text}") != 1 or self.prompt.count("{mask}") > 1):
            raise ValueError(
                "the prompt must hold {text} once, where each row's text goes, and for a masked "
                "model {mask} once, where the class's word goes"
            )
        if bool(self.prompt) != bool(self.words):
            raise ValueError("a `prompt` needs `words`, one for each class; give both, or neither")
        return self


Model = Annotated[
    Mlp | ZeroShot | Convnet | CustomModel | Pretrained | Logistic | ClosedForm,
    Field(discriminator="name"),
    BeforeValidator(named),
]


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
