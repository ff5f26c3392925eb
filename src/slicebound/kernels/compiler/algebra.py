"""Matrix operations inside a kernel, on matrices that fit the nearest caches."""

import math
from collections.abc import Iterator

from slicebound.kernels.compiler.memory import Memory
from slicebound.kernels.compiler.program import Program
from slicebound.kernels.compiler.selection import Selection
from slicebound.kernels.compiler.values import Index, Row, Span, shuffle

# More rows would run out of registers for their addresses.
MOST_TILE_ROWS = 8


def product(
    program: Program,
    left: Memory,
    right: Memory,
    rows: Selection | None = None,
    terms: Selection | None = None,
) -> Iterator[tuple[Index | int, Span, Row]]:
    """left @ right as (row, columns, values), to be finished and stored while still in registers.

    Only the selected `rows` of the result are given, and only the selected rows of `right` enter
    the sums as `terms`. The rows of `right` must be contiguous.
    """
    (height, inner), width = left.shape, right.shape[1]
    if right.shape[0] != inner:
        raise IndexError(f"Cannot multiply shapes {left.shape} and {right.shape}.")
    rows, terms = rows or Selection(program, height), terms or Selection(program, inner)
    widest = _even(math.ceil(width / program.lanes), widest_tile(program.registers))
    for columns in program.spans(width, widest * program.lanes):
        # The sums share the registers with one row of `right` and one number of `left`.
        tallest = (program.registers - 1) // math.ceil(columns.size / program.lanes) - 1
        for group in rows.groups(_even(height, min(tallest, MOST_TILE_ROWS))):
            factors = [left[row] for row in group]
            sums = [program.variable(columns.size) for _ in group]
            for (term,) in terms.groups(1):
                values = right[term, columns].read_in_turn()
                for own, total in zip(factors, sums, strict=True):
                    total.write(total.read().plus_product(own[term].read_in_turn(), values))
            for row, total in zip(group, sums, strict=True):
                yield row, columns, total.read()


def widest_tile(registers: int) -> int:
    """How many registers of each row `product` sums at once."""
    return 4 if registers > 16 else 3


def transposed_copy(program: Program, source: Memory) -> Memory:
    """The transpose of a matrix whose sides are multiples of the register, with contiguous rows."""
    lanes, target = program.lanes, program.scratch(*source.shape[::-1])
    for top in program.loop(source.shape[0], lanes):
        for left in program.loop(source.shape[1], lanes):
            rows = [one.read() for one in source[Span(top, lanes), Span(left, lanes)].rows()]
            block = target[Span(left, lanes), Span(top, lanes)]
            for place, row in enumerate(transposed_block(rows)):
                block[place] = row
    return target


def transposed_block(rows: list[Row]) -> list[Row]:
    """The transpose of a square whose rows are one register each."""
    code, lanes, pieces = rows[0].code, len(rows), [row.pieces[0] for row in rows]
    woven = [lane + side for lane in range(lanes) for side in (0, lanes)]
    # Weaving the upper half of the rows into the lower, log₂(lanes) times, transposes.
    for _ in range(lanes.bit_length() - 1):
        pieces = [
            shuffle(code, upper, lower, half)
            for upper, lower in zip(pieces, pieces[lanes // 2 :], strict=False)
            for half in (woven[:lanes], woven[lanes:])
        ]
    return [Row(code, (piece,)) for piece in pieces]


def _even(total: int, most: int) -> int:
    """The size that splits `total` into the fewest parts of at most `most`, as evenly as it can."""
    return math.ceil(total / math.ceil(total / most))
