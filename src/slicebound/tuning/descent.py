"""Train a pretrained model's runs one after another, in a way that can go on after a kill."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import islice
from typing import cast

import numpy as np
import torch

from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Arrays, Points
from slicebound.training.optimizers import Adam, Momentum
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task, Trained
from slicebound.tuning import newton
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
        memory: what the optimizer keeps of earlier gradients, in rows of d numbers.
    """

    coordinates: Array
    free: Array
    memory: Array
    reach: Array
    steps: Array

    @classmethod
    def kept_in(cls, arrays: Arrays, name: str, d: int, rows: int) -> "Run":
        fresh = cls(np.zeros(d), np.ones(d, bool), np.zeros((rows, d)), *np.zeros((2, 1)))
        own = (field.name for field in fields(cls))
        return cls(*(arrays.setdefault(f"{name}/{one}", getattr(fresh, one)) for one in own))


def tune(task: Task, recipe: Recipe, steps: int) -> Trained:
    """Every run starts at w′ = 0, the untuned model."""
    trained, model, d = [], cast(Pretrained, task.model), task.subspace.d
    fixing, by_newton = Fixing.of(recipe, d), recipe.optimizer == "newton"
    for number, rng in enumerate(task.generators):
        name = f"run/{rng.integers(2**63)}"
        run = Run.kept_in(task.checkpoint.arrays, name, d, d + 1 if by_newton else 2)
        batches = _batches(task.samples[number], recipe.batch_size, rng)
        for batch in islice(batches, int(run.steps[0]), steps):
            with np.errstate(all="ignore"):
                found, inverse = _gradients(model, task.subspace, run.coordinates, batch), None
                if by_newton:
                    used = max(run.free.sum(), fixing.nonzero if fixing else d)
                    terms = run.steps[0], newton.ridge(model.size, used)
                    inverse = newton.step(run.coordinates, run.free, run.memory, *found, *terms)
                else:
                    _step(run, found[1].mean(axis=0), recipe, steps)
                run.steps[0] += 1
                if fixing:
                    fixing.apply(
                        run.coordinates, run.free, run.reach, run.steps[0] / steps, inverse
                    )
            task.checkpoint.save()
        # A finished run needs no more than its coordinates.
        task.checkpoint.arrays[f"{name}/memory"] = np.empty(0)
        trained.append(run.coordinates)
    return Trained(np.stack(trained))


def _batches(sample: Points, size: int, rng: np.random.Generator) -> Iterator[Points]:
    """Without end, and with each row once in each epoch."""
    counts = lengths(sample.pool_x)[sample.rows]
    while True:
        order, pool = rng.permutation(len(counts)), size * SORTED_BATCHES
        order = order[np.lexsort((counts[order], np.arange(len(order)) // pool))]
        for start in size * rng.permutation(math.ceil(len(order) / size)):
            yield sample[order[start : start + size]]


def _gradients(
    model: Pretrained, subspace: Subspace, coordinates: Array, batch: Points
) -> tuple[Array, Array]:
    """Each row's loss (m,), and its gradient (m, d) with respect to w′."""
    labels = torch.as_tensor(batch.y).to(model.device)

    def loss(outputs: torch.Tensor, places: Array) -> torch.Tensor:
        if outputs.shape[1] == 1:
            return outputs[:, 0]
        return torch.nn.functional.cross_entropy(outputs, labels[places], reduction="none")

    losses, slopes = model.gradients(torch.from_numpy(subspace.weights(coordinates)), batch.x, loss)
    return losses, subspace.projection.reduce(slopes.astype(np.float64))


def _step(run: Run, gradient: Array, recipe: Recipe, steps: int) -> None:
    """The fewer coordinates are free, the further each goes, so that a step keeps its length."""
    done, moved = float(run.steps[0]), torch.zeros(len(gradient), dtype=torch.float64)
    rate = recipe.rate(done / steps) * min(1, (done + 1) / (WARM_UP_SHARE * steps))
    optimizer = Adam(moved) if recipe.optimizer == "adam" else Momentum(moved, recipe.momentum)
    if isinstance(optimizer, Adam):
        optimizer.mean, optimizer.square = torch.from_numpy(run.memory)
        optimizer.steps += done
    else:
        optimizer.velocity = torch.from_numpy(run.memory[0])
    gradient = gradient + recipe.weight_decay * run.coordinates
    optimizer.step(torch.from_numpy(gradient), rate / math.sqrt(run.free.mean() or 1))
    run.coordinates[run.free] += moved.numpy()[run.free]
