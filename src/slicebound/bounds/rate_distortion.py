"""Theorem 2.3: weights W near the subspace, compared with their projection V."""

from typing import Any

import numpy as np

from slicebound.records import Array


def rate_distortion_direct(fresh_change: Any, training_change: Any, rate: float) -> float:
    """|gen(W)| ≤ E|Δ(Z̃)| + E mean_i |Δ(Z_i)| + rate, with Δ(z) = ℓ(W, z) − ℓ(V, z).

    The changes are values of Δ on fresh and on training points; `rate` bounds |gen(V)|.
    """
    return float(np.abs(training_change).mean() + np.abs(fresh_change).mean() + rate)


def rate_distortion_lipschitz(lipschitz: Any, distance: Any, rate: float) -> float:
    """|gen(W)| ≤ 2 E[L‖W − V‖] + rate, with one L and one distance for each run."""
    return float(np.mean(lipschitz_distortion(lipschitz, distance)) + rate)


def lipschitz_distortion(lipschitz: Any, distance: Any) -> Any:
    """2L‖W − V‖ for each run. It is 0 where W = V, even if L is infinite."""
    return 2 * np.where(np.greater(distance, 0), lipschitz, 0) * distance


def mlp_lipschitz(spectral_norms: Any, bias_norms: Any, input_radius: float) -> Array:
    """L_f with ‖f_W(x) − f_V(x)‖ ≤ L_f‖W − V‖ for a ReLU network, wherever ‖x‖ ≤ r_0.

    r_k = s_k r_{k−1} + β_k, and L_f² = Σ_k (r_{k−1}² + 1) Π_{j>k} s_j². The norms s and β have
    shape (..., layers) and must hold for both W and V.
    """
    layers = zip(np.moveaxis(spectral_norms, -1, 0), np.moveaxis(bias_norms, -1, 0), strict=True)
    radius, squared = input_radius, np.zeros(())
    with np.errstate(all="ignore"):
        for stretch, shift in layers:
            squared = squared * stretch**2 + radius**2 + 1
            radius = stretch * radius + shift
    return np.where(np.isnan(squared), np.inf, np.sqrt(squared))


def ramp_lipschitz(logit_lipschitz: Any, margin: float) -> Any:
    """The ramp loss's constant, √2·L_f/γ."""
    return np.sqrt(2) * logit_lipschitz / margin
