"""The `slicebound` command, with one module for each of its own commands."""

from slicebound.cli.entry import main

__all__ = ["main"]
