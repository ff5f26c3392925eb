"""Theorem 2.2 for least squares on a fixed design, with one cumulant for each index.

With A = XΘ, hat matrix H, leverage h_i and bias b = (I − H)Xw*, the loss at index i on fresh
noise is v_i χ²(1, λ_i), where v_i = σ²(1 + h_i) and λ_i = b_i²/v_i.
"""

from typing import Any

import numpy as np

from slicebound.bounds.cumulant import chi_square_cumulant, cumulant_lower, cumulant_upper
from slicebound.records import Array


class RegressionBounds:
    """For one Θ: `design` is XΘ (n, d) and `signal` is Xw* (n,).

    Each method takes I_i in nats, of shape (n,).
    """

    def __init__(self, design: Array, signal: Array, sigma: float) -> None:
        basis = np.linalg.qr(design)[0]
        self.leverage = (basis**2).sum(axis=1)
        self.bias = signal - basis @ (basis.T @ signal)
        self.sigma = sigma
        self.variance = sigma**2 * (1 + self.leverage)
        self.noncentrality = self.bias**2 / self.variance

    def gap(self) -> float:
        """The true gap, 2σ²d/n."""
        return 2 * self.sigma**2 * float(self.leverage.mean())

    def quadratic(self, information: Any) -> float:
        """Equation 67, corrected: ψ₋(t) = v_i²t²(1 + 2λ_i/(1 + 2v_i t))."""

        def psi(t: Array) -> Array:
            scaled = self.variance * t
            return scaled**2 * (1 + 2 * self.noncentrality / (1 + 2 * scaled))

        return cumulant_upper(psi, information)

    def exact(self, information: Any) -> float:
        """The upper bound with ψ₋(t) = K_i(−t)."""
        return cumulant_upper(lambda t: self._cumulant(-t), information)

    def lower(self, information: Any) -> float:
        """The lower bound with ψ₊ = K_i, on t < 1/(2v_i)."""
        return cumulant_lower(self._cumulant, information, 1 / (2 * self.variance))

    def _cumulant(self, t: Array) -> Array:
        return chi_square_cumulant(t, self.variance, self.noncentrality)
