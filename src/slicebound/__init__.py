"""Sliced mutual-information generalization bounds."""

from importlib import import_module
from types import ModuleType

__version__ = "0.1.0"


def __getattr__(name: str) -> ModuleType:
    """Load the public subpackages on first use, so that importing slicebound stays quick."""
    if name in ("bounds", "information", "reader"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
