"""Train a pretrained model's runs one after another, in a way that can go on after a kill."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import count, islice
from typing import cast

import numpy as np
import torch

from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Arrays, Points
from slicebound.training.optimizers import Adam, Momentum
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task, Trained
from slicebound.tuning.fixing import Fixing
from slicebound.tuning.network import Pretrained
from slicebound.tuning.tokens import lengths

# So many batches are sorted by length together, which spares most of the padding.
SORTED_BATCHES = 16
WARM_UP_SHARE = 0.03


@dataclass(frozen=True)
class Run:
    """All that a run carries from one step to the next. Its arrays are changed in place.

    Attributes:
        free, reach: as `Fixing` has them.
        mean, square: the optimizer's averages of the gradient.
    """

    coordinates: Array
    free: Array
    mean: Array
    square: Array
    reach: Array
    steps: Array

    @classmethod
    def kept_in(cls, arrays: Arrays, name: str, d: int) -> "Run":
        fresh = cls(np.zeros(d), np.ones(d, bool), np.zeros(d), np.zeros(d), *np.zeros((2, 1)))
        own = (field.name for field in fields(cls))
        return cls(*(arrays.setdefault(f"{name}/{one}", getattr(fresh, one)) for one in own))


def tune(task: Task, recipe: Recipe, steps: int) -> Trained:
    """Every run starts at w′ = 0, the untuned model."""
    trained, model = [], cast(Pretrained, task.model)
    fixing = Fixing.of(recipe, task.subspace.d)
    for number, rng in enumerate(task.generators):
        run = Run.kept_in(task.checkpoint.arrays, f"run/{rng.integers(2**63)}", task.subspace.d)
        batches = _batches(task.samples[number], recipe.batch_size, rng)
        for batch in islice(batches, int(run.steps[0]), steps):
            done = float(run.steps[0])
            rate = recipe.rate(done / steps) * min(1, (done + 1) / (WARM_UP_SHARE * steps))
            with np.errstate(all="ignore"):
                _step(run, _gradient(model, task.subspace, run.coordinates, batch), recipe, rate)
                if fixing:
                    fixing.apply(run.coordinates, run.free, run.reach, (done + 1) / steps)
            task.checkpoint.save()
        trained.append(run.coordinates)
    return Trained(np.stack(trained))


def _batches(sample: Points, size: int, rng: np.random.Generator) -> Iterator[Points]:
    """Without end, and with each row once in each epoch."""
    counts = lengths(sample.pool_x)[sample.rows]
    for _ in count():
        order, pool = rng.permutation(len(counts)), size * SORTED_BATCHES
        order = order[np.lexsort((counts[order], np.arange(len(order)) // pool))]
        for start in size * rng.permutation(math.ceil(len(order) / size)):
            yield sample[order[start : start + size]]


def _gradient(model: Pretrained, subspace: Subspace, coordinates: Array, batch: Points) -> Array:
    """Of the batch's mean loss, with respect to w′."""
    labels = torch.as_tensor(batch.y).to(model.device)

    def loss(outputs: torch.Tensor, places: Array) -> torch.Tensor:
        if outputs.shape[1] == 1:
            return outputs.sum()
        return torch.nn.functional.cross_entropy(outputs, labels[places], reduction="sum")

    total = model.gradient(torch.from_numpy(subspace.weights(coordinates)), batch.x, loss)
    return subspace.projection.reduce(total.numpy()) / len(labels)


def _step(run: Run, gradient: Array, recipe: Recipe, rate: float) -> None:
    """The fewer coordinates are free, the further each goes, so that a step keeps its length."""
    moved, mean = torch.zeros(len(gradient), dtype=torch.float64), torch.from_numpy(run.mean)
    optimizer = Adam(moved) if recipe.optimizer == "adam" else Momentum(moved, recipe.momentum)
    if isinstance(optimizer, Adam):
        optimizer.mean, optimizer.square = mean, torch.from_numpy(run.square)
        optimizer.steps += run.steps[0]
    else:
        optimizer.velocity = mean
    gradient = gradient + recipe.weight_decay * run.coordinates
    optimizer.step(torch.from_numpy(gradient), rate / math.sqrt(run.free.mean() or 1))
    run.coordinates[run.free] += moved.numpy()[run.free]
    run.steps[0] += 1
