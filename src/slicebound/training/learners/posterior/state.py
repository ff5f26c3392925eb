"""The Gaussians Q = N(m, LLᵀ) of a chunk of members, and the steps that learn them.

The aim is the least E_Q[ℓ(w′)] + KL(Q ‖ N(0, s²I)), where ℓ is `weight` times the mean loss. Each
step takes ℓ's gradients at the pair m ± Lε. Call their mean g, and half of their difference y.

- m takes the natural gradient step −rate·LLᵀ(g + m/s²).
- The precision (LLᵀ)⁻¹ moves toward I/s² + E[yyᵀ]. Where ℓ has the curvature h/s², that settles at
  about (h + ½)/s² for a large h and 1/s² for a small one, and the optimum is (h + 1)/s². Unlike an
  unbiased estimate of the curvature, it is never negative, and puts no noise into directions that
  the loss ignores. So the same step sizes serve every d.
"""

import math

import torch

from slicebound.training.learners.posterior.terms import REFRESH_STEPS
from slicebound.training.parameters import DeviceSubspace
from slicebound.training.quantizer import Quantizer

# L at the start, in units of s.
START_SPREAD = 0.15
# The longest natural gradient, in standard deviations of Q.
LONGEST_GRADIENT = 2.2
# The largest squared length of Lᵀy, for each dimension. A draw that meets a steep wall of the loss
# would otherwise narrow Q for many steps.
LARGEST_CURVATURE = 3.0
# The share of the precision that the first update replaces, times the root of the number of steps.
FORGETTING = 3.5
MOST_FORGETTING = 0.6
# The loss starts at this share of its weight, and reaches all of it halfway. While the prior is
# strong there are few minima, so different samples tend to end in the same one.
FIRST_WEIGHT = 0.1


class PosteriorState:
    """`coordinates` is m, (members, d). `noise` holds every step's ε, (steps, d)."""

    residual = None

    def __init__(
        self,
        subspace: DeviceSubspace,
        start: torch.Tensor,
        noise: torch.Tensor,
        prior_scale: float,
        weight: float,
        diagonal: bool,
    ) -> None:
        self.subspace, self.coordinates, self.noise = subspace, start, noise
        self.prior_scale, self.weight, self.done = prior_scale, weight, 0
        spread = torch.full_like(start, START_SPREAD * prior_scale)
        self.factor = DiagonalFactor(spread) if diagonal else FullFactor(spread.diag_embed())
        self.differences: list[torch.Tensor] = []

    @property
    def extras(self) -> dict[str, torch.Tensor]:
        return {"factor": self.factor.values}

    def weights(self, quantizer: Quantizer | None) -> torch.Tensor:
        """The networks at m + Lε and then those at m − Lε, of shape (2·members, D)."""
        shift = self.factor.times(self.noise[self.done].expand_as(self.coordinates))
        pairs = torch.cat([self.coordinates + shift, self.coordinates - shift])
        return self.subspace.weights(pairs)

    def step(self, gradient: torch.Tensor, learning_rate: float) -> None:
        steps = len(self.noise)
        share = self.done / steps
        weight = self.weight * FIRST_WEIGHT ** max(0, 1 - 2 * share)
        above, below = (self.subspace.reduce(gradient) * (weight / 2)).chunk(2)
        slope = above + below + self.coordinates / self.prior_scale**2
        natural = _no_longer_than(LONGEST_GRADIENT, self.factor.whiten(slope[:, None]))[:, 0]
        self.coordinates = self.coordinates - learning_rate * self.factor.times(natural)

        self.done += 1
        self.differences.append(above - below)
        if len(self.differences) == REFRESH_STEPS:
            longest = math.sqrt(LARGEST_CURVATURE * slope.shape[1])
            white = _no_longer_than(longest, self.factor.whiten(torch.stack(self.differences, 1)))
            first = min(MOST_FORGETTING, FORGETTING / math.sqrt(steps))
            forgetting = first * (1 + math.cos(math.pi * share)) / 2
            self.factor.refresh(white, self.prior_scale, forgetting)
            self.differences = []


class FullFactor:
    """Lower triangular L, of shape (members, d, d)."""

    def __init__(self, values: torch.Tensor) -> None:
        self.values = values

    def times(self, vectors: torch.Tensor) -> torch.Tensor:
        """Lv, for v (members, d)."""
        return (vectors[:, None] @ self.values.mT)[:, 0]

    def whiten(self, gradients: torch.Tensor) -> torch.Tensor:
        """Lᵀg, for g (members, count, d)."""
        return gradients @ self.values

    def refresh(self, white: torch.Tensor, prior_scale: float, forgetting: float) -> None:
        """Replace this share of the precision by I/s² + mean yyᵀ, given Lᵀy (members, count, d).

        The work is done where Q is white. There the new precision is close to I, however narrow Q
        has become, so single precision is enough.
        """
        rows = torch.cat([self.values / prior_scale, white / math.sqrt(white.shape[1])], dim=1)
        precision = (rows.mT @ rows).mul_(forgetting)
        precision.diagonal(dim1=1, dim2=2).add_(1 - forgetting)
        # Flipping gives precision = CᵀC with a lower triangular C, so that LC⁻¹ stays triangular.
        root = torch.linalg.cholesky_ex(precision.flip(1, 2)).L.flip(1, 2).mT
        self.values = torch.linalg.solve_triangular(root, self.values, upper=False, left=False)


class DiagonalFactor:
    """The diagonal of L, of shape (members, d). The methods are those of `FullFactor`."""

    def __init__(self, values: torch.Tensor) -> None:
        self.values = values

    def times(self, vectors: torch.Tensor) -> torch.Tensor:
        return self.values * vectors

    def whiten(self, gradients: torch.Tensor) -> torch.Tensor:
        return gradients * self.values[:, None]

    def refresh(self, white: torch.Tensor, prior_scale: float, forgetting: float) -> None:
        target = (self.values / prior_scale).square() + white.square().mean(dim=1)
        self.values = self.values * (1 - forgetting + forgetting * target).rsqrt()


def _no_longer_than(length: float, vectors: torch.Tensor) -> torch.Tensor:
    return vectors * (length / vectors.norm(dim=-1, keepdim=True)).clamp_(max=1)
