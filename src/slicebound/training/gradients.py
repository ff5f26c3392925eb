"""Gradients of each member's mean loss on its own batch.

The loss is the cross-entropy of the logits. A network with a single output predicts a number, and
its loss is half the squared error.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from slicebound.kernels.limits import mlp_fits, suits_kernel
from slicebound.kernels.stack.batched import Batched
from slicebound.kernels.stack.layers import Stack
from slicebound.kernels.stack.outputs import suits_stack_kernel
from slicebound.kernels.tensors import product
from slicebound.models.network import Network

Gradient = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]
"""Maps weights (members, D), x (members, batch, ...) and y (members, batch) to (members, D)."""


def choose_gradient(model: Network, like: torch.Tensor) -> Gradient:
    if model.stack is None or model.one_at_a_time:
        return general_gradient(model, like)
    widths = model.stack.mlp_widths
    return MlpGradient(widths) if widths else StackGradient(model.stack)


def has_kernel(model: Network, like: torch.Tensor, batch: int) -> bool:
    """Whether `choose_gradient` gives a kernel, for batches of at most this size."""
    if model.stack is None or model.one_at_a_time or not model.stack.fits_kernel:
        return False
    return suits_kernel(like, batch) if model.stack.mlp_widths else suits_kernel(like)


def general_gradient(model: Network, like: torch.Tensor) -> Gradient:
    """Autograd through any module."""
    backward = model.backward(like)
    return lambda weights, x, y: backward(weights, x, partial(total_loss, y=y))


def total_loss(logits: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Members share no weights, so their mean losses can be summed."""
    if logits.shape[2] == 1:
        return (logits[:, :, 0] - y).square().sum() / (2 * y.shape[1])
    total = nn.functional.cross_entropy(logits.flatten(0, 1), y.flatten(), reduction="sum")
    return total / y.shape[1]


class StackGradient:
    """For any stack of known layers, such as a convnet."""

    def __init__(self, stack: Stack) -> None:
        self.stack, self.batched = stack, Batched(stack)

    def __call__(self, weights: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        suits = suits_stack_kernel(self.stack, weights)
        return (self.by_kernel if suits else self.by_torch)(weights, x, y)

    def by_kernel(self, weights: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        from slicebound.kernels.stack.gradient import gradient

        flat, inputs = weights.contiguous().numpy(), x.flatten(2).numpy()
        return torch.from_numpy(gradient(self.stack, flat, inputs, y.numpy()))

    def by_torch(self, weights: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        weights = weights.detach().requires_grad_()
        return torch.autograd.grad(total_loss(self.batched(weights, x), y), weights)[0]


class MlpGradient:
    """The backward pass of a ReLU network, written out. The next call overwrites the result."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        self.widths = widths
        self.buffers: dict[tuple[object, ...], torch.Tensor] = {}

    def __call__(self, weights: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        small = mlp_fits(self.widths) and suits_kernel(weights, y.shape[1])
        return (self.by_kernel if small else self.by_products)(weights, x, y)

    def by_kernel(self, weights: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        from slicebound.kernels.compiler import program
        from slicebound.kernels.mlp import mlp_gradient

        gradient = self._buffer(("gradient",), weights, *weights.shape)
        flat, inputs = (tensor.contiguous().numpy() for tensor in (weights, x.flatten(2)))
        targets = y.numpy()[:, None]
        if self.widths[-1] > 1:
            targets = targets == np.arange(self.widths[-1])[:, None]
        targets = np.ascontiguousarray(targets, flat.dtype)
        arrays = flat, inputs, targets, gradient.numpy()
        program.run(mlp_gradient, *arrays, loops=1, widths=self.widths)
        return gradient

    def by_products(self, weights: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        """Activations are (members, units, batch), since products with thin outputs are slow."""
        members, batch = y.shape
        layers = self._layers(weights)
        activations = [x.flatten(2).mT]
        for depth, (matrix, bias) in enumerate(layers, start=1):
            out = self._buffer(("activation", depth), weights, members, matrix.shape[1], batch)
            product(matrix, activations[-1], out).add_(bias)
            activations.append(out.relu_() if depth < len(layers) else out)

        if self.widths[-1] == 1:
            error = (activations.pop() - y[:, None]).div_(batch)
        else:
            error = activations.pop().softmax(dim=1)
            error.scatter_add_(1, y[:, None], error.new_full((members, 1, batch), -1)).div_(batch)
        gradient = self._buffer(("gradient",), weights, *weights.shape)
        ones = weights.new_ones(batch, 1)
        for depth, (matrix_slot, bias_slot) in reversed(list(enumerate(self._layers(gradient)))):
            inputs = activations[depth]
            product(error, inputs.mT, matrix_slot)
            product(error, ones, bias_slot)
            if depth:
                back = self._buffer(("error", inputs.shape[1]), weights, *inputs.shape)
                product(layers[depth][0].mT, error, back)
                # The activations are not needed again, so the masked error replaces them.
                error = torch.ops.aten.threshold_backward.grad_input(
                    back, inputs, 0, grad_input=inputs
                )
        return gradient

    def _layers(self, flat: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Views of (members, D) as matrices (members, out, in) and biases (members, out, 1)."""
        shapes = [(out, width) for inputs, out in pairwise(self.widths) for width in (inputs, 1)]
        pieces = flat.split([rows * columns for rows, columns in shapes], dim=1)
        views = [piece.view(-1, *shape) for piece, shape in zip(pieces, shapes, strict=True)]
        return list(zip(views[::2], views[1::2], strict=True))

    def _buffer(self, name: tuple[object, ...], like: torch.Tensor, *shape: int) -> torch.Tensor:
        key = (*name, *shape)
        if key not in self.buffers:
            self.buffers[key] = like.new_empty(shape)
        return self.buffers[key]
