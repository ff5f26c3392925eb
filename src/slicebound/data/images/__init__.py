"""The readers of pictures."""

from slicebound.data.images.reader import load

__all__ = ["load"]
