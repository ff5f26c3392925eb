"""Products with a dense Θ of few columns, as kernels.

BLAS rearranges both factors for every product, which at a small d takes as long as multiplying.
Here Θ is arranged once, and the members' weights are read and written where they lie.
"""

import math

import numpy as np

from slicebound.kernels.compiler import processor
from slicebound.kernels.compiler import program as programs
from slicebound.kernels.compiler.algebra import product, widest_tile
from slicebound.kernels.compiler.memory import Memory
from slicebound.kernels.compiler.program import Program
from slicebound.kernels.compiler.values import Span
from slicebound.records import Array

# The numbers of Θ that all members take turns with. They fit the first cache, and the second.
EXPANDING_BLOCK, REDUCING_BLOCK = 6000, 2**15


class ArrangedTheta:
    """Θ (D, d), with its rows padded to whole registers, and as panels (count, d, width) of Θᵀ."""

    def __init__(self, theta: Array) -> None:
        (self.size, self.d), lanes = theta.shape, programs.lanes(theta.dtype)
        self.rows = programs.aligned((self.size, lanes * math.ceil(self.d / lanes)), theta.dtype)
        self.rows[:, : self.d] = theta
        width = lanes * widest_tile(processor.host().registers)
        whole, left = divmod(self.size, width)
        self.panels = programs.aligned((whole + 1, self.d, width), theta.dtype)
        self.panels[:whole] = theta[: whole * width].reshape(whole, width, self.d).swapaxes(1, 2)
        self.panels[whole, :, :left] = theta[whole * width :].T

    def expand(self, coordinates: Array, *offset: Array) -> Array:
        """Θw′ (members, D), plus the offset (D,) if one is given."""
        weights = np.empty((len(coordinates), self.size), coordinates.dtype)
        programs.run(_expand, np.ascontiguousarray(coordinates), self.panels, weights, *offset)
        return weights

    def reduce(self, weights: Array) -> Array:
        """Θᵀw (members, d)."""
        coordinates = np.zeros((len(weights), self.rows.shape[1]), weights.dtype)
        programs.run(_add_reduced, np.ascontiguousarray(weights), self.rows, coordinates)
        return np.ascontiguousarray(coordinates[:, : self.d])


def _expand(
    program: Program, coordinates: Memory, panels: Memory, weights: Memory, *offset: Memory
) -> None:
    (_, d, width), (members, size) = panels.shape, weights.shape

    def multiply(rows: Span, panel: Memory, columns: Span) -> None:
        for row, part, total in product(program, coordinates[rows], panel):
            shifted = sum((one[columns][part].read() for one in offset), total)
            weights[rows, columns][row, part] = shifted

    whole, left = divmod(size, width)
    tallest = min(members, (program.registers - 1) // (width // program.lanes) - 1)
    for block in program.spans(whole, max(1, EXPANDING_BLOCK // (d * width))):
        for rows in program.spans(members, tallest):
            for place in program.loop(block.size):
                number = place + block.start
                multiply(rows, panels[number], Span(number * width, width))
    if left:
        last = panels[whole, Span(0, d), Span(0, left)]
        multiply(Span(0, members), last, Span(whole * width, left))


def _add_reduced(program: Program, weights: Memory, theta: Memory, coordinates: Memory) -> None:
    every = Span(0, weights.shape[0])
    for block in program.spans(theta.shape[0], REDUCING_BLOCK // theta.shape[1]):
        for member, columns, total in product(program, weights[every, block], theta[block]):
            coordinates[member, columns].add(total)
