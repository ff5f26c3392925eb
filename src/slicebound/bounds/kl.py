"""The relative entropy between two coins, and its inverse."""

from typing import Any

import numpy as np
from scipy.special import rel_entr

# Halving [0, 1] this often exhausts a double.
BISECTIONS = 60


def binary_kl(a: Any, b: Any) -> Any:
    """kl(a‖b) = a log(a/b) + (1 − a) log((1 − a)/(1 − b)) in nats, with 0 log 0 = 0."""
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    return np.maximum(rel_entr(a, b) + rel_entr(1 - a, 1 - b), 0)


def kl_inverse(a: Any, budget: Any) -> Any:
    """max{b ∈ [a, 1] : kl(a‖b) ≤ budget}, by bisection. It errs upwards, the safe side."""
    a, budget = np.broadcast_arrays(np.asarray(a, dtype=float), nonnegative(budget))
    if not ((a >= 0) & (a <= 1)).all():
        raise ValueError("The training risk must lie between 0 and 1; divide by the loss's range.")
    # A jackknife asks for single values, hundreds of times, and scalars are quicker than arrays.
    a, budget = a[()], budget[()]
    choose = np.where if a.ndim else lambda within, yes, no: yes if within else no
    low, high = a, np.minimum(1.0, a + np.sqrt(budget / 2))
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        within = rel_entr(a, middle) + rel_entr(1 - a, 1 - middle) <= budget
        low, high = choose(within, middle, low), choose(within, high, middle)
    return high


def nonnegative(information: Any) -> Any:
    """Information as a float array. A negative estimate must be clipped, and flagged, first."""
    array = np.asarray(information, dtype=float)
    if array.size == 0:
        raise ValueError("The information is empty; give at least one value.")
    if not (array >= 0).all():
        raise ValueError("Information must be 0 or more, and not NaN; clip a negative estimate.")
    return array
