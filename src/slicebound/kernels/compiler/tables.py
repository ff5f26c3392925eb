"""Whole numbers that are worked out beforehand and built into a kernel, to find pixels by."""

import numpy as np
from llvmlite import ir

from slicebound.kernels.compiler.program import POINTER, Program
from slicebound.kernels.compiler.values import INTEGER, Index
from slicebound.records import Array

ENTRY = ir.IntType(32)


class Table:
    """Positions, flattened. `table[place]` may index a `Memory`, and is checked like any index."""

    def __init__(self, program: Program, positions: Array | range) -> None:
        self.code, self.values = program.code, np.ravel(positions)
        if not 0 <= self.values.min() <= self.values.max() < 2**31:
            raise IndexError("A table holds positions from 0 to 2³¹.")
        self.largest = int(self.values.max())
        self.storage = None
        if not np.array_equal(self.values, np.arange(len(self))):
            data = bytearray(self.values.astype(np.int32).tobytes())
            kind, name = ir.ArrayType(ir.IntType(8), len(data)), program.module.get_unique_name("t")
            self.storage = storage = ir.GlobalVariable(program.module, kind, name)
            storage.linkage, storage.initializer, storage.align = "internal", kind(data), 4
            storage.global_constant, storage.type = True, POINTER

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, place: Index | int) -> Index | int:
        if not 0 <= (place.largest if isinstance(place, Index) else place) < len(self):
            raise IndexError(f"A kernel would leave a table of {len(self)} positions.")
        if isinstance(place, int):
            return int(self.values[place])
        if self.storage is None:
            return place
        address = self.code.gep(self.storage, [place.value], inbounds=True, source_etype=ENTRY)
        position = self.code.zext(self.code.load(address, typ=ENTRY), INTEGER)
        return Index(self.code, position, self.largest)
