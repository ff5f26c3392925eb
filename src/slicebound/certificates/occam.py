"""The `occam` certificate in a folder: it pays for the grid's symbols, and a fitted range."""

from slicebound.bounds.quantization import occam
from slicebound.certificates.folder import array
from slicebound.certificates.kind import Kind, Price
from slicebound.certificates.record import Certificate
from slicebound.errors import InputError
from slicebound.records import Arrays
from slicebound.training.quantizer import RANGES, Grid, Quantizer


def value(certificate: Certificate) -> float:
    n, nats = certificate.n, certificate.nats
    return occam(certificate.errors / n, nats, n, certificate.delta, certificate.options)


def evidence(certificate: Certificate, run: Arrays) -> Arrays:
    grid = _grid(certificate)
    quantizer = grid.quantizer(run["weights"])
    fitted = {"range": quantizer.range} if grid.is_fitted else {}
    return {"symbols": quantizer.symbols(run["weights"])} | fitted


def price(certificate: Certificate, arrays: Arrays) -> Price:
    grid, symbols = _grid(certificate), array(arrays, "symbols", (certificate.d,), "i")
    if not 0 <= symbols.min() <= symbols.max() < grid.levels:
        raise InputError(f"The symbols do not lie on a grid of {grid.levels} levels.")
    quantizer = Quantizer(grid.levels, _listed_range(arrays) if grid.is_fitted else grid.range)
    return Price(float(grid.code_length(symbols)), quantizer.decode(symbols))


def _listed_range(arrays: Arrays) -> float:
    """Any other number could hold information about the rows, in digits that nothing pays for."""
    if (fitted := array(arrays, "range", (1,)).item()) not in RANGES:
        raise InputError(f"The grid's range, {fitted}, is not among those that it pays for.")
    return fitted


def _grid(certificate: Certificate) -> Grid:
    if certificate.grid is None:
        raise InputError("An occam certificate needs a grid, and `levels` names none.")
    return certificate.grid


KIND = Kind(value, "every setting that you might have reported", price, evidence)
