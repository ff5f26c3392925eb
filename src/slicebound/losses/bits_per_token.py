"""What a text costs a language model: −log₂ p(text), over the number of its predicted tokens."""

from typing import ClassVar

import numpy as np

from slicebound.models.model import Model
from slicebound.records import Array, Points


class BitsPerToken:
    """Such a model's one output is this loss itself. It has no upper end."""

    name: ClassVar[str] = "bits_per_token"
    title: ClassVar[str] = "bits a token"
    largest: ClassVar[float] = np.inf
    counts_errors: ClassVar[bool] = False

    @property
    def slope(self) -> float:
        return np.inf

    def values(self, model: Model, weights: Array, points: Points) -> Array:
        return model.outputs(weights, points)[0]

    def constant_risk(self, targets: Array) -> float:
        return np.nan


build = BitsPerToken
