"""Break text to fit its room, which no layout engine does."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties

# A user's text is never a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
MEASURING_DPI = 288


class Font:
    """The current style's font at the size of one of its keys. Lengths are in points."""

    def __init__(self, size_key: str, weight_key: str = "font.weight") -> None:
        style: Any = matplotlib.rcParams
        self.properties = FontProperties(size=style[size_key], weight=style[weight_key])
        self.size = self.properties.get_size_in_points()

    def width(self, text: str) -> float:
        return max(_width(line, self.properties) for line in text.split("\n"))

    def wrapped(self, text: str, room: float) -> str:
        """Broken after a comma if that will do, else between words, and else anywhere."""
        return "\n".join(self._broken(line, room, (", ", " ", "")) for line in text.split("\n"))

    def spaced(self, labels: Mapping[float, str]) -> list[float]:
        """Of labels by their place along a line, those that clear each other, with both ends."""
        (first, *others), kept = sorted(labels), list[float]()

        def clear(left: float, right: float) -> bool:
            half = (self.width(labels[left]) + self.width(labels[right])) / 2
            return right - left > half + self.size / 3

        for place in others:
            if clear(kept[-1] if kept else first, place) and (
                place == others[-1] or clear(place, others[-1])
            ):
                kept.append(place)
        return [first, *kept]

    def _broken(self, text: str, room: float, joints: tuple[str, ...]) -> str:
        if not joints or self.width(text) <= room:
            return text
        joint, lines = joints[0], list[str]()
        for piece in text.split(joint) if joint else text:
            if lines and self.width(lines[-1] + joint + piece + joint.strip()) <= room:
                lines[-1] += joint + piece
            else:
                lines[-1:] = [line + joint.strip() for line in lines[-1:]]
                lines += self._broken(piece, room, joints[1:]).split("\n")
        return "\n".join(lines)


@lru_cache(1024)
def _width(line: str, font: FontProperties) -> float:
    dots = RendererAgg(1, 1, MEASURING_DPI).get_text_width_height_descent(line, font, False)[0]
    return dots * 72 / MEASURING_DPI
