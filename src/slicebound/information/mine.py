"""MINE (Belghazi et al., 2018): a critic trained on the Donsker-Varadhan lower bound.

The defaults are the paper's. They score the critic on its own training rows, which measures
overfitting along with dependence; `holdout`, `patience` and `moving_average` are the remedies.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from slicebound import seeding
from slicebound.errors import InputError
from slicebound.information.ensemble import Ensemble, EnsembleEstimate, Pair, by_index
from slicebound.information.mine_critics import Critics
from slicebound.information.variables import standardized, varying
from slicebound.records import Array, Estimate, Progress

CPU_CHUNK = 54
GPU_CHUNK = 1024
# Shuffles of the scored rows over which the mean of exp T is taken.
SCORING_SHUFFLES = 8
VALIDATION_SHARE = 0.2
MIN_ROWS = 4


@dataclass(frozen=True)
class Recipe:
    """The `mine` settings of the config."""

    hidden: int = 100
    epochs: int = 200
    batch_size: int = 64
    learning_rate: float = 1e-3
    holdout: float = 0.0
    patience: int | None = None
    moving_average: float | None = None

    def split(self, rows: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """The rows to train on, to stop early on, and to score on."""
        held = round(self.holdout * rows)
        checked = round(VALIDATION_SHARE * (rows - held)) if self.patience else 0
        scored, validation, training = np.split(rng.permutation(rows), [held, held + checked])
        used = [training] + [scored] * (self.holdout > 0) + [validation] * bool(self.patience)
        if min(map(len, used)) < MIN_ROWS:
            raise InputError(
                f"Too few rows: MINE needs {MIN_ROWS} in each part it trains, stops or scores on, "
                f"and has {rows} in all."
            )
        return training, validation, scored if held else training


class Inputs:
    """Batches for one x (rows, d) and many y (critics, rows, q), with a 1 appended to each y."""

    def __init__(self, x: Array, ys: Array, like: torch.Tensor) -> None:
        with_ones = np.concatenate([ys, np.ones((*ys.shape[:2], 1))], axis=2)
        self.x = torch.as_tensor(x).to(like).contiguous()
        # Rows first, so that a batch is gathered in whole blocks.
        self.ys = torch.as_tensor(with_ones).to(like).transpose(0, 1).contiguous()

    def __call__(
        self, x_rows: torch.Tensor, y_rows: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        return self.x.index_select(0, x_rows), self.ys.index_select(0, y_rows).transpose(0, 1)


@torch.inference_mode()
def fit_and_score(
    x: Array,
    ys: Array,
    initializers: Sequence[np.random.Generator],
    rng: np.random.Generator,
    recipe: Recipe,
    like: torch.Tensor,
) -> list[Estimate]:
    """One critic for each y. They share `rng`'s splits and minibatches, and nothing else."""
    training, validation, scored = recipe.split(len(x), rng)
    inputs = Inputs(x, ys, like)
    critics = Critics(initializers, x.shape[1], ys.shape[2] + 1, recipe.hidden, like)
    scoring = _shuffles(scored, SCORING_SHUFFLES, rng, like)
    checking = _shuffles(validation, SCORING_SHUFFLES, rng, like)
    stopper = EarlyStopping(critics, recipe.patience) if recipe.patience else None
    # Rows are paired with a second shuffle of the training rows to imitate independence.
    orders = _shuffles(training, 2 * recipe.epochs, rng, like)[1:].unflatten(0, (-1, 2))
    for order in orders:
        for batch in order.split(recipe.batch_size, dim=1):
            rows = inputs(batch[0], batch.flatten())
            critics.ascend(*rows, recipe.learning_rate, recipe.moving_average)
        if stopper and stopper.all_done(_score(critics, inputs, checking)[0]):
            break
    if stopper:
        critics.parameters.copy_(stopper.best)
    values, errors = (part.tolist() for part in _score(critics, inputs, scoring))
    if not np.isfinite(values).all():
        raise InputError("A MINE critic diverged. Lower the estimator's learning_rate.")
    return [Estimate(*pair) for pair in zip(values, errors, strict=True)]


class EarlyStopping:
    """Keeps each critic as it was at its best epoch, until `patience` epochs bring no better."""

    def __init__(self, critics: Critics, patience: int) -> None:
        self.critics, self.patience = critics, patience
        self.best = critics.parameters.clone()
        self.record = torch.full((len(self.best),), -math.inf, device=self.best.device).double()
        self.waited = torch.zeros_like(self.record)

    def all_done(self, values: torch.Tensor) -> bool:
        better = (values > self.record) & (self.waited < self.patience)
        self.best = torch.where(better[:, None, None], self.critics.parameters, self.best)
        self.record = torch.where(better, values, self.record)
        self.waited = torch.where(better, 0, self.waited + 1)
        return bool((self.waited >= self.patience).all())


def estimate_pair(x: Array, y: Array, seed: int = 0, **settings: Any) -> Estimate:
    """I(X; Y) in nats for two matrices with one row for each sample."""
    recipe = Recipe(**settings)
    recipe.split(len(x), seeding.generator(seed, "mine_batches"))
    x, y = varying(x), varying(y)
    if x.size == 0 or y.size == 0:
        return Estimate(0.0, 0.0)
    stream = partial(seeding.generator, seed)
    like = torch.empty(0)
    return fit_and_score(x, y[None], [stream("mine")], stream("mine_batches"), recipe, like)[0]


def estimate_ensemble(
    ensemble: Ensemble, indices: int, progress: Progress, **settings: Any
) -> EnsembleEstimate:
    recipe, like = Recipe(**settings), torch.empty(0, device=ensemble.device)
    weights = standardized(ensemble.finite_coordinates())
    stream: Callable[..., np.random.Generator] = ensemble.streams.one
    largest = CPU_CHUNK if like.device.type == "cpu" else GPU_CHUNK

    def estimate(pairs: Sequence[Pair]) -> list[Estimate]:
        size = math.ceil(len(pairs) / math.ceil(len(pairs) / largest))
        results: list[Estimate] = []
        for start in range(0, len(pairs), size):
            chunk = pairs[start : start + size]
            points = np.stack([standardized(owner.point(index)) for owner, index, _ in chunk])
            points = points[:, :, points.any(axis=(0, 1))]
            initializers = [stream("mine", index, is_control) for _, index, is_control in chunk]
            results += fit_and_score(
                weights, points, initializers, stream("mine_batches"), recipe, like
            )
            progress(len(results) / len(pairs))
        return results

    return by_index(ensemble, indices, estimate)


def _shuffles(
    rows: Array, count: int, rng: np.random.Generator, like: torch.Tensor
) -> torch.Tensor:
    """The rows in order, and then `count` shuffles of them."""
    shuffled = rng.permuted(np.tile(rows, (count, 1)), axis=1)
    return torch.as_tensor(np.vstack([rows, shuffled]), device=like.device)


def _score(
    critics: Critics, inputs: Inputs, shuffles: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """mean T(joint) − log mean exp T(shuffled), and its delta-method standard error."""
    scores = torch.stack([critics.scores(*inputs(shuffles[0], rows)) for rows in shuffles]).double()
    joint, shuffled = scores[0], scores[1:]
    count = joint.shape[1]
    log_mean = shuffled.logsumexp(dim=(0, 2)) - math.log(len(shuffled) * count)
    terms = joint - (shuffled - log_mean[:, None]).exp().mean(dim=0)
    return joint.mean(dim=1) - log_mean, terms.std(dim=1) / math.sqrt(count)
