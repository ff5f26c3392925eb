from dataclasses import dataclass

import pytest

from slicebound.kernels.compiler import processor

HOST = processor.host()


@dataclass(frozen=True)
class Imitation(processor.Processor):
    """Code that is tiled for other registers, which LLVM then fits to those of this processor."""

    register_bytes: int = 0
    registers: int = 0


# Each register width is tiled differently. A processor can run the code for its narrower kin.
NARROWER = {
    "+avx512f": processor.Processor("x86-64-v3", "+avx,+avx2,+fma"),
    "+sse2": processor.Processor("x86-64", ""),
}
TARGETS = [HOST, *(kin for needed, kin in NARROWER.items() if needed in HOST.features.split(","))]
AVX512_AND_NEON = [Imitation(HOST.name, HOST.features, size, 32) for size in (64, 16)]


def described(target):
    return f"{target.registers} of {target.register_bytes} bytes"


@pytest.fixture(params=TARGETS, ids=described)
def each_register_width(request, monkeypatch):
    monkeypatch.setattr(processor, "host", lambda: request.param)


@pytest.fixture
def registers_by_seed(seed, monkeypatch):
    """Random cases take turns among all kinds of registers."""
    targets = TARGETS + AVX512_AND_NEON
    monkeypatch.setattr(processor, "host", lambda: targets[seed % len(targets)])
