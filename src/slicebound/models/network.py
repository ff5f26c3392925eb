"""Any torch module as an ensemble of classifiers."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import torch
from torch import nn

from slicebound.models.classifier import Classifier
from slicebound.records import Array, Points

# Numbers held at once while scoring: weights and activations, about 32 MB in all.
WORKING_SET = 2**23


@contextmanager
def seeded_torch(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch's global stream, which initializers and dropout use, and restore it after."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


class Network(Classifier):
    """The weights are the module's trainable parameters, flattened in the module's order.

    Buffers and frozen parameters are built once from a fixed seed, and are the same in all runs.
    """

    linear = False
    dtype = np.float32

    def __init__(self, factory: Callable[[], nn.Module], input_shape: tuple[int, ...]) -> None:
        self.factory = factory
        self.input_shape = input_shape
        with seeded_torch(0):
            self.template = factory()
        self.shapes = {name: value.shape for name, value in _trainable(self.template).items()}
        self.size = sum(shape.numel() for shape in self.shapes.values())

    @cached_property
    def activations(self) -> int:
        """How many numbers the layers output for one point."""
        counts = [2 * int(np.prod(self.input_shape))]
        trial = copy.deepcopy(self.template).eval()
        for layer in trial.modules():
            layer.register_forward_hook(
                lambda _, __, out: counts.append(out.numel() if torch.is_tensor(out) else 0)
            )
        trial(torch.zeros(2, *self.input_shape))
        return sum(counts) // 2

    def initial_weights(self, rng: np.random.Generator) -> Array:
        """The module's own initialization, drawn afresh: shape (D,)."""
        with seeded_torch(int(rng.integers(2**63))):
            parameters = _trainable(self.factory()).values()
        return nn.utils.parameters_to_vector(parameters).detach().numpy()

    def unflatten(self, weights: torch.Tensor) -> dict[str, torch.Tensor]:
        """Views of weights (..., D) as the module's parameters."""
        pieces = weights.split([shape.numel() for shape in self.shapes.values()], dim=-1)
        return {
            name: piece.view(*weights.shape[:-1], *shape)
            for (name, shape), piece in zip(self.shapes.items(), pieces, strict=True)
        }

    def forward(self, module: nn.Module, weights: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        """Logits (members, m, classes) for weights (members, D) and x (members, m, ...)."""

        def member(parameters: dict[str, torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
            return torch.func.functional_call(module, parameters, (inputs,))

        if len(weights) == 1:
            return member(self.unflatten(weights[0]), x[0])[None]
        return torch.func.vmap(member, randomness="different")(self.unflatten(weights), x)

    def logits(self, weights: Array, points: Points) -> Array:
        count = points.shape[-1]
        width = min(count, max(1, WORKING_SET // self.activations))
        height = max(1, WORKING_SET // (self.size + width * self.activations))
        rows = np.broadcast_to(points.rows, (len(weights), count))
        blocks = [
            [
                self._block(
                    weights[top : top + height],
                    points.pool_x[rows[top : top + height, left : left + width]],
                )
                for left in range(0, count, width)
            ]
            for top in range(0, len(weights), height)
        ]
        return np.ascontiguousarray(np.block(blocks))

    def module(self, weights: Array) -> nn.Module:
        module = copy.deepcopy(self.template).eval()
        flat = torch.tensor(weights, dtype=torch.float32)
        nn.utils.vector_to_parameters(flat, _trainable(module).values())
        return module

    def _block(self, weights: Array, x: Array) -> Array:
        tensors = (torch.tensor(array, dtype=torch.float32) for array in (weights, x))
        with torch.no_grad():
            return self.forward(self.template.eval(), *tensors).permute(2, 0, 1).numpy()


def _trainable(module: nn.Module) -> dict[str, nn.Parameter]:
    return {name: value for name, value in module.named_parameters() if value.requires_grad}
