"""A stack's forward pass as a kernel, for one member and as many points as a register holds.

Each pixel of each channel is one register, with a lane for each point, and a weight is spread over
all lanes. So the images of the points in hand stay in the nearest caches. A convolution is a matrix
product whose inputs are looked up: output pixel p and term t meet at the cell corners[p] + taps[t].
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slicebound.kernels.compiler import program as programs
from slicebound.kernels.compiler.algebra import transposed_block
from slicebound.kernels.compiler.memory import Memory
from slicebound.kernels.compiler.program import Program
from slicebound.kernels.compiler.tables import Table
from slicebound.kernels.compiler.tiles import tile, tile_shape
from slicebound.kernels.compiler.values import Index, Row, Span
from slicebound.kernels.stack.layers import (
    Convolution,
    Image,
    Layer,
    MaxPooling,
    MeanPooling,
    Stack,
    Weighted,
)
from slicebound.records import Array

# Channels that are pooled together, so that their sums need not wait for each other.
POOLED_CHANNELS = 4


def outputs(stack: Stack, weights: Array, x: Array) -> Array:
    """(members, m, outputs), for weights (members, D) and x (members or 1, m, features)."""
    groups = in_groups(x, programs.lanes(weights.dtype))
    found = np.empty((len(weights), groups.shape[1], stack.outputs, groups.shape[2]), weights.dtype)
    programs.run(_outputs, weights[:, None], groups, found, loops=2, stack=stack)
    return found.swapaxes(2, 3).reshape(len(weights), -1, stack.outputs)[:, : x.shape[1]]


def in_groups(values: Array, lanes: int) -> Array:
    """(members, m, ...) as (members, groups, lanes, ...), with the last point repeated to fill."""
    if missing := -values.shape[1] % lanes:
        values = np.concatenate([values, values[:, -1:].repeat(missing, axis=1)], axis=1)
    return np.ascontiguousarray(values).reshape(len(values), -1, lanes, *values.shape[2:])


def _outputs(program: Program, weights: Memory, x: Memory, found: Memory, stack: Stack) -> None:
    last = forward(program, stack, weights, x)[-1]
    for output in program.loop(stack.outputs):
        found[output] = last.cells[output].read()


class Planes:
    """An image in scratch memory. Each channel has a border of zeros, if its reader needs one.

    Attributes:
        cells: shape (cells, lanes).
        pixels: where each pixel (height, width) lies within its channel.
    """

    def __init__(self, program: Program, image: Image, reader: Layer | None = None) -> None:
        above, beside = reader.padding if isinstance(reader, Convolution) else (0, 0)
        self.channels, height, width = image
        self.width = width + 2 * beside
        self.area = (height + 2 * above) * self.width
        self.pixels = self.width * (above + np.arange(height)[:, None]) + beside + np.arange(width)
        self.cells = program.scratch(program.padded(self.channels * self.area), program.lanes)

    def of(self, channels: Span) -> list[Memory]:
        block = self.cells[Span(channels.start * self.area, channels.size * self.area)]
        return [block[Span(one * self.area, self.area)] for one in range(channels.size)]

    def from_each(self, starts: Table, chosen: Span, steps: Table) -> list[Memory]:
        """For some of `starts`, the cells that `steps` can reach from there."""
        return [self.cells[Span(starts[place], steps.largest + 1)] for place in chosen.places()]


def corners_and_taps(program: Program, layer: Weighted, source: Planes) -> tuple[Table, Table]:
    """The first cell that each output pixel reads, and how far from it each of its terms lies."""
    if not isinstance(layer, Convolution):
        return Table(program, range(1)), Table(program, range(layer.terms))
    row, column = np.ogrid[: layer.target[1], : layer.target[2]]
    corners = source.width * layer.stride[0] * row + layer.stride[1] * column
    channel, row, column = np.ogrid[: source.channels, : layer.kernel[0], : layer.kernel[1]]
    within = source.width * layer.dilation[0] * row + layer.dilation[1] * column
    return Table(program, corners), Table(program, source.area * channel + within)


def matrix_and_bias(flat: Memory, layer: Weighted, start: int) -> tuple[Memory, Memory | None]:
    """Views of (D,), of shapes (channels, terms) and (channels,)."""
    channels, count = layer.target[0], layer.target[0] * layer.terms
    matrix = flat[Span(start, count)].matrix(channels, layer.terms)
    return matrix, flat[Span(start + count, channels)] if layer.bias else None


def forward(program: Program, stack: Stack, weights: Memory, x: Memory) -> list[Planes]:
    """The inputs x (lanes, features) as an image, and then the image after each layer."""
    images = [Planes(program, layer.source, layer) for layer in stack.layers]
    images.append(Planes(program, stack.layers[-1].target))
    _spread(program, x, images[0])
    for (layer, start), source, target in zip(stack.placed(), images, images[1:], strict=False):
        if isinstance(layer, Weighted):
            _convolve(program, layer, *matrix_and_bias(weights, layer, start), source, target)
        else:
            _pool(program, layer, source, target)
    return images


def _spread(program: Program, x: Memory, image: Planes) -> None:
    lanes, features = x.shape
    cells = Table(program, image.area * np.arange(image.channels)[:, None] + image.pixels.ravel())
    for span in program.spans(features, lanes):
        if span.size == lanes:
            rows = transposed_block([x[point, span].read() for point in range(lanes)])
            for feature, row in zip(span.places(), rows, strict=True):
                image.cells[cells[feature]] = row
        else:
            for point in program.loop(lanes):
                for feature in span.places():
                    image.cells[cells[feature], point] = x[point, feature].read()


def _convolve(
    program: Program,
    layer: Weighted,
    matrix: Memory,
    bias: Memory | None,
    source: Planes,
    target: Planes,
) -> None:
    corners, taps = corners_and_taps(program, layer, source)
    pixels = Table(program, target.pixels)
    tallest, widest = tile_shape(program, target.channels, len(pixels))
    for chosen in program.spans(len(pixels), widest):
        windows = source.from_each(corners, chosen, taps)
        places = [pixels[place] for place in chosen.places()]
        for channels in program.spans(target.channels, tallest):
            starts = None if bias is None else [one.read() for one in bias[channels].rows()]
            terms = ((term, taps[term]) for term in program.loop(layer.terms))
            sums = tile(program, matrix[channels].rows(), windows, terms, starts)
            for plane, totals in zip(target.of(channels), sums, strict=True):
                for place, total in zip(places, totals, strict=True):
                    plane[place] = total.maximum(0) if layer.relu else total


@dataclass(frozen=True)
class Window:
    """The pixels that the output pixel number `output` pools: `size` of `table`, from `start`."""

    output: Index | int
    table: Table
    start: Index
    size: int

    def cells(self, program: Program) -> Iterator[Index | int]:
        """A loop over them, row by row."""
        for step in program.loop(self.size):
            yield self.table[self.start + step]


def windows(program: Program, layer: MeanPooling | MaxPooling, source: Planes) -> Iterator[Window]:
    """A loop over the output pixels, for each size of window in turn."""
    by_size: dict[int, dict[int, Array]] = defaultdict(dict)
    for output, (row, column) in enumerate(np.ndindex(layer.target[1:])):
        pooled = source.pixels[np.ix_(layer.rows[row], layer.columns[column])].ravel()
        by_size[len(pooled)][output] = pooled
    for size, alike in by_size.items():
        numbers, table = (Table(program, np.array([*part])) for part in (alike, alike.values()))
        for place in program.loop(len(alike)):
            yield Window(numbers[place], table, place * size, size)


def _pool(
    program: Program, layer: MeanPooling | MaxPooling, source: Planes, target: Planes
) -> None:
    pixels, is_mean = Table(program, target.pixels), isinstance(layer, MeanPooling)
    combine = Row.__add__ if is_mean else Row.maximum_or_nan
    for channels in program.spans(target.channels, POOLED_CHANNELS):
        inputs, results = source.of(channels), target.of(channels)
        for window in windows(program, layer, source):
            totals = [program.variable(program.lanes, 0 if is_mean else -math.inf) for _ in inputs]
            for cell in window.cells(program):
                for total, plane in zip(totals, inputs, strict=True):
                    total.write(combine(total.read(), plane[cell].read()))
            place = pixels[window.output]
            for total, plane in zip(totals, results, strict=True):
                value = total.read() * (1 / window.size) if is_mean else total.read()
                plane[place] = value.maximum(0) if layer.relu else value
