"""A first, tiny kernel, which shows whether this machine can run any."""

import numpy as np
from llvmlite import binding

from slicebound.kernels.compiler.memory import Memory
from slicebound.kernels.compiler.program import Program, run


def check() -> None:
    """Raise whatever goes wrong."""
    # Where a security policy forbids executable memory, calling a kernel would end the process.
    binding.check_jit_execution()
    x = np.linspace(1, 2, 16, dtype=np.float32)
    out = np.zeros_like(x)
    run(_sample, x, out)
    if not np.allclose(out, np.exp(x) + x * np.log(x)):
        raise ArithmeticError("a trial kernel gave wrong numbers")


def _sample(program: Program, x: Memory, out: Memory) -> None:
    out.write(x.read().exp().plus_product(x.read(), x.read().log()))
