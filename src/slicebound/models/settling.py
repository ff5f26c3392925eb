"""How a certified model picks its class, so that neither the batch nor the processor decides it.

Categories and a grid of weights often make two logits equal but for rounding. So logits within a
margin of the largest count as tied, and the first of them wins. The rule sees no label, and is
fixed before the data, so it is a classifier like any other, and costs a bound nothing.
"""

from collections.abc import Callable

import numpy as np

from slicebound.records import Array

# As a share of the largest logit's size, or of 1 if that is less.
TIE = 2.0**-16
# The most numbers that the layers output for one batch.
BATCH_VALUES = 2**23


def settled(logits: Array, margin: float = TIE) -> Array:
    """The logits (rows, classes), with all that are tied with a row's largest raised to it."""
    top = logits.max(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.where(top - logits < margin * np.maximum(1, np.abs(top)), top, logits)


def batch_rows(activations: int) -> int:
    """For a model whose layers output so many numbers for one row."""
    return int(2 ** max(1, min(8, (BATCH_VALUES // activations).bit_length() - 1)))


def in_even_batches(outputs: Callable[[Array], Array], x: Array, rows: int) -> Array:
    """All batches are filled to one size, since that decides how sums round."""
    batches = (x[start : start + rows] for start in range(0, len(x), rows))
    return np.concatenate([outputs(one[np.arange(rows) % len(one)])[: len(one)] for one in batches])
