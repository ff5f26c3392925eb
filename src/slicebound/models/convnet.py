"""Strided convolutions, average pooling and one linear layer."""

from collections.abc import Sequence
from itertools import pairwise

from torch import nn

from slicebound.errors import InputError
from slicebound.models.network import Network


def build(
    input_shape: tuple[int, ...], classes: int, channels: Sequence[int], kernel: int, pool: int
) -> Network:
    """Each convolution halves the image, which is then pooled to at most pool × pool."""
    if len(input_shape) not in (2, 3):
        raise InputError(
            "convnet needs images, of shape (height, width) or (channels, height, width), and "
            f"this data has rows of shape {input_shape}. Use mlp."
        )
    image = input_shape if len(input_shape) == 3 else (1, *input_shape)
    height, width = (min(pool, -(-side // 2 ** len(channels))) for side in image[1:])

    def layers() -> nn.Module:
        stack: list[nn.Module] = [nn.Flatten(), nn.Unflatten(1, image)]
        for inputs, outputs in pairwise((image[0], *channels)):
            stack += [nn.Conv2d(inputs, outputs, kernel, stride=2, padding=kernel // 2), nn.ReLU()]
        return nn.Sequential(
            *stack,
            nn.AdaptiveAvgPool2d((height, width)),
            nn.Flatten(),
            nn.Linear(channels[-1] * height * width, classes),
        )

    return Network(layers, input_shape)
