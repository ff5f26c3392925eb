"""A stack's forward pass for many members at once in torch, on any device and under autograd.

The members' channels lie side by side, last in memory, and each member is one group of a grouped
convolution. vmap makes the same groups with the channels first, which runs slower on a CPU.
"""

import torch
from torch.nn import functional

from slicebound.kernels.stack.layers import Convolution, Dense, MaxPooling, Stack, Weighted, Windows


class Batched:
    """Maps weights (members, D) and x (members, m, ...) to outputs (members, m, outputs)."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.sizes = [
            layer.target[0] * count
            for layer in stack.layers
            if isinstance(layer, Weighted)
            for count in (layer.terms, 1)[: 1 + layer.bias]
        ]
        self.means: dict[tuple[object, ...], torch.Tensor] = {}

    def __call__(self, weights: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        """Values are images (m, members·channels, height, width), or (members, units, m)."""
        members, first = len(weights), self.stack.layers[0]
        pieces = iter(weights.split(self.sizes, dim=1))
        if isinstance(first, Dense):
            values = x.flatten(2).mT
        else:
            images = x.reshape(*x.shape[:2], *first.source).permute(1, 3, 4, 0, 2)
            values = images.contiguous().flatten(3).permute(0, 3, 1, 2)
        for layer in self.stack.layers:
            if isinstance(layer, Dense):
                matrix = next(pieces).unflatten(1, (-1, layer.terms))
                values = matrix @ _by_member(values, members)
                values = values.add_(next(pieces)[:, :, None]) if layer.bias else values
            elif isinstance(layer, Convolution):
                kernels = next(pieces).reshape(-1, layer.source[0], *layer.kernel)
                bias = next(pieces).flatten() if layer.bias else None
                geometry = layer.stride, layer.padding, layer.dilation
                values = functional.conv2d(values, kernels, bias, *geometry, groups=members)
            elif isinstance(layer, MaxPooling):
                values = functional.max_pool2d(values, layer.kernel, layer.stride, layer.padding)
            else:
                values = self._pooled(values, layer.rows, layer.columns)
            if layer.relu:
                values = values.relu_()
        return _by_member(values, members).mT

    def _pooled(self, images: torch.Tensor, rows: Windows, columns: Windows) -> torch.Tensor:
        """As two matrix products, whose gradient is also repeatable on a GPU, unlike torch's."""
        count, channels, height, width = images.shape
        values = self._means(rows, height, images) @ images.permute(0, 2, 3, 1).flatten(2)
        values = self._means(columns, width, images) @ values.view(-1, width, channels)
        return values.view(count, len(rows), len(columns), channels).permute(0, 3, 1, 2)

    def _means(self, windows: Windows, side: int, like: torch.Tensor) -> torch.Tensor:
        """The matrix (windows, side) that takes the mean over each window."""
        key = windows, side, like.dtype, like.device
        if key not in self.means:
            shares = [[(pixel in one) / len(one) for pixel in range(side)] for one in windows]
            self.means[key] = like.new_tensor(shares)
        return self.means[key]


def _by_member(values: torch.Tensor, members: int) -> torch.Tensor:
    return values if values.ndim == 3 else values.reshape(len(values), members, -1).permute(1, 2, 0)
