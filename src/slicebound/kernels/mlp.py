"""The gradient of a small ReLU network as a kernel, which takes one member at a time.

A member's weights and activations then stay in the nearest caches from its first layer to its last
gradient, and biases and ReLUs are applied in registers. While the weights are finite, a unit that
is off for the whole batch adds exactly 0 to every sum. So only the others, the live units, are
visited: about two thirds on Iris.
"""

from itertools import pairwise

from slicebound.kernels.compiler.algebra import product, transposed_copy
from slicebound.kernels.compiler.memory import Memory
from slicebound.kernels.compiler.program import Program
from slicebound.kernels.compiler.selection import NonzeroRows, Selection
from slicebound.kernels.compiler.values import Row, Span


def mlp_gradient(
    program: Program,
    weights: Memory,
    x: Memory,
    targets: Memory,
    gradient: Memory,
    widths: tuple[int, ...],
) -> None:
    """Write the gradient (D,) of one member's mean loss, as `gradients` defines it.

    x is (batch, features), and `targets` is (outputs, batch): one-hot for
    classes, and the number itself for a single output.
    """
    batch, features = x.shape
    # Activations are (units, batch), padded so that they can be transposed in whole blocks.
    padded = [program.scratch(program.padded(units), program.padded(batch)) for units in widths]
    values = [
        whole[Span(0, size), Span(0, batch)] for whole, size in zip(padded, widths, strict=True)
    ]
    for feature in program.loop(features):
        for point in program.loop(batch):
            values[0][feature, point] = x[point, feature].read()
    layers = _layers(weights, widths)
    live = _forward(program, layers, values)

    errors = logit_errors(program, values[-1], targets, batch)
    slots = _layers(gradient, widths)
    for depth, (matrix_slot, bias_slot) in reversed(list(enumerate(slots))):
        for dead in live[depth + 1].left_out():
            matrix_slot[dead], bias_slot[dead] = 0, 0
        by_point = transposed_copy(program, padded[depth]) if depth else x
        by_point = by_point[Span(0, batch), Span(0, widths[depth])]
        for unit, columns, total in product(program, errors, by_point, live[depth + 1]):
            matrix_slot[unit, columns] = total
        for (unit,) in live[depth + 1].groups(1):
            bias_slot[unit] = errors[unit].read().sum()
        if depth:
            back = product(program, layers[depth][0].transposed, errors, *live[depth : depth + 2])
            errors = program.scratch(widths[depth], batch)
            for unit, points, total in back:
                errors[unit, points] = total.where_positive(values[depth][unit, points].read())


def _forward(
    program: Program, layers: list[tuple[Memory, Memory]], values: list[Memory]
) -> list[Selection]:
    """Fill in each layer's values from the inputs', and give each layer's live units."""
    live: list[Selection] = [Selection(program, values[0].shape[0])]
    for (matrix, bias), (inputs, outputs) in zip(layers, pairwise(values), strict=True):
        hidden = outputs is not values[-1]
        for unit, points, total in product(program, matrix, inputs, terms=live[-1]):
            total += bias[unit].read()
            outputs[unit, points] = total.maximum(0) if hidden else total
        live.append(NonzeroRows(program, outputs) if hidden else Selection(program, bias.shape[0]))
    return live


def _layers(flat: Memory, widths: tuple[int, ...]) -> list[tuple[Memory, Memory]]:
    """Views of (D,) as matrices (out, in) and biases (out,)."""
    layers, start = [], 0
    for inputs, outputs in pairwise(widths):
        matrix = flat[Span(start, inputs * outputs)].matrix(outputs, inputs)
        layers.append((matrix, flat[Span(start + inputs * outputs, outputs)]))
        start += (inputs + 1) * outputs
    return layers


def logit_errors(program: Program, logits: Memory, targets: Memory, count: Row | int) -> Memory:
    """Replace logits (classes, batch) by (softmax − targets) / count. One output has no softmax."""
    classes, batch = logits.shape
    for points in program.spans(batch, program.lanes):
        if classes == 1:
            logits[0, points] = (logits[0, points].read() - targets[0, points].read()) / count
            continue
        top, total = program.variable(points.size), program.variable(points.size)
        top.write(logits[0, points].read())
        for label in program.loop(classes):
            top.write(top.read().maximum(logits[label, points].read()))
        for label in program.loop(classes):
            odds = (logits[label, points].read() - top.read()).exp()
            logits[label, points] = odds
            total.add(odds)
        for label in program.loop(classes):
            chance = logits[label, points].read() / total.read()
            logits[label, points] = (chance - targets[label, points].read()) / count
    return logits
