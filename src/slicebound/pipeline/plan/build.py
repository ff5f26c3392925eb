"""An earlier release's path to `build_plan`."""

from slicebound.plan.build import build_plan

__all__ = ["build_plan"]
