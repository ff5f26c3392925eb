"""A network as a plain list of layers, for code that runs it without calling its module.

Every layer maps an image (channels, height, width) to another. A vector is an image of one pixel.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from slicebound.kernels import limits

Image = tuple[int, int, int]
Pair = tuple[int, int]
Windows = tuple[range, ...]
"""Along one axis, the pixels that each output pools."""


@dataclass(frozen=True, kw_only=True)
class Step:
    """`relu` says whether a ReLU follows."""

    source: Image
    target: Image
    relu: bool = False


@dataclass(frozen=True, kw_only=True)
class Weighted(Step):
    """Its weights are a matrix (channels, `terms`), and then a bias for each channel."""

    bias: bool

    @property
    def terms(self) -> int:
        """How many inputs each output sums."""
        return math.prod(self.source)

    @property
    def size(self) -> int:
        return self.target[0] * (self.terms + self.bias)


@dataclass(frozen=True, kw_only=True)
class Dense(Weighted):
    """nn.Linear, on the flattened image."""


@dataclass(frozen=True, kw_only=True)
class Convolution(Weighted):
    """nn.Conv2d, padded with zeros."""

    kernel: Pair
    stride: Pair
    padding: Pair
    dilation: Pair

    @property
    def terms(self) -> int:
        return self.source[0] * math.prod(self.kernel)


@dataclass(frozen=True, kw_only=True)
class MeanPooling(Step):
    rows: Windows
    columns: Windows


@dataclass(frozen=True, kw_only=True)
class MaxPooling(Step):
    rows: Windows
    columns: Windows
    kernel: Pair
    stride: Pair
    padding: Pair


Layer = Dense | Convolution | MeanPooling | MaxPooling


@dataclass(frozen=True)
class Stack:
    """The last layer's image, flattened, holds the outputs."""

    layers: tuple[Layer, ...]

    @property
    def outputs(self) -> int:
        return math.prod(self.layers[-1].target)

    @property
    def mlp_widths(self) -> tuple[int, ...] | None:
        """The inputs and each layer's width, if this is what the model `mlp` builds."""
        for depth, layer in enumerate(self.layers, start=1):
            hidden = depth < len(self.layers)
            if not (isinstance(layer, Dense) and layer.bias and layer.relu == hidden):
                return None
        return (math.prod(self.layers[0].source), *(layer.target[0] for layer in self.layers))

    @cached_property
    def fits_kernel(self) -> bool:
        if widths := self.mlp_widths:
            return limits.mlp_fits(widths)
        pixels, pooled = self.outputs, 0
        for layer in self.layers:
            above, beside = layer.padding if isinstance(layer, Convolution) else (0, 0)
            channels, height, width = layer.source
            pixels += channels * (height + 2 * above) * (width + 2 * beside)
            if isinstance(layer, MeanPooling | MaxPooling):
                pooled += sum(map(len, layer.rows)) * sum(map(len, layer.columns))
        narrow = all(layer.target[0] <= limits.LARGEST_SIDE for layer in self.layers)
        few = len(self.layers) <= limits.MOST_STACK_LAYERS
        return narrow and few and pixels <= limits.MOST_PIXELS and pooled <= limits.MOST_POOLED

    def placed(self) -> Iterator[tuple[Layer, int]]:
        """Each layer, and where its weights start among the D."""
        start = 0
        for layer in self.layers:
            yield layer, start
            start += layer.size if isinstance(layer, Weighted) else 0
