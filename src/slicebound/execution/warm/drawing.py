"""Importing this loads seaborn without SciPy's statistics, which are slow and serve no figure."""

import sys
from importlib import import_module

if "scipy.stats" not in sys.modules:
    sys.modules["scipy.stats"] = None  # type: ignore[assignment]
    try:
        import_module("seaborn")
    finally:
        del sys.modules["scipy.stats"]
