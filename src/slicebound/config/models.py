"""The `model` section of an experiment."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from slicebound.config.fields import (
    Arguments,
    Count,
    Factory,
    NonNegative,
    Numeric,
    Positive,
    Section,
    Several,
    Short,
    Text,
    named,
)
from slicebound.config.learner import Train
from slicebound.data.validation import listed, quoted
from slicebound.errors import InputError
from slicebound.records import Selection

MOST_CONVNET_WEIGHTS = 500_000_000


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

    def learner(self, train: Train, penalty: float | None) -> Selection:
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

    def learner(self, train: Train, penalty: float | None) -> Selection:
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

    def learner(self, train: Train, penalty: float | None) -> Selection:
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
