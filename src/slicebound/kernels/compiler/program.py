"""Turning a Python description of a kernel into a function of NumPy arrays.

A description runs once for each layout of its arrays, and writes the instructions. So a `for` over
`program.loop` becomes a loop in the kernel, and any other `for` is unrolled. Nothing is kept on
disk: each job compiles for the node that it runs on.
"""

import ctypes
import math
import sys
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from llvmlite import binding, ir

from slicebound.kernels.compiler import processor
from slicebound.kernels.compiler.memory import Memory
from slicebound.kernels.compiler.values import INTEGER, Index, Row, Span
from slicebound.records import Array

NUMBERS = {np.dtype(np.float32): ir.FloatType(), np.dtype(np.float64): ir.DoubleType()}
POINTER, BYTE = ir.PointerType(), ir.IntType(8)
CACHE_LINE = 64

Layout = tuple[np.dtype, tuple[int, ...], tuple[int, ...]]
"""An array's type, shape, and strides in bytes."""


class Program:
    """A kernel while it is written. All of its arrays hold one type of float."""

    def __init__(self, layouts: tuple[Layout, ...], target: processor.Processor) -> None:
        (dtype,) = {layout[0] for layout in layouts}
        self.number, self.lanes = NUMBERS[dtype], target.register_bytes // dtype.itemsize
        self.registers = target.registers
        self.module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [POINTER] * (1 + len(layouts)))
        function = ir.Function(self.module, signature, "kernel")
        self.code = ir.IRBuilder(function.append_basic_block())
        self._loop_table, *addresses = function.args
        self._arrays = [
            self._memory(address, shape, tuple(step // dtype.itemsize for step in strides))
            for address, (_, shape, strides) in zip(addresses, layouts, strict=True)
        ]

    def arrays(self, loops: int) -> Iterator[list[Memory]]:
        """The arrays, inside a loop for each of the leading axes that `run` left out of them."""
        if not loops:
            yield self._arrays
            return
        code, width = self.code, 1 + len(self._arrays)
        places = (INTEGER(place) for place in range((loops - 1) * width, loops * width))
        count, *strides = (
            code.load(code.gep(self._loop_table, [place], source_etype=INTEGER), typ=INTEGER)
            for place in places
        )
        for outer in self.arrays(loops - 1):
            for turn in self.loop(Index(code, count, sys.maxsize)):
                steps = (code.mul(turn.value, stride) for stride in strides)
                yield [
                    replace(one, address=code.gep(one.address, [step], source_etype=BYTE))
                    for one, step in zip(outer, steps, strict=True)
                ]

    def loop(self, stop: int | Index, step: int = 1) -> Iterator[Index]:
        """range(0, stop, step), for a positive `stop`."""
        code, before, body = self.code, self.code.block, self.code.append_basic_block()
        if isinstance(stop, int):
            stop = Index(code, INTEGER(stop), stop)
        code.branch(body)
        code.position_at_end(body)
        counter = code.phi(INTEGER)
        counter.add_incoming(INTEGER(0), before)
        yield Index(code, counter, range(0, stop.largest, step)[-1])
        following, after = code.add(counter, INTEGER(step)), code.append_basic_block()
        counter.add_incoming(following, code.block)
        code.cbranch(code.icmp_signed("<", following, stop.value), body, after)
        code.position_at_end(after)

    def spans(self, total: int, size: int) -> Iterator[Span]:
        """A loop over whole spans of `size`, and then what is left of `total`."""
        whole = total - total % size
        if whole:
            for start in self.loop(whole, size):
                yield Span(start, size)
        if whole < total:
            yield Span(whole, total - whole)

    def scratch(self, rows: int, columns: int) -> Memory:
        """A matrix that belongs to the kernel. Each row starts on a register's boundary."""
        stride = self.padded(columns)
        kind = ir.ArrayType(self.number, rows * stride)
        storage = ir.GlobalVariable(self.module, kind, self.module.get_unique_name("scratch"))
        storage.linkage, storage.initializer, storage.align = "internal", kind(None), CACHE_LINE
        storage.type = POINTER
        return self._memory(storage, (rows, columns), (stride, 1))

    def variable(self, size: int, start: Row | float = 0) -> Memory:
        """A row that stays in registers."""
        with self.code.goto_entry_block():
            address = self.code.alloca(ir.ArrayType(self.number, size))
        address.type = POINTER
        row = self._memory(address, (size,), (1,))
        row.write(start)
        return row

    def padded(self, size: int) -> int:
        return self.lanes * math.ceil(size / self.lanes)

    def _memory(
        self, address: ir.Value, shape: tuple[int, ...], strides: tuple[int, ...]
    ) -> Memory:
        return Memory(self.code, address, self.number, self.lanes, shape, strides)


def lanes(dtype: np.dtype) -> int:
    """How many such numbers a register holds here."""
    return processor.host().register_bytes // dtype.itemsize


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """Zeros that start on a cache line, so that no register's load spans two."""
    count = math.prod(shape)
    spacious = np.zeros(count + CACHE_LINE // dtype.itemsize, dtype)
    start = -spacious.ctypes.data % CACHE_LINE // dtype.itemsize
    return spacious[start : start + count].reshape(shape)


def run(
    description: Callable[..., None], *arrays: Array, loops: int = 0, **constants: Hashable
) -> None:
    """Run the kernel that `description(program, *arrays, **constants)` writes.

    The description does not see the first `loops` axes, and is repeated along them. They broadcast,
    and their lengths may change without compiling again.
    """
    layouts = tuple((array.dtype, array.shape[loops:], array.strides[loops:]) for array in arrays)
    table: list[int] = []
    for axis in range(loops):
        count, *others = {array.shape[axis] for array in arrays} - {1} or {1}
        if others:
            raise ValueError(f"A kernel cannot loop over the lengths {[count, *others]} at once.")
        if count == 0:
            return
        table += [count, *(array.strides[axis] * (array.shape[axis] > 1) for array in arrays)]
    kernel, _engine = _compiled(description, layouts, loops, processor.host(), **constants)
    kernel((ctypes.c_int64 * len(table))(*table), *(array.ctypes.data for array in arrays))


@lru_cache(maxsize=64)
def _compiled(
    description: Callable[..., None],
    layouts: tuple[Layout, ...],
    loops: int,
    target: processor.Processor,
    **constants: Hashable,
) -> tuple[Callable[..., None], binding.ExecutionEngine]:
    program = Program(layouts, target)
    for arrays in program.arrays(loops):
        description(program, *arrays, **constants)
    program.code.ret_void()
    engine = target.compile(program.module)
    # A PYFUNCTYPE keeps the interpreter's lock, so two threads never share the scratch memory.
    signature = ctypes.PYFUNCTYPE(None, *[ctypes.c_void_p] * (1 + len(layouts)))
    return signature(engine.get_function_address("kernel")), engine
