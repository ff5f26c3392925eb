"""The mark of each guarantee, and the colors, as the mappings that seaborn draws by.

A guarantee has a thick line and a filled marker, an estimate a dashed line and an open marker,
and a measurement a thin line and a small marker. So color is never needed to tell them apart.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import seaborn
from matplotlib import rcParams, rcParamsDefault
from matplotlib.colors import to_rgb
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path

from slicebound.figures.arrangement import ROLES, Series
from slicebound.figures.kinds import Content
from slicebound.figures.plots import GUARANTEES, Curve

Color = Any
# The strong colors of seaborn's palette for color-blind readers.
HUES = [seaborn.color_palette("colorblind")[index] for index in (0, 3, 2, 4, 1, 9, 5)]
# The values of a key go from dark to light, which survives printing in gray.
SHADES = {
    2: ["#14438c", "#ee8a1e"],
    3: ["#10316b", "#d1453b", "#f0b030"],
    4: ["#10286b", "#b5264f", "#1fa596", "#f2b134"],
}


@dataclass(frozen=True)
class Mark:
    """`size` and `width` are shares of the style's marker size and line width."""

    marker: Any
    size: float
    dashes: tuple[float, ...] = ()
    width: float = 0.65
    is_open: bool = False

    def weights(self, color: Color) -> dict[str, Any]:
        """The properties of a line that seaborn does not map."""
        return {
            "linewidth": self.width * rcParams["lines.linewidth"],
            "markersize": self.size * rcParams["lines.markersize"],
            "markerfacecolor": rcParams["axes.facecolor"] if self.is_open else color,
            "markeredgecolor": color,
            "markeredgewidth": 0.65 * rcParams["lines.linewidth"],
        }

    def look(self, color: Color) -> dict[str, Any]:
        """All of them, for a line that is drawn without seaborn."""
        line = (0, self.dashes) if self.dashes else "-"
        return self.weights(color) | {"color": color, "marker": self.marker, "linestyle": line}


def _strokes(marker: str) -> Path:
    """As a path, since seaborn refuses named markers without a face beside those with one."""
    style = MarkerStyle(marker)
    return style.get_path().transformed(style.get_transform())


STROKES = {marker: _strokes(marker) for marker in "34+12"}
DASHED, DOTTED, BROKEN = (4, 2), (1, 1.6), (6, 1.6, 1, 1.6)
BY_ROLE = {
    "certified": [Mark(star, 1.7, width=1.1) for star in ("*", (8, 1, 0), (3, 1, 0), (4, 1, 0))],
    "analytic": [
        Mark(marker, size, width=1.1)
        for marker, size in (("s", 0.9), ("D", 0.8), ("P", 1.1), ("p", 1.1), ("d", 1), ("H", 1))
    ],
    "estimate": [Mark(marker, 1.1, DASHED, 0.85, is_open=True) for marker in "o^v><ph"],
    "measured": [Mark(marker, 0.7) for marker in "<>o^v"],
    "reference": [Mark(marker, 1.3) for marker in STROKES.values()],
}
BY_COLUMN = {
    "gap": Mark("o", 0.6),
    "test_risk": Mark("^", 0.75),
    "train_risk": Mark("v", 0.75, DOTTED),
    "unseen_risk": Mark(">", 0.75, BROKEN),
    "control": Mark("o", 0.6, DOTTED),
    "exact": Mark(STROKES["+"], 1.3),
    "floor": Mark(STROKES["2"], 1.3, BROKEN),
    "ceiling": Mark(STROKES["1"], 1.3, (9, 1.6, 1, 1.6, 1, 1.6)),
}
# The share of ink in the columns that take no hue.
GRAYS = {"gap": 1, "test_risk": 1, "exact": 1, "train_risk": 0.55, "floor": 0.55, "ceiling": 0.55}


class Marks:
    """Those of one figure, so that a curve looks the same in all of its panels."""

    def __init__(self, content: Content) -> None:
        cycle, count = rcParams["axes.prop_cycle"], len(content.colors)
        own = [] if cycle == rcParamsDefault["axes.prop_cycle"] else cycle.by_key().get("color", [])
        shades = SHADES.get(max(count, 2)) or seaborn.color_palette("viridis", count)
        self.shades = dict(zip(content.colors, own if count <= len(own) else shades, strict=False))
        self.of: dict[Curve, Mark] = {}
        self.hues: dict[Curve, Color] = {}
        hues, names = own or HUES, dict[str, int]()
        curves = dict.fromkeys(one.curve for panel in content.panels for one in panel.series)
        for curve in sorted(curves, key=lambda curve: ROLES.index(curve.role)):
            self.of[curve] = self._unused(curve)
            if self.shades or curve.column in GRAYS:
                self.hues[curve] = ink(1 if self.shades else GRAYS[curve.column])
            else:
                self.hues[curve] = hues[names.setdefault(curve.name, len(names)) % len(hues)]

    def color(self, series: Series) -> Color:
        return self.shades.get(series.color, self.hues[series.curve])

    def _unused(self, curve: Curve) -> Mark:
        """When its role has no marker left, they come round again, and the hue must tell."""
        choices = [BY_COLUMN[curve.column]] if curve.column in BY_COLUMN else []
        used = [
            mark.marker
            for other, mark in self.of.items()
            if other.role == curve.role or {other.role, curve.role}.isdisjoint(GUARANTEES)
        ]
        return min(choices + BY_ROLE[curve.role], key=lambda mark: used.count(mark.marker))


def cross() -> dict[str, Any]:
    """The look of a flagged value."""
    return Mark("x", 1.8).look(ink()) | {"linestyle": "none", "markeredgewidth": 0.6, "zorder": 3}


def ink(share: float = 1) -> Color:
    text, paper = to_rgb(rcParams["text.color"]), to_rgb(rcParams["axes.facecolor"])
    return tuple(share * np.array(text) + (1 - share) * np.array(paper))
