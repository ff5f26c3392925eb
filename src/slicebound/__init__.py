"""Sliced mutual-information generalization bounds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slicebound.api.predictions import certify_predictions
    from slicebound.api.results import Results, load
    from slicebound.api.running import run
    from slicebound.certificates.check import check
    from slicebound.certificates.model import load_model
    from slicebound.claims.planning import rows_needed
    from slicebound.errors import InputError, SliceboundError

__version__ = "0.3.0"
__all__ = [
    "InputError",
    "Results",
    "SliceboundError",
    "certify_predictions",
    "check",
    "load",
    "load_model",
    "rows_needed",
    "run",
]
_SUBPACKAGES = ("bounds", "information", "reader")
_MODULES = {
    "run": "api.running",
    "load": "api.results",
    "Results": "api.results",
    "load_model": "certificates.model",
    "check": "certificates.check",
    "certify_predictions": "api.predictions",
    "rows_needed": "claims.planning",
    "InputError": "errors",
    "SliceboundError": "errors",
}


def __getattr__(name: str) -> Any:
    """Load each public name on first use, so that importing slicebound stays quick."""
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES, "__version__"]
