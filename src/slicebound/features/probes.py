"""Made-up inputs, whose stored outputs show whether a model or an encoder is still the same."""

import math

import numpy as np

from slicebound.records import Array

INPUTS, OUTPUTS = "probe_inputs", "probe_outputs"
ROWS = 3
# They are part of a folder's format, and so never change.
TEXTS = (
    "A short line.",
    "Überall, 42 quiet ÉLANS walked home; didn't they? 山",
    "The river turns twice before it reaches the old mill. " * 12,
)
# Relative to the largest output.
ROUNDING = 1e-3


def like(x: Array) -> Array:
    """Rows with the shape and type of those of x: numbers in (0, 1), or the tokens 0 and 1."""
    steps = np.arange(1, 1 + ROWS * math.prod(x.shape[1:]), dtype=np.float64)
    values = (0.5 + 0.45 * np.sin(steps**1.5)).reshape(ROWS, *x.shape[1:])
    return values.astype(np.float32) if x.dtype.kind == "f" else values.round().astype(np.int64)


def agree(stored: Array, found: Array) -> bool:
    slack = ROUNDING * np.abs(stored[np.isfinite(stored)]).max(initial=0.01)
    return stored.shape == found.shape and np.allclose(stored, found, 0, slack, equal_nan=True)
