"""The gradient of small MINE critics as a kernel, which takes one critic at a time."""

from slicebound.kernels.compiler.algebra import product
from slicebound.kernels.compiler.memory import Memory
from slicebound.kernels.compiler.program import Program
from slicebound.kernels.compiler.values import Row, Span


def critic_gradient(
    program: Program,
    parameters: Memory,
    x: Memory,
    y: Memory,
    blend: Memory,
    log_average: Memory,
    gradient: Memory,
) -> None:
    """Write the gradient of log mean exp T(shuffled) − mean T(joint), in `Critics`' layout.

    x is (critics, m, d) and y is (critics, 2m, q). `log_average` (critics, 1) is updated to the
    logarithm of the denominator: a mixture of the earlier one and this batch's mean of exp T,
    whose two weights have the logarithms `blend`.
    """
    (critics, batch, d), q, units = x.shape, y.shape[2], parameters.shape[2]
    on_x, on_y, output = Span(0, d), Span(d, q), d + q
    joint, shuffled = Span(0, batch), Span(batch, batch)
    shared, hidden = program.scratch(batch, units), program.scratch(2 * batch, units)
    slopes = program.scratch(1, 2 * batch)[0]
    for critic in program.loop(critics):
        own, slots = parameters[critic], gradient[critic]
        for row, columns, total in product(program, x[critic], own[on_x]):
            shared[row, columns] = total
        for half in program.loop(2 * batch, batch):
            rows = Span(half, batch)
            for row, columns, total in product(program, y[critic, rows], own[on_y]):
                hidden[rows][row, columns] = (total + shared[row, columns].read()).maximum(0)

        # The objective is linear in the joint rows' scores, so only the others are needed.
        for row in program.loop(batch):
            slopes[shuffled][row] = (hidden[shuffled][row].read() * own[output].read()).sum()
            slopes[joint][row] = -1 / batch
        _tilt(slopes[shuffled], blend, log_average[critic])

        # Each row's slope, wherever a unit is on, replaces the activations.
        for row in program.loop(batch):
            halves = [
                slopes[rows][row].read().where_positive(hidden[rows][row].read())
                for rows in (joint, shuffled)
            ]
            hidden[joint][row], hidden[shuffled][row] = halves
            shared[row] = halves[0] + halves[1]
        slots[output] = 0
        for part, inputs, masked in ((on_x, x[critic], shared), (on_y, y[critic], hidden)):
            for row, columns, total in product(program, inputs.transposed, masked):
                slots[part][row, columns] = total * own[output, columns].read()
                so_far = slots[output, columns]
                so_far.write(so_far.read().plus_product(total, own[part][row, columns].read()))


def _tilt(scores: Memory, blend: Memory, log_average: Memory) -> None:
    """Replace the shuffled rows' scores T by exp T / (m · the denominator)."""
    (batch,), values = scores.shape, scores.read()
    top = values.max()
    odds = (values - top).exp()
    # Logarithms are taken from `top`, since adding it and taking it off again would lose digits.
    log_mean = (odds.sum() / batch).log()
    mixed = _log_add(log_mean + blend[1].read(), log_average.read() - top + blend[0].read())
    log_average.write(mixed + top)
    scores.write(odds / (mixed.exp() * batch))


def _log_add(first: Row, second: Row) -> Row:
    top = first.maximum(second)
    return ((first - top).exp() + (second - top).exp()).log() + top
