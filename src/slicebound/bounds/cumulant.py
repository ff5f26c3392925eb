"""Theorem 2.2: bounds from the cumulant generating function K of the loss on fresh data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from slicebound.bounds.kl import nonnegative
from slicebound.records import Array

Cumulant = Callable[[Array], Array]
"""ψ(t), applied elementwise to t of shape (grid, *information.shape)."""

GRID = 33
# Each round narrows the range of log t sixteenfold.
ROUNDS = 9
LOG_RANGE = 100.0


def inverse_dual(psi: Cumulant, information: Any, limit: Any = np.inf) -> Array:
    """B[ψ](I) = inf over 0 < t < limit of (I + ψ(t))/t, elementwise; B(0) = 0 and B(∞) = ∞.

    For convex ψ the ratio has one minimum, found on a shrinking grid of log t. Every t gives a
    valid bound, so an inexact search can only loosen it.
    """
    information = nonnegative(information)
    top = np.minimum(np.log(limit), LOG_RANGE)
    low, high = (np.broadcast_to(end, information.shape) for end in (top - 2 * LOG_RANGE, top))
    for _ in range(ROUNDS):
        grid = np.linspace(low, high, GRID)
        t = np.exp(grid)
        with np.errstate(all="ignore"):
            ratios = (information + psi(t)) / t
        ratios = np.where(np.isnan(ratios) | (t >= limit), np.inf, ratios)
        best = ratios.argmin(axis=0)[None]
        low, high = (
            np.take_along_axis(grid, (best + side).clip(0, GRID - 1), axis=0)[0] for side in (-1, 1)
        )
    return np.where(information == 0, 0.0, ratios.min(axis=0))


def cumulant_upper(psi_minus: Cumulant, information: Any, limit: Any = np.inf) -> float:
    """gen ≤ mean B[ψ₋](I_i), where K(−t) ≤ ψ₋(t) for 0 < t < limit: the loss's lower tail."""
    return float(inverse_dual(psi_minus, information, limit).mean())


def cumulant_lower(psi_plus: Cumulant, information: Any, limit: Any = np.inf) -> float:
    """gen ≥ −mean B[ψ₊](I_i), where K(t) ≤ ψ₊(t) for 0 < t < limit: the loss's upper tail."""
    return -cumulant_upper(psi_plus, information, limit)


def chi_square_cumulant(t: Any, scale: Any, noncentrality: Any = 0.0) -> Array:
    """K(t) of scale·χ²(1, λ): −½[x + log(1 − x)] + λx²/(2(1 − x)), with x = 2·scale·t < 1."""
    x = 2 * scale * t
    return -(x + np.log1p(-x)) / 2 + noncentrality * x**2 / (2 * (1 - x))
