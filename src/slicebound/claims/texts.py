"""What texts cost a language model, in a form whose mean has a limit.

A text of T predicted tokens costs −log₂ p(text)/T bits a token, which has no upper end. So each
model is mixed with safer ones, text by text. With V tokens to choose from,

    m₀ = (1 − α)·p_base + α·V^(−T)        m₁ = (1 − β)·[(1 − α)·p_tuned + α·V^(−T)] + β·m₀

Under m₀ a token costs at most log₂V + log₂(1/α) bits, and m₁ saves at least log₂β of them.
Certificates rest on these constants, so they can never change.
"""

import math
from dataclasses import dataclass

import numpy as np

from slicebound.records import Array

ALPHA, BETA = 1 / 16, 1 / 2
# The bits a token that a text must save to count as improved. Rounding moves them far less.
MARGIN = 0.001


@dataclass(frozen=True)
class Texts:
    """The bits a token (m,) under the plain `base` and `tuned` models, and each text's T.

    A model whose output is not a number gives that text the probability 0.
    """

    base: Array
    tuned: Array
    tokens: Array
    vocabulary: int

    def of(self, rows: Array) -> "Texts":
        return Texts(self.base[rows], self.tuned[rows], self.tokens[rows], self.vocabulary)

    @property
    def guessing(self) -> float:
        """What a token costs if all are taken to be equally likely."""
        return math.log2(self.vocabulary)

    @property
    def most_bits(self) -> float:
        return self.guessing - math.log2(ALPHA)

    @property
    def base_bits(self) -> Array:
        """−log₂ m₀/T."""
        return (-self._smoothed(self.base) / self.tokens).clip(0, self.most_bits)

    @property
    def saved(self) -> Array:
        """(log₂ m₁ − log₂ m₀)/T."""
        gain = self._smoothed(self.tuned) - self._smoothed(self.base)
        return np.logaddexp2(math.log2(1 - BETA) + gain, math.log2(BETA)) / self.tokens

    @property
    def improved(self) -> Array:
        return self.tuned < self.base - MARGIN

    def _smoothed(self, bits: Array) -> Array:
        """log₂[(1 − α)·p + α·V^(−T)], in logarithms since both terms underflow."""
        own = np.where(np.isnan(bits), -np.inf, -bits.astype(np.float64) * self.tokens)
        uniform = -self.guessing * self.tokens
        return np.logaddexp2(math.log2(1 - ALPHA) + own, math.log2(ALPHA) + uniform)
