"""The rows of a matrix that a kernel visits: all of them, or those that are not zero."""

from collections.abc import Iterator, Sequence

from llvmlite import ir

from slicebound.kernels.compiler.memory import Memory
from slicebound.kernels.compiler.program import Program
from slicebound.kernels.compiler.values import INTEGER, LANE, Index


class Selection:
    """All of `count` rows."""

    def __init__(self, program: Program, count: int) -> None:
        self.program, self.count = program, count

    def groups(self, size: int) -> Iterator[Sequence[Index | int]]:
        """A loop over the row numbers, at most `size` at a time. A number may come twice."""
        for span in self.program.spans(self.count, size):
            yield span.places()

    def left_out(self) -> Iterator[Index]:
        """A loop over the other row numbers, and perhaps over row 0."""
        return iter(())


class NonzeroRows(Selection):
    """Row 0, and each row that is not all 0, of a matrix without negative entries.

    Row 0 is there because every loop runs at least once.
    """

    def __init__(self, program: Program, matrix: Memory) -> None:
        code, height = program.code, matrix.shape[0]
        self.kept, self.others = _Listed(program, height), _Listed(program, height)
        for row in program.loop(height):
            total = code.extract_element(matrix[row].read().sum().pieces[0], LANE(0))
            nonzero = code.fcmp_unordered("!=", total, total.type(0))
            first = code.icmp_signed("==", row.value, INTEGER(0))
            self.kept.append_if(code.or_(nonzero, first), row)
            self.others.append_if(code.or_(code.not_(nonzero), first), row)

    def groups(self, size: int) -> Iterator[Sequence[Index | int]]:
        return self.kept.groups(size)

    def left_out(self) -> Iterator[Index]:
        for (row,) in self.others.groups(1):
            yield row


class _Listed:
    """Some of the numbers below `height`. Each may be offered once, and the first must be taken."""

    def __init__(self, program: Program, height: int) -> None:
        self.program, self.height, code = program, height, program.code
        with code.goto_entry_block():
            self.numbers = code.alloca(ir.ArrayType(INTEGER, height))
            self.count = code.alloca(INTEGER)
        code.store(INTEGER(0), self.count)

    def append_if(self, condition: ir.Value, number: Index) -> None:
        # The next number overwrites one that is not taken, which spares an unpredictable branch.
        code = self.program.code
        count = code.load(self.count)
        code.store(number.value, self._at(count))
        code.store(code.add(count, code.zext(condition, INTEGER)), self.count)

    def groups(self, size: int) -> Iterator[list[Index]]:
        code = self.program.code
        count = Index(code, code.load(self.count), self.height)
        for start in self.program.loop(count, size):
            places = [start.value]
            for step in range(1, size):
                place = (start + step).value
                inside = code.icmp_signed("<", place, count.value)
                places.append(code.select(inside, place, start.value))
            yield [Index(code, code.load(self._at(place)), self.height - 1) for place in places]

    def _at(self, place: ir.Value) -> ir.Value:
        return self.program.code.gep(self.numbers, [INTEGER(0), place])
