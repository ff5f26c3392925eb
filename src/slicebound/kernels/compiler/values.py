"""Numbers in a kernel's registers. Arithmetic on them writes instructions, and computes nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from llvmlite import ir

INTEGER = ir.IntType(64)
LANE = ir.IntType(32)


@dataclass(frozen=True)
class Index:
    """An integer that is known only when the kernel runs, and lies between 0 and `largest`."""

    code: ir.IRBuilder
    value: ir.Value
    largest: int

    def __add__(self, step: "int | Index") -> "Index":
        if isinstance(step, Index):
            total = self.code.add(self.value, step.value)
            return Index(self.code, total, self.largest + step.largest)
        if step < 0:
            raise IndexError("A step back could make an index negative.")
        if step == 0:
            return self
        return Index(self.code, self.code.add(self.value, INTEGER(step)), self.largest + step)

    def __mul__(self, factor: int) -> "Index":
        if factor < 0:
            raise IndexError("A negative factor could make an index negative.")
        return Index(self.code, self.code.mul(self.value, INTEGER(factor)), self.largest * factor)


@dataclass(frozen=True)
class Span:
    """`size` consecutive positions."""

    start: Index | int
    size: int

    def places(self) -> list[Index | int]:
        return [self.start + place for place in range(self.size)]


@dataclass(frozen=True)
class Row:
    """A few floats, in `pieces` of one register each. A row of one number broadcasts."""

    code: ir.IRBuilder
    pieces: tuple[ir.Value, ...]

    def __add__(self, other: "Row | float") -> "Row":
        return self._map(self.code.fadd, other)

    def __sub__(self, other: "Row | float") -> "Row":
        return self._map(self.code.fsub, other)

    def __mul__(self, other: "Row | float") -> "Row":
        return self._map(self.code.fmul, other)

    def __truediv__(self, other: "Row | float") -> "Row":
        return self._map(self.code.fdiv, other)

    def plus_product(self, left: "Row", right: "Row") -> "Row":
        return left._map(self._intrinsic("fmuladd"), right, self)

    def spread(self, count: int) -> "Row":
        """A single number in each of `count` lanes."""
        (piece,) = self.pieces
        return Row(self.code, (shuffle(self.code, piece, piece, [0] * count),))

    def exp(self) -> "Row":
        return self._map(self._intrinsic("exp"))

    def log(self) -> "Row":
        return self._map(self._intrinsic("log"))

    def maximum(self, other: "Row | float") -> "Row":
        """A NaN in this row stays, so that a diverged run is seen to have diverged."""
        code = self.code
        return self._map(lambda a, b: code.select(code.fcmp_ordered("<", a, b), b, a), other)

    def maximum_or_nan(self, other: "Row") -> "Row":
        """A NaN in either row stays."""
        code, larger = self.code, self.maximum(other)
        return larger._map(lambda a, b: code.select(code.fcmp_unordered("uno", b, b), b, a), other)

    def where_below(self, value: "Row", limit: "Row") -> "Row":
        """This row where value < limit, and 0 elsewhere."""

        def gated(piece: ir.Value, low: ir.Value, high: ir.Value) -> ir.Value:
            return self.code.select(self.code.fcmp_ordered("<", low, high), piece, piece.type(None))

        return self._map(gated, value, limit)

    def where_positive(self, gate: "Row") -> "Row":
        """0 where gate ≤ 0, and this row elsewhere: a gradient on its way back through a ReLU."""

        def gated(piece: ir.Value, by: ir.Value) -> ir.Value:
            zero = piece.type(None)
            return self.code.select(self.code.fcmp_ordered("<=", by, zero), zero, piece)

        return self._map(gated, gate)

    def sum(self) -> "Row":
        return self._fold(Row.__add__)

    def max(self) -> "Row":
        return self._fold(Row.maximum)

    def _fold(self, combine: Callable[["Row", "Row"], "Row"]) -> "Row":
        """Combine pieces of equal length, and halve the longest, until one number is left."""
        pieces = list(self.pieces)
        while True:
            count = max(piece.type.count for piece in pieces)
            longest = (Row(self.code, (piece,)) for piece in pieces if piece.type.count == count)
            (whole,) = reduce(combine, longest).pieces
            if count == 1:
                return Row(self.code, (whole,))
            halves = range(count // 2), range(count // 2, count)
            pieces = [piece for piece in pieces if piece.type.count < count]
            pieces += [shuffle(self.code, whole, whole, list(half)) for half in halves]

    def _map(self, operation: Callable[..., ir.Value], *others: "Row | float") -> "Row":
        single = ir.VectorType(self.pieces[0].type.element, 1)
        operands = [
            row.pieces if isinstance(row, Row) else (single([float(row)]),)
            for row in (self, *others)
        ]
        counts = max([piece.type.count for piece in pieces] for pieces in operands)
        for place, pieces in enumerate(operands):
            if len(pieces) == 1 and pieces[0].type == single:
                spread = {
                    count: shuffle(self.code, pieces[0], pieces[0], [0] * count)
                    for count in sorted(set(counts))
                }
                operands[place] = tuple(spread[count] for count in counts)
        return Row(self.code, tuple(operation(*parts) for parts in zip(*operands, strict=True)))

    def _intrinsic(self, name: str) -> Callable[..., ir.Value]:
        def call(*operands: ir.Value) -> ir.Value:
            kind, module = operands[0].type, self.code.module
            full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
            function = module.globals.get(full_name) or ir.Function(
                module, ir.FunctionType(kind, [kind] * len(operands)), full_name
            )
            return self.code.call(function, operands)

        return call


def shuffle(code: ir.IRBuilder, first: ir.Value, second: ir.Value, lanes: list[int]) -> ir.Value:
    """The numbers at `lanes` of two pieces laid end to end."""
    return code.shuffle_vector(first, second, ir.VectorType(LANE, len(lanes))(lanes))
