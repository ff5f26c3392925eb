"""Two equally likely classes with x | y ~ N(±a, σ²I), where every entry of a is `mean`."""

import numpy as np
from scipy.special import ndtr

from slicebound.data.source import Sampler
from slicebound.records import Array


class TwoGaussians(Sampler):
    classes = 2
    targets = np.array([0, 1])

    def __init__(self, seed: int, n: int, dim: int, mean: float, sigma: float) -> None:
        self.input_shape = (dim,)
        self.mean = mean
        self.sigma = sigma

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        y = rng.integers(2, size=n)
        noise = rng.standard_normal((n, *self.input_shape))
        return self.mean * (2 * y[:, None] - 1) + self.sigma * noise, y

    def linear_risk(self, weights: Array) -> Array:
        """The error of sign(wᵀx + c): ½Φ(−(wᵀa + c)/(σ‖w‖)) + ½Φ(−(wᵀa − c)/(σ‖w‖))."""
        slope, intercept = weights[:, :-1], weights[:, -1]
        shift = self.mean * slope.sum(axis=1)
        spread = np.maximum(self.sigma * np.linalg.norm(slope, axis=1), 1e-150)
        return (ndtr(-(shift + intercept) / spread) + ndtr(-(shift - intercept) / spread)) / 2


build = TwoGaussians
