"""What a text costs a language model: −log₂ p(text), over the number of its predicted tokens."""

from slicebound.losses.loss import Loss
from slicebound.models.model import Model
from slicebound.records import Array, Points


class BitsPerToken(Loss):
    """Such a model's one output is this loss itself. It has no upper end."""

    name, title = "bits_per_token", "bits a token"

    def values(self, model: Model, weights: Array, points: Points) -> Array:
        return model.outputs(weights, points)[0]


build = BitsPerToken
