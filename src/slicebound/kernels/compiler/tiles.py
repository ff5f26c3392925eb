"""Sums of products where every number is a whole register: one value for each of a few points.

With the points along the register, any width of image and any number of channels fill it.
"""

from collections.abc import Iterable, Sequence

from llvmlite import ir

from slicebound.kernels.compiler.algebra import MOST_TILE_ROWS
from slicebound.kernels.compiler.memory import Memory
from slicebound.kernels.compiler.program import Program
from slicebound.kernels.compiler.values import Index, Row, shuffle

# Processors start two multiplications in a cycle, and finish each after four.
FEWEST_BUSY_SUMS = 8
# What a load and a turn of a loop add, in multiplications.
LOAD_COST, TURN_COST = 0.25, 1
# Each side of a tile needs an address, and x86-64 has 16 registers for them and all else.
MOST_ADDRESSES = 10


def tile_shape(program: Program, height: int, width: int) -> tuple[int, int]:
    """The rows and columns of the tiles that cover height × width sums in the least time."""

    def parts(total: int, size: int) -> list[tuple[int, int]]:
        return [(total // size, size), (total % size > 0, total % size)]

    def cost(shape: tuple[int, int]) -> float:
        total = 0.0
        for down, rows in parts(height, shape[0]):
            for across, columns in parts(width, shape[1]):
                busy = max(rows * columns, rows + columns, FEWEST_BUSY_SUMS)
                total += down * across * (busy + LOAD_COST * (rows + columns) + TURN_COST)
        return total

    shapes = [
        (rows, columns)
        for rows in range(1, min(height, MOST_TILE_ROWS) + 1)
        for columns in range(1, min(width, MOST_TILE_ROWS, MOST_ADDRESSES - rows) + 1)
        if rows * columns + min(rows, columns) < program.registers
    ]
    return min(shapes, key=cost)


def tile(
    program: Program,
    lefts: Sequence[Memory],
    rights: Sequence[Memory],
    terms: Iterable[tuple[Index | int, Index | int]],
    starts: Sequence[Row] | None = None,
) -> list[list[Row]]:
    """starts[i] + Σ lefts[i][a] · rights[j][b] for every i and j, over a loop of `terms` (a, b)."""
    firsts = [start.spread(program.lanes) for start in starts] if starts else [0.0] * len(lefts)
    sums = [[program.variable(program.lanes, first) for _ in rights] for first in firsts]
    for left_place, right_place in terms:
        sides = [[one[left_place] for one in lefts], [one[right_place] for one in rights]]
        lines: Sequence[Sequence[Memory]] = sums
        # The shorter side stays in registers, and the other passes through a single one.
        if len(lefts) < len(rights):
            sides, lines = sides[::-1], list(zip(*sums, strict=True))
        held = [one.read_in_turn() for one in sides[1]]
        for one, totals in zip(sides[0], lines, strict=True):
            passing = one.read_in_turn()
            for value, total in zip(held, totals, strict=True):
                total.write(total.read().plus_product(passing, value))
    return [[total.read() for total in totals] for totals in sums]


def across_lanes(rows: Sequence[Row]) -> Row:
    """The sum of each row, as one row. The rows are whole registers, and are summed together."""
    code, pieces = rows[0].code, [row.pieces[0] for row in rows]
    lanes = pieces[0].type.count
    sums = [_folded(code, pieces[start : start + lanes]) for start in range(0, len(pieces), lanes)]
    return Row(code, tuple(sums))


def _folded(code: ir.IRBuilder, pieces: list[ir.Value]) -> ir.Value:
    """Each round adds the lanes that are `distance` apart, and packs two registers into one."""
    count, lanes, distance = len(pieces), pieces[0].type.count, 1
    while distance < lanes:
        kept = [lane + lanes * bool(lane & distance) for lane in range(lanes)]
        moved = [lane ^ distance for lane in kept]
        pairs = zip(pieces[::2], [*pieces[1::2], pieces[-1]], strict=False)
        pieces = [
            code.fadd(shuffle(code, a, b, kept), shuffle(code, a, b, moved)) for a, b in pairs
        ]
        distance *= 2
    return shuffle(code, pieces[0], pieces[0], list(range(count)))
