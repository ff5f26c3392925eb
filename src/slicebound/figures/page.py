"""A figure at its printed width, with the legend below the panels. Lengths are in points."""

import math
from typing import Any

import pandas as pd
import seaborn
from matplotlib import pyplot, rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from slicebound.figures import legends, panels
from slicebound.figures.arrangement import Panel
from slicebound.figures.kinds import Content
from slicebound.figures.lettering import Font

# One column and both columns of a two-column paper, in inches.
COLUMN, PAGE = 3.25, 6.75
# In font sizes: the least width of a panel with its labels, standing and lying, and the width
# of a y axis's label and numbers.
NARROWEST, NARROWEST_LYING, Y_AXIS = 17, 26, 6
LOWEST, TALLEST = 11, 15


class Facets(seaborn.FacetGrid):
    """Empty axes in even rows of at most `most`. They are laid out once, when they are drawn."""

    def __init__(self, count: int, most: int) -> None:
        self.rows = math.ceil(count / most)
        self.columns = math.ceil(count / self.rows)
        table = pd.DataFrame({"panel": range(count)})
        apart = {"sharex": False, "sharey": False, "despine": False}
        super().__init__(table, col="panel", col_wrap=self.columns, **apart)

    def tight_layout(self, *args: Any, **kwargs: Any) -> "Facets":
        return self


def figure(
    content: Content, inches: float | None, panel_height: float | None, inner: float = 0
) -> Figure:
    """Under the style's rcParams. Without a width in `inches`, the number of panels decides.

    Text is broken to fit the axes' width `inner`, which is a guess until they have been laid out.
    """
    shown, font = content.panels, Font("axes.labelsize", "axes.labelweight")
    width = 72 * (inches or (COLUMN if len(shown) == 1 else PAGE))
    narrowest = (NARROWEST_LYING if any(one.lies for one in shown) else NARROWEST) * font.size
    facets = Facets(len(shown), max(1, min(4, int(width / narrowest))))
    made, columns, cell = facets.figure, facets.columns, width / facets.columns
    pyplot.close(made)
    FigureCanvasAgg(made)

    names = 0.42 * cell
    shares = [
        k % columns > 0 and _y_axis(one) == _y_axis(shown[k - 1]) for k, one in enumerate(shown)
    ]
    needs = [_needs(one, cell, names, font) for one in shown]
    lefts = [0 if shared else left for shared, (left, _) in zip(shares, needs, strict=True)]
    between = 1.5 * font.size + max((one for k, one in enumerate(lefts) if k % columns), default=0)
    if is_guess := not inner:
        inner = max(cell / 5, (width - max(lefts[::columns]) + between - 4) / columns - between)
    standing = panel_height and not all(one.lies for one in shown)
    height = 72 * panel_height if panel_height and standing else max(one for _, one in needs)
    for axes, panel, shared in zip(facets.axes, shown, shares, strict=True):
        axes.tick_params(labelleft=not shared)
        panels.draw(axes, panel, content, (inner, height), names)
        axes.yaxis.label.set_visible(not shared)
        axes.spines[:].set_in_layout(False)

    made.set_size_inches(width / 72, 1)
    _lay_out(facets, legends.stack(made, content), height, spare=100 * font.size)
    if is_guess and (found := legends.inside(facets.axes[0])[0]) < inner - 4:
        return figure(content, inches, panel_height, found)
    return made


def _lay_out(facets: Facets, floor: float, height: float, spare: float) -> None:
    """Find the margins on a page with `spare` room, and cut that to the axes' `height`."""
    made, tall = facets.figure, floor + facets.rows * (height + spare)
    made.set_figheight(tall / 72)
    corners = [axes.bbox.p0.copy() for axes in facets.axes]
    made.tight_layout(pad=0.4, h_pad=1, w_pad=1.2, rect=(0, floor / tall, 1, 1))
    found, got = made.subplotpars, facets.axes[0].get_position().height * tall
    total = tall + facets.rows * (height - got)
    made.set_figheight(total / 72)
    bottom, top = found.bottom * tall / total, 1 - (1 - found.top) * tall / total
    made.subplots_adjust(bottom=bottom, top=top, hspace=found.hspace * got / height)
    # Or each file would find the margins and the labels' places again.
    made.set_layout_engine(None)
    for axes, (x, y) in zip(facets.axes, corners, strict=True):
        axes.xaxis.set_label_coords(
            0.5, (axes.xaxis.label.get_position()[1] - y) / axes.bbox.height
        )
        axes.yaxis.set_label_coords((axes.yaxis.label.get_position()[0] - x) / axes.bbox.width, 0.5)


def _y_axis(panel: Panel) -> object:
    """A panel needs no labels on it if its left neighbor has the same."""
    return panel.ticks if panel.lies else panel.quantity


def _needs(panel: Panel, cell: float, names: float, font: Font) -> tuple[float, float]:
    """The width of what stands left of its axes, and their height."""
    if not panel.lies:
        usual = max(LOWEST * font.size, min(0.55 * cell, TALLEST * font.size))
        return Y_AXIS * font.size, max(usual, min(font.width(panel.quantity) + 1, 0.8 * cell))
    tick = Font("ytick.labelsize")
    labels = [tick.wrapped(text, names) for text in panel.ticks.values()]
    lines = 1 + max(label.count("\n") for label in labels)
    dots = 1 if panel.form == "list" else len(panel.series)
    row = max((1.25 * lines + 0.6) * tick.size, (dots + 1) * 1.2 * rcParams["lines.markersize"])
    return max(map(tick.width, labels)) + tick.size, max(2, len(labels)) * row
