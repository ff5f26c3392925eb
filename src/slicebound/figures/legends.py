"""One legend for all panels: below a figure of ours, or where it hides no point of a user's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from slicebound.figures import words
from slicebound.figures.kinds import Content
from slicebound.figures.lettering import PLAIN, Font
from slicebound.figures.marks import Mark, Marks, cross

Entries = list[tuple[Line2D, str]]
# In font sizes.
SPACING = {"handlelength": 2.6, "handletextpad": 0.5, "columnspacing": 1.4, "labelspacing": 0.3}
# The largest share of the axes' height that is cleared for the legend.
MOST_LEGEND = 0.55


def stack(figure: Figure, content: Content) -> float:
    """Stack notes and legends from the bottom edge up, and return their height in points."""
    font, middle, floor = Font("legend.fontsize"), figure.get_figwidth() / 2, 3.0
    inches, room = figure.dpi_scale_trans, 72 * figure.get_figwidth() - 2 * font.size
    if content.notes:
        note = middle, floor / 72, font.wrapped(" ".join(content.notes), room)
        text = figure.text(*note, transform=inches, ha="center", va="bottom", size=0.9 * font.size)
        floor += text.get_window_extent().height * 72 / figure.dpi + 3
    for entries in filter(None, reversed(_entries(content))):
        place = {"bbox_to_anchor": (middle, floor / 72), "bbox_transform": inches}
        tight = {"loc": "lower center", "borderaxespad": 0, "borderpad": 0.2}
        legend = _in_columns(figure, entries, room, **place, **tight)
        floor += legend.get_window_extent().height * 72 / figure.dpi + 3
    return floor


def add(given: Sequence[Axes], content: Content) -> None:
    """In a free place of the first axes, or else below the figure, or else above the points."""
    entries, first = [one for group in _entries(content) for one in group], given[0]
    if not (entries or content.notes):
        return
    figure = first.figure
    # Only such a layout leaves room for a legend outside the axes.
    has_layout = isinstance(figure, Figure) and figure.get_constrained_layout()
    if has_layout:
        figure.figure.draw_without_rendering()
    note = Font("legend.fontsize").wrapped(" ".join(content.notes), inside(first)[0])
    small = {"fontsize": "small", "title": note or None, "title_fontsize": "x-small"}
    legend = _legend(first, entries, **small)
    box = legend.get_window_extent()
    dots = (line.get_transform().transform(line.get_xydata()) for line in first.lines)
    if box.width <= first.bbox.width and not any(map(box.count_contains, dots)):
        return
    if has_layout and len(figure.axes) == len(given) and not figure.legends:
        legend.remove()
        whole, below = figure.figure, {"loc": "outside lower center", "frameon": False}
        # Its letters are small, so more of them fit.
        legend = _in_columns(whole, entries, 1.14 * 72 * whole.get_figwidth(), **small, **below)
        whole.set_figheight(whole.get_figheight() + legend.get_window_extent().height / whole.dpi)
    elif not content.panels[0].lies and (share := box.height / first.bbox.height) < MOST_LEGEND:
        # The new room gets no ticks, which could say 120% accuracy.
        (low, high), edge = first.get_ylim(), first.transAxes.transform((0, 1 / (0.97 - share)))
        top = first.transData.inverted().transform(edge)[1]
        ticks = [tick for tick in first.get_yticks() if low <= tick <= high]
        for axes, panel in zip(given, content.panels, strict=False):
            if panel.quantity == content.panels[0].quantity and not panel.lies:
                axes.set(yticks=ticks, ylim=(low, top))


def inside(axes: Axes) -> tuple[float, float]:
    """The axes' width and height in points."""
    return axes.bbox.width * 72 / axes.figure.dpi, axes.bbox.height * 72 / axes.figure.dpi


def _entries(content: Content) -> tuple[Entries, Entries]:
    """Those of the curves, and those of the colors. A list names its series itself."""
    marks, panels = Marks(content), content.panels
    drawn = [(panel.form, one) for panel in panels if panel.form != "list" for one in panel.series]
    curves = []
    for curve, mark in marks.of.items():
        if forms := {
            "level" if one.is_level else form for form, one in drawn if one.curve == curve
        }:
            look = mark.look(marks.hues[curve])
            look |= {} if forms & {"lines", "level"} else {"linestyle": "none"}
            look |= {"marker": "none"} if forms == {"level"} else {}
            curves.append((Line2D([], [], **look), curve.label))
    if raised := words.flags(point.flag for panel in panels for point in panel.points):
        curves.append((Line2D([], [], **cross()), f"flagged: {raised}"))
    swatch = Mark("none", 0, width=3)
    return curves, [
        (Line2D([], [], **swatch.look(shade), solid_capstyle="butt"), content.words.setting(color))
        for color, shade in marks.shades.items()
        if any(one.color == color for _, one in drawn)
    ]


def _in_columns(figure: Figure, entries: Entries, room: float, **options: Any) -> Legend:
    """In the fewest rows that fit. A legend fills its columns in turn, the longer ones first."""
    font = Font("legend.fontsize")
    handle = (SPACING["handlelength"] + SPACING["handletextpad"]) * font.size
    entries = [(line, font.wrapped(label, room - handle)) for line, label in entries]
    widths, count = [handle + 1.02 * font.width(label) for _, label in entries], 1
    for rows in range(1, len(widths) + 1):
        count = math.ceil(len(widths) / rows)
        needed = sum(map(max, np.array_split(widths, count)))
        if needed + (count - 1) * SPACING["columnspacing"] * font.size <= room:
            break
    return _legend(figure, entries, ncols=count, **SPACING, **options)


def _legend(holder: Axes | Figure, entries: Entries, **options: Any) -> Legend:
    legend = holder.legend([one for one, _ in entries], [text for _, text in entries], **options)
    for text in (*legend.get_texts(), legend.get_title()):
        text.set(**PLAIN)
    return legend
