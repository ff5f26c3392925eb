"""Bounds from I_i(Θ) = I(W′; Z_i) with Θ held fixed.

`information` is in nats, with a row for each equally likely Θ and a column for each index i.
"""

from typing import Any

import numpy as np

from slicebound.bounds.kl import kl_inverse, nonnegative


def individual_mi(information: Any, loss_range: float = 1.0) -> float:
    """Theorem 2.1: |gen| ≤ (C/n) Σ_i E_Θ √(I_i(Θ)/2), for a loss in [0, C].

    With Θ = I it is Theorem 1.1.
    """
    return loss_range * float(np.sqrt(nonnegative(information) / 2).mean())


def individual_mi_jensen(information: Any, loss_range: float = 1.0) -> float:
    """The looser form with E_Θ under the root: (C/n) Σ_i √(E_Θ I_i(Θ)/2)."""
    return individual_mi(_table(information).mean(axis=0), loss_range)


def individual_mi_kl(train_risk: Any, information: Any) -> float:
    """Test risk ≤ E_Θ kl⁻¹(p_Θ, mean_i I_i(Θ)), for a loss in [0, 1] and training risks p_Θ."""
    return float(np.mean(kl_inverse(train_risk, _table(information).mean(axis=1))))


def sub_gaussian(scale: Any, information: Any) -> float:
    """Corollary A.2: |gen| ≤ (1/n) Σ_i E_Θ √(2 c_Θ² I_i(Θ)), for a c_Θ-sub-Gaussian loss."""
    return float((np.reshape(scale, (-1, 1)) * np.sqrt(2 * _table(information))).mean())


def sub_gaussian_jensen(scale: Any, information: Any) -> float:
    """Remark A.3: |gen| ≤ (1/n) Σ_i √(2 E[c_Θ²] E_Θ I_i(Θ)), by Cauchy-Schwarz."""
    return sub_gaussian(np.sqrt(np.mean(np.square(scale))), _table(information).mean(axis=0))


def _table(information: Any) -> Any:
    return np.atleast_2d(nonnegative(information))
