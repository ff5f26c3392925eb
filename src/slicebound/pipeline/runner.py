"""An earlier release's path to `compute`."""

from slicebound.execution.runner import compute

__all__ = ["compute"]
