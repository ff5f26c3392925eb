"""Minibatch training of an ensemble of networks, a chunk of members at a time."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import cast

import numpy as np
import torch

from slicebound.models.network import CannotBatchError, Network
from slicebound.models.randomness import seeded
from slicebound.records import Array
from slicebound.training.gradients import Gradient, choose_gradient, has_kernel
from slicebound.training.optimizers import Adam, Momentum
from slicebound.training.parameters import (
    DeviceSubspace,
    KernelSubspace,
    NearSubspace,
    OnSubspace,
    Optimizer,
    State,
    suits_theta_kernel,
)
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task, Trained

# Chunk sizes that divide a shard of 500 runs, so that full shards need no padding.
CPU_CHUNKS = (100, 50, 25, 20, 10, 5, 2, 1)
# Numbers that a chunk's weights and activations may take on the CPU. Larger chunks share each
# pass over Θ among more members, until they leave the last cache.
CPU_WORKING_SET = 2**22
# The most on a GPU. The host holds as many initial weights.
GPU_WORKING_SET = 2**28
# Row numbers sent to the device at once, for each member.
SHUFFLE_BLOCK = 2**15


def descend(
    task: Task,
    recipe: Recipe,
    dtype: torch.dtype = torch.float32,
    gradient: Callable[[Network, torch.Tensor], Gradient] = choose_gradient,
) -> Trained:
    """Train every run of the task.

    The last bits of a matrix product depend on its shape, and training amplifies them. So on the
    CPU chunks have one of a few sizes, and the last is padded: above 50 runs in a shard, a run does
    not depend on how many others there are.
    """
    return train_with(lambda one: Loop(one, recipe, dtype, gradient), task)


def train_with(make_loop: Callable[[Task], "Loop"], task: Task) -> Trained:
    if cast(Network, task.model).may_fall_back:
        # If vmap fails, the model turns to one member at a time, and every run starts again.
        with suppress(CannotBatchError):
            attempt = replace(task, generators=copy.deepcopy(task.generators))
            return _in_chunks(make_loop(attempt))
    return _in_chunks(make_loop(task))


def _in_chunks(loop: "Loop") -> Trained:
    runs, size = loop.task.samples.shape[0], loop.chunk_size()
    parts: dict[str, list[Array]] = {}
    for start in range(0, runs, size):
        members = range(start, min(start + size, runs))
        state = loop.run(members, size)
        kept = {"coordinates": state.coordinates, "residual": state.residual} | state.extras
        for name, tensor in kept.items():
            if tensor is not None:
                parts.setdefault(name, []).append(tensor[: len(members)].cpu().numpy())
    arrays = {name: np.concatenate(chunks) for name, chunks in parts.items()}
    return Trained(arrays.pop("coordinates"), arrays.pop("residual", None), arrays)


def _but_for_padding(gradient_at: Gradient, size: int) -> Gradient:
    """For the weights of one or more whole chunks, and the points of their real members."""

    def gradient(weights: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        real = weights.unflatten(0, (-1, size))[:, : len(x)]
        found = gradient_at(real.flatten(0, 1), x, y).view_as(real)
        return torch.nn.functional.pad(found, (0, 0, 0, size - len(x))).view_as(weights)

    return gradient


def _gpu_working_set(like: torch.Tensor) -> int:
    """For a quarter of the card, which other jobs may share. torch's own cache counts as free."""
    backend = torch.get_device_module(like.device)
    free, total = backend.mem_get_info(like.device)
    free += backend.memory_reserved(like.device) - backend.memory_allocated(like.device)
    # Gradients, optimizer state and temporaries take several times the working set.
    return min(GPU_WORKING_SET, min(free, total // 4) // (16 * like.element_size()))


class Loop:
    """The one training loop. After it starts, nothing is read back from the device."""

    def __init__(
        self,
        task: Task,
        recipe: Recipe,
        dtype: torch.dtype,
        gradient: Callable[[Network, torch.Tensor], Gradient],
    ) -> None:
        self.task, self.recipe = task, recipe
        self.model = cast(Network, task.model)
        self.like = torch.empty(0, dtype=dtype, device=task.device)
        input_dtype = torch.int64 if self.model.tokens else dtype
        self.x = torch.as_tensor(task.samples.pool_x).to(task.device, input_dtype)
        targets = torch.as_tensor(task.samples.pool_y)
        self.y = targets.to(task.device, dtype if targets.is_floating_point() else torch.int64)
        self.make_gradient = gradient
        self.batch = min(task.samples.shape[1], recipe.batch_size)
        self.by_kernel = has_kernel(self.model, self.like, self.batch)

    @cached_property
    def subspace(self) -> DeviceSubspace:
        subspace, like = self.task.subspace, self.like
        if like.device.type == "cpu" and suits_theta_kernel(subspace, like, self.chunk_size()):
            return KernelSubspace(subspace, like)
        return DeviceSubspace(subspace, like)

    def working_set(self) -> int:
        """The numbers in one member's weights and activations. A kernel keeps only the inputs."""
        each_point = math.prod(self.model.input_shape) if self.by_kernel else self.model.activations
        return self.model.size + self.batch * each_point

    def chunk_size(self) -> int:
        if self.model.one_at_a_time:
            return 1
        runs, numbers = self.task.samples.shape[0], self.working_set()
        if self.x.device.type != "cpu":
            return max(1, min(runs, _gpu_working_set(self.like) // numbers))
        fitting = [size for size in CPU_CHUNKS if size * numbers <= CPU_WORKING_SET] or [1]
        return min((size for size in fitting if size >= runs), default=fitting[0])

    def run(self, members: range, size: int) -> State:
        """Train the runs `members`, padded with copies of the last one to `size`."""
        recipe, (runs, n) = self.recipe, self.task.samples.shape
        generators = [self.task.generators[member] for member in members]
        padded = np.minimum(np.arange(size), len(members) - 1)
        dropout_seed = int(generators[0].spawn(1)[0].integers(2**63))
        state = self._state(self._start(generators, padded))
        # A module may keep attributes between calls, and none may pass to another chunk.
        gradient_at = self.make_gradient(self.model, self.like)
        if self.by_kernel and len(members) < size:
            # A kernel takes one member at a time, so only Θ's products need the padding.
            gradient_at, padded = _but_for_padding(gradient_at, size), padded[: len(members)]
        rows = self.task.samples.rows[members.start : members.stop]
        steps, step = recipe.steps(n), 0
        quantizer = None
        with seeded(dropout_seed, self.x.device), self.model.running(), np.errstate(all="ignore"):
            for epoch, order in enumerate(self._shuffles(generators, rows, padded)):
                for batch in order.split(recipe.batch_size, dim=1):
                    if not quantizer and (grid := recipe.grid(epoch, step / steps)):
                        quantizer = grid.quantizer(state.coordinates, torch)
                    x = self.x.index_select(0, batch.flatten()).unflatten(0, batch.shape)
                    gradient = gradient_at(state.weights(quantizer), x, self.y.take(batch))
                    state.step(gradient, recipe.rate(step / steps))
                    step += 1
                self.task.progress((members.start + len(members) * step / steps) / runs)
        if grid := recipe.grid(recipe.epochs):
            quantizer = quantizer or grid.quantizer(state.coordinates, torch)
            state.coordinates = quantizer.snap(state.coordinates)
        return state

    def _start(self, generators: Sequence[np.random.Generator], padded: Array) -> torch.Tensor:
        """w′ starts at 0 beside an offset, and otherwise at Θᵀ of the run's own initialization."""
        if self.subspace.offset is not None:
            return self.like.new_zeros(len(padded), self.task.subspace.d)
        with self.model.running():
            initial = np.stack([self.model.initial_weights(rng) for rng in generators])
        return self.subspace.reduce(torch.as_tensor(initial[padded]).to(self.like)).contiguous()

    def _state(self, start: torch.Tensor) -> State:
        recipe = self.recipe
        optimizer: Optimizer = (
            Adam if recipe.optimizer == "adam" else partial(Momentum, momentum=recipe.momentum)
        )
        if recipe.penalty is None:
            return OnSubspace(self.subspace, start, optimizer, recipe.weight_decay)
        ratio = recipe.residual_learning_rate / recipe.learning_rate
        return NearSubspace(
            self.subspace, start, optimizer, recipe.weight_decay, recipe.penalty, ratio
        )

    def _shuffles(
        self, generators: Sequence[np.random.Generator], rows: Array, padded: Array
    ) -> Iterator[torch.Tensor]:
        """Each epoch's row numbers (members, n), every run under its own uniform shuffle."""
        block = max(1, SHUFFLE_BLOCK // rows.shape[1])
        for done in range(0, self.recipe.epochs, block):
            epochs = min(block, self.recipe.epochs - done)
            orders = [
                rng.permuted(np.tile(own, (epochs, 1)), axis=1)
                for rng, own in zip(generators, rows, strict=True)
            ]
            yield from torch.as_tensor(np.stack(orders, axis=1)[:, padded]).to(self.x.device)
