"""Train the posteriors of an ensemble in the ordinary loop, and make each run's one draw."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import numpy as np
import torch

from slicebound.models.network import Network
from slicebound.models.posterior import Posterior, final_noise
from slicebound.records import Array
from slicebound.seeding import Streams, generator
from slicebound.training.descent import Loop, train_with
from slicebound.training.gradients import Gradient, choose_gradient
from slicebound.training.learners.posterior.state import PosteriorState
from slicebound.training.learners.posterior.terms import PosteriorTerms, drawn
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task, Trained

# At d = USUAL_D, a draw from the default prior is this many times as long as an initialization.
PRIOR_LENGTH = 2.3
USUAL_D = 20
# The defaults were fitted up to this d, and past it they level off.
LARGEST_TUNED_D = 200
# The spread of m at the start, in units of s.
START_SCALE = 0.6

MakeGradient = Callable[[Network, torch.Tensor], Gradient]


def learn_posterior(
    task: Task,
    recipe: Recipe,
    terms: PosteriorTerms,
    dtype: torch.dtype = torch.float32,
    gradient: MakeGradient = choose_gradient,
) -> Trained:
    """The coordinates are each run's draw, rounded to `dtype`, and the extras are a `Posterior`.

    A run sees its own sample and what the projection's runs share, and nothing else.
    """
    d, runs = task.subspace.d, len(task.generators)
    noise = final_noise(task.generators, d)
    scale = terms.prior_scale or default_prior_scale(cast(Network, task.model), d)
    learned = train_with(
        lambda one: PosteriorLoop(one, recipe, dtype, gradient, terms, scale), task
    )
    posterior = Posterior(
        learned.coordinates, learned.extras["factor"], noise, np.full(runs, scale)
    )
    return drawn(posterior)


def default_prior_scale(model: Network, d: int) -> float:
    """s, from the architecture and d alone, so that it is chosen without any sample.

    A draw from the prior has a length near s√d. Tying that to the length of an initialization gives
    logits of a few units at any width.
    """
    initial = model.initial_weights(generator(0, "prior_scale")).astype(np.float64)
    # A network that starts at 0 suggests no scale, so it gets the length 1.
    length = PRIOR_LENGTH * (float(np.linalg.norm(initial)) or 1)
    return length * _needed_share(d) ** 0.25 / math.sqrt(d)


def default_kl_weight(d: int) -> float:
    return min(1, _needed_share(d) ** 0.4)


def _needed_share(d: int) -> float:
    """Coordinates that the fit does not need stay at the prior, and their noise drowns it.

    So as d grows, the prior narrows, and its weight falls to let m reach as far.
    """
    return USUAL_D / min(d, LARGEST_TUNED_D)


class PosteriorLoop(Loop):
    """The start and every step's ε are the projection's, since a run's own would be information."""

    def __init__(
        self,
        task: Task,
        recipe: Recipe,
        dtype: torch.dtype,
        gradient: MakeGradient,
        terms: PosteriorTerms,
        scale: float,
    ) -> None:
        super().__init__(task, recipe, dtype, partial(_for_pairs, gradient))
        self.terms, self.scale = terms, scale
        d, self.n = task.subspace.d, task.samples.shape[1]
        steps = recipe.steps(self.n)
        rng = cast(Streams, task.shared).one("posterior")
        # The origin is nearly a saddle, which different samples would leave in different ways.
        self.start = torch.as_tensor(rng.standard_normal(d) * START_SCALE)
        self.noise = torch.as_tensor(rng.standard_normal((steps, d), np.float32)).to(self.like)

    def working_set(self) -> int:
        return 2 * super().working_set() + 2 * self.terms.factor_size(self.task.subspace.d)

    def _start(self, generators: Sequence[np.random.Generator], padded: Array) -> torch.Tensor:
        return self.scale * self.start.to(self.like).repeat(len(padded), 1)

    def _state(self, start: torch.Tensor) -> PosteriorState:
        weight = self.n / (self.terms.kl_weight or default_kl_weight(self.task.subspace.d))
        diagonal = self.terms.covariance == "diagonal"
        return PosteriorState(self.subspace, start, self.noise, self.scale, weight, diagonal)


def _for_pairs(make: MakeGradient, model: Network, like: torch.Tensor) -> Gradient:
    """A gradient for weights (2·members, D), whose two halves see the same batches."""
    gradient = make(model, like)

    def both(weights: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        if model.one_at_a_time:
            return torch.cat([gradient(half, x, y).clone() for half in weights.chunk(2)])
        return gradient(weights, torch.cat([x, x]), torch.cat([y, y]))

    return both
