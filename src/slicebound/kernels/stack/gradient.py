"""A stack's gradient as a kernel. `forward` explains the layout, and runs the forward pass."""

import math

import numpy as np

from slicebound.kernels.compiler import program as programs
from slicebound.kernels.compiler.algebra import product, transposed_copy
from slicebound.kernels.compiler.memory import Memory
from slicebound.kernels.compiler.program import Program
from slicebound.kernels.compiler.tables import Table
from slicebound.kernels.compiler.tiles import across_lanes, tile, tile_shape
from slicebound.kernels.compiler.values import Span
from slicebound.kernels.mlp import logit_errors
from slicebound.kernels.stack.forward import (
    POOLED_CHANNELS,
    Planes,
    corners_and_taps,
    forward,
    in_groups,
    matrix_and_bias,
    windows,
)
from slicebound.kernels.stack.layers import Dense, MaxPooling, MeanPooling, Stack, Weighted
from slicebound.records import Array

# Pixels whose errors and inputs stay in the cache while all of a layer's weights take their turn.
PIXELS_AT_ONCE = 256
# Sums for a bias, so that they need not wait for each other.
PARTIAL_SUMS = 4


def gradient(stack: Stack, weights: Array, x: Array, y: Array) -> Array:
    """Of each member's mean loss, as `gradients` defines it, for x (members, batch, features)."""
    lanes, batch = programs.lanes(weights.dtype), y.shape[1]
    targets = in_groups(y, lanes)[:, :, None]
    if stack.outputs > 1:
        targets = targets == np.arange(stack.outputs)[:, None]
    # The points that only fill the last group count for nothing.
    divisors = np.full((1, targets.shape[1], lanes), np.inf, weights.dtype)
    divisors.flat[:batch] = batch
    total = np.zeros_like(weights)
    arrays = in_groups(x, lanes), np.ascontiguousarray(targets, weights.dtype), divisors
    programs.run(_add_gradient, weights[:, None], *arrays, total[:, None], loops=2, stack=stack)
    return total


def _add_gradient(
    program: Program,
    weights: Memory,
    x: Memory,
    targets: Memory,
    divisors: Memory,
    total: Memory,
    stack: Stack,
) -> None:
    """Add the share of one group of points: x (lanes, features) and targets (outputs, lanes)."""
    images = forward(program, stack, weights, x)
    arrived = Planes(program, stack.layers[-1].target)
    for output in program.loop(stack.outputs):
        arrived.cells[output] = images[-1].cells[output].read()
    logit_errors(program, arrived.cells[Span(0, stack.outputs)], targets, divisors.read())
    for depth, (layer, start) in reversed(list(enumerate(stack.placed()))):
        source, target = images[depth : depth + 2]
        gate = target if layer.relu else None
        # Nothing before the first weights needs an error.
        passed_on = Planes(program, layer.source, layer) if start else None
        if isinstance(layer, Weighted):
            matrix_slot, bias_slot = matrix_and_bias(total, layer, start)
            errors = _collected(program, arrived, gate, bias_slot)
            add = _add_to_dense if isinstance(layer, Dense) else _add_to_convolution
            add(program, layer, errors, source, matrix_slot)
            if passed_on:
                matrix, _ = matrix_and_bias(weights, layer, start)
                _back_through_weights(program, layer, matrix, errors, passed_on)
        elif passed_on:
            errors = _collected(program, arrived, gate, None)
            _back_through_pooling(program, layer, errors, source, target, passed_on)
        if passed_on is None:
            break
        arrived = passed_on


def _collected(
    program: Program, arrived: Planes, gate: Planes | None, bias_slot: Memory | None
) -> Memory:
    """The errors (channels, pixels, lanes) before a ReLU with the outputs `gate`, if there is one.

    `arrived` is left at 0, for the next points to add to.
    """
    pixels = Table(program, arrived.pixels)
    errors = program.scratch(arrived.channels * len(pixels), program.lanes).split(arrived.channels)
    for channel in program.loop(arrived.channels):
        planes = [image.of(Span(channel, 1))[0] for image in (arrived, gate or arrived)]
        totals = [program.variable(program.lanes) for _ in range(min(PARTIAL_SUMS, len(pixels)))]
        for span in program.spans(len(pixels), PARTIAL_SUMS):
            for place, total in zip(span.places(), totals, strict=False):
                cell = pixels[place]
                error = planes[0][cell].read()
                if gate:
                    error = error.where_positive(planes[1][cell].read())
                errors[channel, place], planes[0][cell] = error, 0
                total.add(error)
        if bias_slot:
            for total in totals[1:]:
                totals[0].add(total.read())
            bias_slot[channel].add(totals[0].read().sum())
    return errors


def _add_to_convolution(
    program: Program, layer: Weighted, errors: Memory, source: Planes, slot: Memory
) -> None:
    corners, taps = corners_and_taps(program, layer, source)
    tallest, widest = tile_shape(program, *slot.shape)
    at_once = math.ceil(len(corners) / math.ceil(len(corners) / PIXELS_AT_ONCE))
    for pixels in program.spans(len(corners), at_once):
        for chosen in program.spans(layer.terms, widest):
            inputs = source.from_each(taps, chosen, corners)
            for channels in program.spans(slot.shape[0], tallest):
                terms = ((one, corners[one + pixels.start]) for one in program.loop(pixels.size))
                sums = tile(program, errors[channels, pixels].rows(), inputs, terms)
                for row, totals in zip(slot[channels, chosen].rows(), sums, strict=True):
                    row.add(across_lanes(totals))


def _add_to_dense(
    program: Program, layer: Weighted, errors: Memory, source: Planes, slot: Memory
) -> None:
    """With a single pixel, summing across lanes would cost more than the products."""
    by_point = transposed_copy(program, source.cells)[Span(0, program.lanes), Span(0, layer.terms)]
    for unit, columns, total in product(program, errors[Span(0, slot.shape[0]), 0], by_point):
        slot[unit, columns].add(total)


def _back_through_weights(
    program: Program, layer: Weighted, matrix: Memory, errors: Memory, passed_on: Planes
) -> None:
    """Each term of each output pixel adds to the error of the cell that it read."""
    corners, taps = corners_and_taps(program, layer, passed_on)
    every = Span(0, matrix.shape[0])
    tallest, widest = tile_shape(program, layer.terms, len(corners))
    for pixels in program.spans(len(corners), widest):
        reached = passed_on.from_each(corners, pixels, taps)
        block = errors[every, pixels]
        own = [block[every, one] for one in range(pixels.size)]
        for chosen in program.spans(layer.terms, tallest):
            terms = ((channel, channel) for channel in program.loop(every.size))
            sums = tile(program, matrix.transposed[chosen].rows(), own, terms)
            for term, totals in zip(chosen.places(), sums, strict=True):
                tap = taps[term]
                for window, total in zip(reached, totals, strict=True):
                    window[tap].add(total)


def _back_through_pooling(
    program: Program,
    layer: MeanPooling | MaxPooling,
    errors: Memory,
    source: Planes,
    target: Planes,
    passed_on: Planes,
) -> None:
    """A mean shares its error evenly. A maximum gives it to the first pixel that attains it."""
    pixels = Table(program, target.pixels)
    for channels in program.spans(target.channels, POOLED_CHANNELS):
        inputs, tops, results = (image.of(channels) for image in (source, target, passed_on))
        for window in windows(program, layer, source):
            own = [one.read() for one in errors[channels, window.output].rows()]
            if isinstance(layer, MeanPooling):
                shares = [error * (1 / window.size) for error in own]
                for cell in window.cells(program):
                    for plane, share in zip(results, shares, strict=True):
                        plane[cell].add(share)
                continue
            largest = [plane[pixels[window.output]].read() for plane in tops]
            left = [program.variable(program.lanes, error) for error in own]
            for cell in window.cells(program):
                for place, rest in enumerate(left):
                    kept = rest.read().where_below(inputs[place][cell].read(), largest[place])
                    results[place][cell].add(rest.read() - kept)
                    rest.write(kept)
