"""Arrays as a kernel sees them.

Every index is checked against the shape while the kernel is written, so the machine code needs no
checks and cannot leave its arrays.
"""

import math
from dataclasses import dataclass, replace

from llvmlite import ir

from slicebound.kernels.compiler.values import INTEGER, Index, Row, Span

Position = int | Index | Span
Key = Position | tuple[Position, ...]


class _VolatileLoad(ir.LoadInstr):
    """One that keeps its place among the others. llvmlite has no option for it."""

    def descr(self, buf: list[str]) -> None:
        super().descr(buf)
        buf[-1] = buf[-1].replace("load", "load volatile", 1)


@dataclass(frozen=True)
class Memory:
    """`strides` count numbers, and one register holds `lanes` of them.

    `memory[key]` is a view. Reading and assigning move one number, or one contiguous row.
    """

    code: ir.IRBuilder
    address: ir.Value
    number: ir.Type
    lanes: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def __getitem__(self, key: Key) -> "Memory":
        positions = key if isinstance(key, tuple) else (key,)
        address, shape, strides = self.address, [], []
        for axis, position in enumerate(positions):
            span = position if isinstance(position, Span) else Span(position, 1)
            start = span.start
            largest = start.largest if isinstance(start, Index) else start
            if not 0 <= largest <= self.shape[axis] - span.size:
                raise IndexError(f"A kernel would leave axis {axis} of shape {self.shape}.")
            if isinstance(start, Index):
                address = self._moved(
                    address, self.code.mul(start.value, INTEGER(self.strides[axis]))
                )
            elif start:
                address = self._moved(address, INTEGER(start * self.strides[axis]))
            if isinstance(position, Span):
                shape.append(span.size)
                strides.append(self.strides[axis])
        rest = slice(len(positions), None)
        return replace(
            self,
            address=address,
            shape=(*shape, *self.shape[rest]),
            strides=(*strides, *self.strides[rest]),
        )

    def __setitem__(self, key: Key, row: Row | float) -> None:
        self[key].write(row)

    @property
    def transposed(self) -> "Memory":
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1])

    def matrix(self, rows: int, columns: int) -> "Memory":
        """A row of memory, read as a matrix in row order."""
        if self.shape != (rows * columns,):
            raise IndexError(f"Shape {self.shape} is no {rows} by {columns} matrix.")
        return self.split(rows)

    def split(self, parts: int) -> "Memory":
        """With the first axis as two, of which the first has `parts` places."""
        each = self.shape[0] // parts
        shape, strides = (parts, each, *self.shape[1:]), (each * self.strides[0], *self.strides)
        return replace(self, shape=shape, strides=strides)

    def rows(self) -> list["Memory"]:
        return [self[place] for place in range(self.shape[0])]

    def add(self, row: Row) -> None:
        self.write(self.read() + row)

    def read(self) -> Row:
        loads = (self.code.load(at, align=4, typ=kind) for at, kind in self._pieces())
        return Row(self.code, tuple(loads))

    def read_in_turn(self) -> Row:
        """For the factors of a product whose sums fill the registers.

        LLVM would start all of their loads early, and put sums aside in memory to make room.
        """
        block, loads = self.code.block, []
        for at, kind in self._pieces():
            loads.append(_VolatileLoad(block, at, typ=kind))
            loads[-1].align = 4
        block.instructions += loads
        self.code.position_at_end(block)
        return Row(self.code, tuple(loads))

    def write(self, row: Row | float) -> None:
        places = self._pieces()
        pieces = row.pieces if isinstance(row, Row) else [kind(float(row)) for _, kind in places]
        for piece, (at, kind) in zip(pieces, places, strict=True):
            if piece.type != kind:
                raise IndexError(f"A kernel would write {piece.type} over {kind}.")
            self.code.store(piece, at, align=4)

    def _pieces(self) -> list[tuple[ir.Value, ir.VectorType]]:
        size = math.prod(self.shape)
        if size > 1 and self.strides != (1,):
            raise IndexError(f"A kernel moves contiguous rows, not strides {self.strides}.")
        return [
            (
                self._moved(self.address, INTEGER(start)) if start else self.address,
                ir.VectorType(self.number, min(self.lanes, size - start)),
            )
            for start in range(0, size, self.lanes)
        ]

    def _moved(self, address: ir.Value, numbers: ir.Value) -> ir.Value:
        return self.code.gep(address, [numbers], inbounds=True, source_etype=self.number)
