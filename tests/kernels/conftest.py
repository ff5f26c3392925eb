import pytest

from slicebound.kernels import processor

HOST = processor.host()
# Each register width is tiled differently. A processor can run the code for its narrower kin.
NARROWER = {
    "+avx512f": processor.Processor("x86-64-v3", "+avx,+avx2,+fma"),
    "+sse2": processor.Processor("x86-64", ""),
}
TARGETS = [HOST, *(kin for needed, kin in NARROWER.items() if needed in HOST.features.split(","))]


@pytest.fixture(params=TARGETS, ids=lambda target: f"{target.register_bytes} bytes")
def each_register_width(request, monkeypatch):
    monkeypatch.setattr(processor, "host", lambda: request.param)
