"""Fixed-design regression: y = Xw* + noise, with X and w* the same in every run."""

import numpy as np

from slicebound import seeding
from slicebound.data.source import Sampler
from slicebound.records import Array


class FixedDesign(Sampler):
    """X has standard normal entries, and a larger n extends it; w* is a random unit vector."""

    fixed_design = True

    def __init__(self, seed: int, n: int, dim: int, sigma: float) -> None:
        self.input_shape = (dim,)
        self.design = seeding.generator(seed, "design", dim).standard_normal((n, dim))
        direction = seeding.generator(seed, "true_weights", dim).standard_normal(dim)
        self.signal = self.design @ (direction / np.linalg.norm(direction))
        self.sigma = sigma

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        return self.design, self.signal + self.sigma * rng.standard_normal(n)

    def linear_risk(self, weights: Array) -> Array:
        """‖Xw − Xw*‖²/n + σ²: fresh noise at the same rows."""
        return ((weights @ self.design.T - self.signal) ** 2).mean(axis=1) + self.sigma**2


build = FixedDesign
