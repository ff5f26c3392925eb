"""The `features` section of an experiment."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from slicebound.config.fields import (
    Arguments,
    Count,
    Factory,
    Numeric,
    Section,
    Several,
    Text,
    named,
)

# What most pretrained image encoders take. It stands for a picture's shape under `size: own`.
ENCODER_SIDE = 224


class FrontEnd(Section):
    threads: Annotated[int, Field(ge=1, le=256), Numeric] = 1
    """CPU threads for the job that computes the features. It is hashed."""


class Gabor(FrontEnd):
    """The strength of edges in each part of a picture, by filters in which nothing is fitted."""

    name: Literal["gabor"]
    angles: Annotated[Count, Field(ge=2, le=32)] = 8
    """How many directions of edges are told apart."""
    grid: Annotated[Count, Field(le=32)] = 9
    """The picture is divided into at most `grid` × `grid` parts."""
    asymmetry: Annotated[float, Field(ge=0, le=1), Numeric] = 1.0
    """The weight of what a left-right mirror changes. At 0, a picture and its mirror image have the
    same features."""


class Transformers(FrontEnd):
    """A frozen, pretrained encoder of text or pictures. It needs the `transformers` extra."""

    name: Literal["transformers"]
    model: Text
    """A name on the Hugging Face hub, or a folder. The weights must be in safetensors."""
    revision: Text | None = None
    """The hub's commit, tag or branch. By default the copy of `main` that you have downloaded."""
    pooling: Literal["mean", "first"] | None = None
    """Take the mean over the last layer's tokens or patches, or the first of them. By default the
    features are the model's own vector, as docs/data-files.md lists."""
    max_tokens: Annotated[Count, Field(ge=4, le=32768)] = 512
    """A text is cut off after this many tokens, or at the encoder's own limit."""
    class_names: bool = False
    """Begin a text's features with its similarity to each class's name, for `zero_shot`."""


class CustomFeatures(FrontEnd):
    """Your own encoder."""

    name: Literal["custom"]
    factory: Factory
    """`file.py:function`. It returns a torch module or a function, which turns a batch of rows
    into their features. It is given `device` if it has such an argument."""
    arguments: Arguments = {}
    """Further arguments for the function, by name, such as `{layer: 3}`. A sweep can vary each."""
    files: Several[Text] = []
    """Files that the function reads, such as weights, so that editing them recomputes."""


Features = Annotated[
    Gabor | Transformers | CustomFeatures, Field(discriminator="name"), BeforeValidator(named)
]


def with_data_defaults(experiment: Any) -> Any:
    """An experiment as it was typed, whose pictures reach a built-in encoder as it expects them."""
    if not isinstance(experiment, dict):
        return experiment
    data, features = (named(experiment.get(key)) for key in ("data", "features"))
    if not isinstance(data, dict):
        return experiment
    is_pretrained = isinstance(features, dict) and features.get("name") == "transformers"
    if data.get("size") == "own" and not is_pretrained:
        raise ValueError("size: own needs features: transformers; give data.size in pixels")
    if not isinstance(features, dict):
        return experiment
    defaults: dict[str, Any] = {}
    if data.get("name") == "digits" and features.get("name") != "custom":
        defaults = {"standardize": False, "scale": 16}
    if data.get("name") == "images" and is_pretrained:
        defaults = {"size": "own", "color": True}
    return experiment | {"data": defaults | data}
