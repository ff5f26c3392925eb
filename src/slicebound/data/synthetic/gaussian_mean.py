"""Z ~ N(0, diag σ²), whose mean is to be estimated."""

from collections.abc import Sequence

import numpy as np

from slicebound.data.source import Sampler
from slicebound.records import Array


class GaussianMean(Sampler):
    def __init__(self, seed: int, n: int, dim: int, sigma: float | Sequence[float]) -> None:
        self.input_shape = (dim,)
        self.sigma = np.broadcast_to(np.asarray(sigma, dtype=float), (dim,))

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        return self.sigma * rng.standard_normal((n, *self.input_shape)), np.zeros(n, np.int8)

    def linear_risk(self, weights: Array) -> Array:
        """E‖w − Z‖² = ‖w‖² + Σ σ²."""
        return (weights**2).sum(axis=1) + (self.sigma**2).sum()


build = GaussianMean
