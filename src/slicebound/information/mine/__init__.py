"""MINE (Belghazi et al., 2018): a critic trained on the Donsker-Varadhan lower bound.

The critic T(x, y) is a small network. The bound is its mean on real pairs, minus the logarithm of
the mean of exp T on shuffled pairs.

The critic's size and training are the paper's, which does not say how it is scored. By default it
is scored on its own training rows, which measures overfitting along with dependence; `holdout`,
`patience` and `moving_average` are the remedies.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from slicebound import seeding
from slicebound.errors import InputError
from slicebound.information.ensemble import (
    MAX_CONTROLS,
    Ensemble,
    EnsembleEstimate,
    pairs_of,
    with_controls,
)
from slicebound.information.mine.critics import Critics
from slicebound.information.variables import standardized, varying
from slicebound.records import Array, Estimate, Progress

CPU_CHUNK = 54
GPU_CHUNK = 1024
# Shuffles of the scored rows over which the mean of exp T is taken.
SCORING_SHUFFLES = 8
VALIDATION_SHARE = 0.2
MIN_ROWS = 4

Pairing = tuple[Array, Array, np.random.Generator]
"""What one critic needs: w′ (runs, d), one point (runs, q), and the stream that it starts from."""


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
    """Batches of x and of y (critics, rows, q), with a 1 appended to each y.

    x is (rows, d) if the critics share it, and otherwise (critics, rows, d).
    """

    def __init__(self, x: Array, ys: Array, like: torch.Tensor) -> None:
        with_ones = np.concatenate([ys, np.ones((*ys.shape[:2], 1))], axis=2)
        # Rows first, so that a batch is gathered in whole blocks.
        self.x, self.ys = (
            torch.as_tensor(array).to(like).transpose(0, -2).contiguous()
            for array in (x, with_ones)
        )

    def __call__(
        self, x_rows: torch.Tensor, y_rows: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        x, ys = self.x.index_select(0, x_rows), self.ys.index_select(0, y_rows)
        return x.transpose(0, -2), ys.transpose(0, 1)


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
    training, validation, scored = recipe.split(x.shape[-2], rng)
    inputs = Inputs(x, ys, like)
    critics = Critics(initializers, x.shape[-1], ys.shape[2] + 1, recipe.hidden, like)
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


def estimate_orders(
    x: Array, y: Array, orders: Sequence[Array], seed: int, **settings: Any
) -> list[Estimate]:
    """One estimate for each order of the rows of y, from critics that are trained side by side."""
    recipe, stream = Recipe(**settings), partial(seeding.generator, seed)
    recipe.split(len(x), stream("mine_batches"))
    x, y = varying(x), varying(y)
    if x.size == 0 or y.size == 0:
        return [Estimate(0.0, 0.0)] * len(orders)
    ys, initializers = y[np.stack(orders)], [stream("mine") for _ in orders]
    return fit_and_score(x, ys, initializers, stream("mine_batches"), recipe, torch.empty(0))


def estimate_ensembles(
    ensembles: Iterable[Ensemble], indices: int, progress: Progress, **settings: Any
) -> Iterator[EnsembleEstimate]:
    """Estimate the information for several Θ, with their critics trained side by side.

    Each index needs one critic, so with few indices a single Θ would leave a batch mostly empty.

    `progress` is called with the number of ensembles done, which may be a fraction.
    """
    recipe, each = Recipe(**settings), indices + min(indices, MAX_CONTROLS)
    pending: list[Pairing] = []
    results: list[Estimate] = []
    for ensemble in ensembles:
        like = torch.empty(0, device=ensemble.device)
        largest = CPU_CHUNK if like.device.type == "cpu" else GPU_CHUNK
        size = each * (largest // each) or math.ceil(each / math.ceil(each / largest))
        # Every batch of critics sees the same minibatches, whichever Θ are in it.
        batches = partial(replace(ensemble.streams, projection=0).one, "mine_batches")
        for pairing in _pairings(ensemble, indices):
            pending.append(pairing)
            if len(pending) == size:
                results += _estimate(pending, batches(), recipe, like)
                pending = []
                progress(len(results) / each)
    if pending:
        results += _estimate(pending, batches(), recipe, like)
    for start in range(0, len(results), each):
        yield with_controls(results[start : start + each], indices)


def _pairings(ensemble: Ensemble, indices: int) -> Iterator[Pairing]:
    weights = standardized(ensemble.finite_coordinates())
    for owner, index, is_control in pairs_of(ensemble, indices):
        initializer = ensemble.streams.one("mine", index, is_control)
        yield weights, standardized(owner.point(index)), initializer


def _estimate(
    pairings: Sequence[Pairing], rng: np.random.Generator, recipe: Recipe, like: torch.Tensor
) -> list[Estimate]:
    weights, points, initializers = zip(*pairings, strict=True)
    x = weights[0] if weights[0] is weights[-1] else np.stack(weights)
    ys = np.stack(points)
    return fit_and_score(x, ys[:, :, ys.any(axis=(0, 1))], initializers, rng, recipe, like)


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
