"""Draw one panel. Seaborn draws the curves, and what it cannot show is added to them."""

import math
from typing import Any

import numpy as np
import pandas as pd
import seaborn
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation, Transform

from slicebound.figures import scales
from slicebound.figures.arrangement import Panel, Series
from slicebound.figures.kinds import Content
from slicebound.figures.lettering import PLAIN, Font
from slicebound.figures.marks import Color, Marks, cross, ink

# In marker sizes: between the series at one position, and from the first of them to the last.
SHIFT, WIDEST_SHIFT, DOT_SHIFT = 0.5, 1.8, 1.5
# Where infinite values stand, as a share of the axis.
EDGE = 0.96


def draw(
    axes: Axes, panel: Panel, content: Content, size: tuple[float, float], names: float
) -> None:
    """`size` is that of the axes, and `names` the room beside them for a dot plot's, in points."""
    along, across = (axes.yaxis, axes.xaxis) if panel.lies else (axes.xaxis, axes.yaxis)
    length, breadth = size[::-1] if panel.lies else size
    alike = [other for other in content.panels if other.quantity == panel.quantity]
    points, wish = [point for other in alike for point in other.points], alike[0].scale
    ticks = breadth / Font("ytick.labelsize").size / (4.5 if panel.lies else 1.9)
    scales.fit_values(across, points, wish, max(3, min(int(ticks), 5 if panel.lies else 7)))
    scales.fit_positions(along, panel, names if panel.lies else length)
    if panel.form != "lines":
        along.grid(panel.form == "list" and rcParams["axes.grid"])
    if panel.form in ("rows", "columns"):
        rule = axes.axhline if panel.lies else axes.axvline
        for position in list(panel.ticks)[1:]:
            rule(position - 0.5, color=ink(0.25), linewidth=0.4, linestyle="-", zorder=1)
    if end := scales.linear_part(across):
        band = axes.axvspan if panel.lies else axes.axhspan
        band(-end, end, color=ink(0.05), linewidth=0, zorder=0)

    marks, shifts = Marks(content), _shifts(axes, panel, length)
    _curves(axes, panel, marks, shifts)
    for series, shift in zip(panel.series, shifts, strict=True):
        _beside_curve(axes, panel, series, marks, shift)
    scales.label(along, panel.axis, length)
    scales.label(across, panel.quantity, breadth)
    title = Font("axes.titlesize", "axes.titleweight").wrapped(panel.title, size[0])
    axes.set_title(title, **PLAIN)


def _curves(axes: Axes, panel: Panel, marks: Marks, shifts: list[Transform]) -> None:
    """A hue is a color between two infinite values, so that no line runs across such a value."""
    curves, hues, rows = list(marks.of), dict[tuple[Color, int], int](), []
    for number, series in enumerate(panel.series):
        color, piece = marks.color(series), 0
        for position, point in series.points.items():
            piece += math.isinf(point.value)
            if math.isfinite(position + point.value):
                hue = hues.setdefault((color, piece), len(hues))
                rows.append((hue, curves.index(series.curve), position, point.value, number))
    if not rows:
        return
    before = len(axes.lines)
    seaborn.lineplot(
        pd.DataFrame(rows, columns=["hue", "curve", "position", "value", "series"]),
        x="value" if panel.lies else "position",
        y="position" if panel.lies else "value",
        hue="hue",
        palette={hue: color for (color, _), hue in hues.items()},
        style="curve",
        markers={style: mark.marker for style, mark in enumerate(marks.of.values())},
        dashes={style: mark.dashes or "" for style, mark in enumerate(marks.of.values())},
        estimator=None,
        sort=False,
        legend=False,
        ax=axes,
    )
    # Seaborn draws them by hue, and then by style.
    drawn = sorted({(hue, style, number) for hue, style, _, _, number in rows})
    for line, (_, style, number) in zip(axes.lines[before:], drawn, strict=True):
        weights = marks.of[curves[style]].weights(line.get_color())
        line.set(**weights, label=curves[style].label, in_layout=False)
        line.set_transform(axes.transData + shifts[number])
        if panel.form != "lines":
            line.set_linestyle("none")


def _beside_curve(axes: Axes, panel: Panel, series: Series, marks: Marks, shift: Transform) -> None:
    """Its intervals, flags and infinite values. A level runs right across, and has a band."""

    def add(at: Any, values: Any, where: Transform, **look: Any) -> None:
        if len(at):
            x, y = (values, at) if panel.lies else (at, values)
            look.setdefault("label", "_nolegend_")
            axes.add_artist(Line2D(x, y, transform=where + shift, in_layout=False, **look))

    color, points = marks.color(series), list(series.points.values())
    look: dict[str, Any] = marks.of[series.curve].look(color) | {"label": series.curve.label}
    at = np.array(list(series.points))
    if series.is_level:
        at, points = np.array([min(panel.ticks), max(panel.ticks)]), points * 2
    value, low, high = np.array([(point.value, point.low, point.high) for point in points]).T
    flagged, finite = np.array([bool(point.flag) for point in points]), np.isfinite(value)
    barred = finite & (low < high) & np.isfinite([low, high]).all(axis=0)
    if not series.is_level:
        ends = np.column_stack([low, high, np.full(len(at), np.nan)])[barred].ravel()
        bar = {"linewidth": 0.65 * rcParams["lines.linewidth"], "linestyle": "-", "marker": "none"}
        add(at[barred].repeat(3), ends, axes.transData, color=color, alpha=0.6, zorder=1.8, **bar)
    elif finite[0]:
        axes.axhline(value[0], **look, zorder=1.9).set_marker("none")
        if barred[0]:
            axes.axhspan(low[0], high[0], color=color, alpha=0.12, linewidth=0)
    add(at[flagged & finite], value[flagged & finite], axes.transData, **cross())

    edge = axes.get_yaxis_transform() if panel.lies else axes.get_xaxis_transform()
    sides = np.where(value > 0, EDGE, 1 - EDGE)
    add(at[~finite], sides[~finite], edge, **look | {"linestyle": "none"})
    add(at[flagged & ~finite], sides[flagged & ~finite], edge, **cross())
    for position, side in zip(at[~finite], sides[~finite], strict=True):
        sign, toward = ("∞", -2.2) if side == EDGE else ("−∞", 2.2)
        inward = toward * rcParams["lines.markersize"]
        xy, away = (
            ((side, position), (inward, 0)) if panel.lies else ((position, side), (0, inward))
        )
        axes.annotate(sign, xy, away, edge, "offset points", ha="center", va="center", **PLAIN)


def _shifts(axes: Axes, panel: Panel, length: float) -> list[Transform]:
    """A few points, so that dots and intervals stand side by side. Known values stay in place."""
    moves = np.array([not series.is_level for series in panel.series]) & (panel.form != "list")
    size = rcParams["lines.markersize"]
    if panel.form == "lines":
        has_bars = any(point.low < point.high for point in panel.points)
        moves &= [has_bars and series.curve.role != "reference" for series in panel.series]
        step = size * min(SHIFT, WIDEST_SHIFT / max(1, moves.sum()))
    else:
        step = min(DOT_SHIFT * size, 0.7 * length / len(panel.ticks) / max(1, moves.sum()))
    inches = moves * step * (moves.cumsum() - (moves.sum() + 1) / 2) / 72
    offsets = ((0, -one) if panel.lies else (one, 0) for one in inches)
    return [ScaledTranslation(right, up, axes.figure.dpi_scale_trans) for right, up in offsets]
