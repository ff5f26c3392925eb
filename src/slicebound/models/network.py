"""Any torch module as an ensemble of classifiers."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property

import numpy as np
import torch
from torch import nn

from slicebound.kernels.stack.layers import Stack
from slicebound.kernels.stack.outputs import stack_outputs, suits_stack_kernel
from slicebound.models import settling, verification
from slicebound.models.classifier import Classifier
from slicebound.models.model import Judge
from slicebound.models.placement import CPU, moved, use_full_precision
from slicebound.models.randomness import seeded
from slicebound.models.recognition import recognize
from slicebound.records import Array, Points

# Numbers held at once while scoring: weights and activations, about 32 MB in all.
WORKING_SET = 2**23
# Unlike any batch of the ensemble path, so that a dependence on the batch shows.
VERIFIED_BATCH = 37

CPU_FLOAT = torch.empty(0, dtype=torch.float32, device="cpu")

Objective = Callable[[torch.Tensor], torch.Tensor]
"""The sum of the members' losses, from their outputs (members, m, outputs)."""
Backward = Callable[[torch.Tensor, torch.Tensor, Objective], torch.Tensor]
"""An objective's gradient (members, D), at weights (members, D) and x (members, m, ...)."""


class CannotBatchError(Exception):
    """Members could not be trained together, and the model has turned to `one_at_a_time`."""


class Network(Classifier):
    """The weights are the module's trainable parameters, flattened in the module's order.

    Buffers and frozen parameters are built once from a fixed seed, and are the same in all runs.
    A member is what `module` returns, and every faster path must agree with it.

    Attributes:
        tokens: whether inputs are int64 rather than floats.
        one_at_a_time: whether members are run singly, rather than together under vmap.
        may_fall_back: whether training may raise `CannotBatchError`.
        device: where `logits` computes.
    """

    linear = False
    dtype: type = np.float32
    tokens = False
    one_at_a_time = False
    may_fall_back = False
    device = CPU

    def __init__(self, factory: Callable[[], nn.Module], input_shape: tuple[int, ...]) -> None:
        self.factory = factory
        self.input_shape = input_shape
        self.template = self._scorer = self.fresh()
        self.shapes = {name: value.shape for name, value in trainable(self.template).items()}
        self.size = sum(shape.numel() for shape in self.shapes.values())
        names = {id(value): name for name, value in self.template.named_parameters()}
        # torch's own handling of tied weights swaps a layer that is used twice in and out twice,
        # which leaves the wrong weights behind.
        self.slots = {
            slot: names[id(value)]
            for prefix, layer in self.template.named_modules()
            for slot, value in layer.named_parameters(prefix, False, remove_duplicate=False)
            if value.requires_grad
        }

    def fresh(self) -> nn.Module:
        """A module that has never been called, and shares nothing with another."""
        with seeded(0):
            return self.factory()

    @cached_property
    def stack(self) -> Stack | None:
        """The layers, if the fast paths know them all. Training and scoring then take those."""
        return recognize(self.template, self.input_shape)

    def running(self) -> AbstractContextManager[None]:
        """Around a long series of calls, to spare each of them some setting up."""
        return nullcontext()

    def move(self, device: str, x: Array) -> str:
        use_full_precision()
        self.device, self._scorer = torch.device(device), moved(self.fresh(), device)
        return device

    def inputs(self, x: Array) -> torch.Tensor:
        """A copy of x as the module takes it."""
        return torch.tensor(x, dtype=torch.int64 if self.tokens else torch.float32)

    @property
    def activations(self) -> int:
        """How many numbers the layers output for one point."""
        return self._counts[0]

    @property
    def products(self) -> int:
        """How many multiplications its linear layers and convolutions take for one point."""
        return self._counts[1]

    @cached_property
    def _counts(self) -> tuple[int, int]:
        counts, products = [2 * int(np.prod(self.input_shape))], []

        def count(layer: nn.Module, _: object, output: object) -> None:
            parts = output if isinstance(output, tuple) else (output,)
            counts.extend(part.numel() for part in parts if isinstance(part, torch.Tensor))
            if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d | nn.Conv3d):
                products.append(counts[-1] * layer.weight.shape[1:].numel())

        trial = self.fresh()
        trial.eval()
        for layer in trial.modules():
            if not isinstance(layer, torch.jit.ScriptModule):
                layer.register_forward_hook(count)
        # This only sizes blocks, and a module may reject made-up points that no data holds.
        with suppress(Exception):
            trial(stand_in(2, self.input_shape, self.tokens))
        return sum(counts) // 2, sum(products) // 2

    def for_reading(self) -> nn.Module:
        """A module that is initialized from the streams as they stand, and is never called."""
        return self.factory()

    def initial_weights(self, rng: np.random.Generator) -> Array:
        """The module's own initialization, drawn afresh: shape (D,)."""
        with seeded(int(rng.integers(2**63))):
            parameters = trainable(self.for_reading()).values()
        return torch.cat([value.detach().flatten().float() for value in parameters]).numpy()

    def unflatten(self, weights: torch.Tensor) -> dict[str, torch.Tensor]:
        """Views of weights (..., D) as the module's parameters."""
        pieces = weights.split([shape.numel() for shape in self.shapes.values()], dim=-1)
        return {
            name: piece.view(*weights.shape[:-1], *shape)
            for (name, shape), piece in zip(self.shapes.items(), pieces, strict=True)
        }

    def forward(
        self,
        module: nn.Module,
        weights: torch.Tensor,
        x: torch.Tensor,
        randomness: str = "different",
    ) -> torch.Tensor:
        """Logits (members, m, classes) for weights (members, D) and x (members, m, ...)."""

        def member(parameters: dict[str, torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
            placed = {slot: parameters[name] for slot, name in self.slots.items()}
            return torch.func.functional_call(module, placed, (inputs,), tie_weights=False)

        if len(weights) == 1:
            return member(self.unflatten(weights[0]), x[0])[None]
        return torch.func.vmap(member, randomness=randomness)(self.unflatten(weights), x)

    def for_training(self, like: torch.Tensor = CPU_FLOAT) -> nn.Module:
        """A fresh module in training mode, on the device of `like` and at least as precise."""
        module = moved(self.fresh(), like.device)
        if like.dtype == torch.float64:
            module.double()
        module.train()
        return module

    def backward(self, like: torch.Tensor, randomness: str = "different") -> Backward:
        """For one chunk of members, from the start of their training to its end."""
        module = self.for_training(like)

        def gradient(weights: torch.Tensor, x: torch.Tensor, objective: Objective) -> torch.Tensor:
            weights = weights.detach().requires_grad_()
            loss = objective(self.forward(module, weights, x, randomness))
            return torch.autograd.grad(loss, weights)[0]

        return gradient

    def logits(self, weights: Array, points: Points) -> Array:
        count = points.shape[-1]
        width = min(count, max(1, WORKING_SET // self.activations))
        rows, blocks, each_point = np.atleast_2d(points.rows), [], self.activations
        like = CPU_FLOAT.to(self.device)
        if len(rows) == 1 and self.stack and suits_stack_kernel(self.stack, like):
            # A kernel keeps no activations, so many members can share one copy of the points.
            each_point = 4 * self.stack.outputs
        height = max(1, WORKING_SET // (self.size + width * each_point))
        for top in range(0, len(weights), height):
            own = rows if len(rows) == 1 else rows[top : top + height]
            parts = (points.pool_x[own[:, left : left + width]] for left in range(0, count, width))
            blocks.append([self._block(weights[top : top + height], x) for x in parts])
        return np.ascontiguousarray(np.block(blocks))

    def score(self, weights: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        """`forward` in eval mode."""
        if self.stack:
            return stack_outputs(self.stack, weights, x)
        self._scorer.eval()
        with torch.no_grad():
            return self.forward(self._scorer, weights, x.contiguous())

    def load(self, module: nn.Module, weights: torch.Tensor) -> None:
        """Copy one member's weights (D,) into the module's own parameters."""
        parameters = dict(module.named_parameters())
        with torch.no_grad():
            for name, value in self.unflatten(weights).items():
                parameters[name].copy_(value)

    def module(
        self, weights: Array, amend: Callable[[nn.Module], None] = lambda module: None
    ) -> nn.Module:
        """`amend` may put other frozen numbers in."""
        # Some layers fold their weights together on entering eval mode, so that comes last.
        module = self.fresh()
        module.train()
        self.load(module, torch.tensor(weights, dtype=torch.float32))
        amend(module)
        module.eval()
        return module

    def plain(self, module: nn.Module, x: Array) -> Array:
        """The outputs (m, outputs) of a module from `module`, called as a user would."""
        with torch.no_grad():
            return module(self.inputs(x)).float().numpy()

    def certified_outputs(self, weights: Array, x: Array) -> Array:
        """In float64, whose rounding is far too fine to carry a row across the margin of a tie."""
        module = self.module(weights).double()
        with torch.no_grad():
            return self._evenly(lambda batch: module(self.inputs(batch).double()).numpy(), x)

    def _evenly(self, outputs: Callable[[Array], Array], x: Array) -> Array:
        return settling.in_even_batches(outputs, x, settling.batch_rows(self.activations))

    def verify(
        self, member_weights: Callable[[int], Array], samples: Points, losses: Array, loss: Judge
    ) -> None:
        def outputs(weights: Array, x: Array) -> Array:
            module, batches = self.module(weights), np.array_split(x, -(-len(x) // VERIFIED_BATCH))
            return np.concatenate([self.plain(module, batch) for batch in batches])

        verification.verify(outputs, member_weights, samples, losses, loss)

    def _block(self, weights: Array, x: Array) -> Array:
        """Points that the members share, x (1, m, ...), are sent to the device once."""
        inputs = self.inputs(x).to(self.device).expand(len(weights), *x.shape[1:])
        scores = self.score(torch.tensor(weights, dtype=torch.float32).to(self.device), inputs)
        return scores.permute(2, 0, 1).float().cpu().numpy()


def trainable(module: nn.Module) -> dict[str, nn.Parameter]:
    return {name: value for name, value in module.named_parameters() if value.requires_grad}


def stand_in(rows: int, input_shape: tuple[int, ...], tokens: bool) -> torch.Tensor:
    """A batch that says nothing of the data. Token 0 is avoided, since it is often padding."""
    shape = (rows, *input_shape)
    return torch.ones(shape).long() if tokens else torch.zeros(shape).float()
