"""The reader of tables."""

from slicebound.data.table.reader import load

__all__ = ["load"]
