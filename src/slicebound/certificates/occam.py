"""The `occam` certificate in a folder: it pays for the grid's symbols, and a fitted range."""

from slicebound.bounds.quantization import occam
from slicebound.certificates.experiment import TrainedCertificate
from slicebound.certificates.folder import array
from slicebound.certificates.rule import Price, Rule
from slicebound.certificates.trained import Trained
from slicebound.claims.families import Claim, claims_about
from slicebound.claims.outcomes import Outcomes
from slicebound.errors import InputError
from slicebound.records import Arrays
from slicebound.training.quantizer import RANGES, Grid, Quantizer


def claims(certificate: TrainedCertificate, outcomes: Outcomes) -> tuple[Claim, ...]:
    n, nats = certificate.n, certificate.nats
    if outcomes.texts:
        return claims_about(outcomes, certificate.delta, certificate.options, nats=nats)
    value = occam(certificate.errors / n, nats, n, certificate.delta, certificate.options)
    return certificate.claiming(value)


def evidence(certificate: TrainedCertificate, run: Arrays) -> Arrays:
    grid = _grid(certificate)
    quantizer = grid.quantizer(run["weights"])
    fitted = {"range": quantizer.range} if grid.is_fitted else {}
    return {"symbols": quantizer.symbols(run["weights"])} | fitted


def price(certificate: TrainedCertificate, arrays: Arrays) -> Price:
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


def _grid(certificate: TrainedCertificate) -> Grid:
    if certificate.grid is None:
        raise InputError("An occam certificate needs a grid, and `levels` names none.")
    return certificate.grid


KIND = Trained(
    Rule(claims, "every setting that you might have reported", price=price, evidence=evidence)
)
