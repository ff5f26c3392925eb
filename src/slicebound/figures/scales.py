"""Give an axis its scale, limits and ticks. Lengths are in points."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullLocator

from slicebound.figures.arrangement import FULL, Panel
from slicebound.figures.lettering import PLAIN, Font
from slicebound.figures.plots import Point
from slicebound.figures.words import number

# Values that span more than this ratio get a logarithmic axis, and so do positions.
WIDE_VALUES = 25
WIDE_POSITIONS = 8
MARGIN = 0.07


def fit_values(axis: Axis, points: Sequence[Point], wish: str, most_ticks: int) -> None:
    """Every finite value is inside. On a log scale an interval may run off the lower edge."""
    if not (values := [point.value for point in points if math.isfinite(point.value)]):
        _set_scale(axis, "linear", (0, 1), (0, 0))
        axis.set_ticks([])
        return
    ends = values + [end for one in points for end in (one.low, one.high) if math.isfinite(end)]
    least, sizes = min(ends), [abs(value) for value in values if value]
    # Room for the sign of an infinite value.
    every = {point.value for point in points}
    margins = [4 * MARGIN if end in every else MARGIN for end in (-math.inf, math.inf)]
    axis.set_major_locator(MaxNLocator(most_ticks - 1, steps=[1, 2, 5, 10], min_n_ticks=3))
    if not sizes or wish == "linear" or (wish == "auto" and max(sizes) <= WIDE_VALUES * min(sizes)):
        _set_scale(axis, "linear", (least, max(ends)), margins)
        return
    smallest, linear_to = max(min(sizes), min(max(sizes), 1) / 1000), 0.0
    if min(values) >= smallest / 3 or (wish == "log" and min(values) > 0):
        least = max(least, min(values) / 2)
    else:
        linear_to = 10.0 ** math.ceil(math.log10(smallest))
    _set_scale(axis, "symlog" if linear_to else "log", (least, max(ends)), margins, linear_to)
    axis.set_ticks(_log_ticks(*axis.get_view_interval(), linear_to, most_ticks))
    axis.set_major_formatter(lambda value, _: number(value))


def fit_positions(axis: Axis, panel: Panel, room: float) -> None:
    """`room` is the width of the axes, or of the labels beside a panel that lies."""
    font, look = Font("ytick.labelsize" if panel.lies else "xtick.labelsize"), PLAIN
    ticks, least, most = panel.ticks, min(panel.ticks), max(panel.ticks)
    if panel.form == "lines":
        smallest = min((position for position in ticks if position > 0), default=math.inf)
        is_wide = len(ticks) > 2 and least >= 0 and most >= WIDE_POSITIONS * smallest
        kind = ("log" if least else "symlog") if is_wide else "linear"
        _set_scale(axis, kind, (least, most), [MARGIN * (1 + (len(ticks) == 2))] * 2, smallest)
        low, high, *at = axis.get_transform().transform([*axis.get_view_interval(), *ticks])
        along = {one: room * (x - low) / (high - low) for one, x in zip(ticks, at, strict=True)}
        ticks, room = _with_ranges(ticks, along, font.size), room / 3
        kept = font.spaced({along[one]: font.wrapped(text, room) for one, text in ticks.items()})
        ticks = {one: text for one, text in ticks.items() if along[one] in kept}
    elif panel.lies:
        _set_scale(axis, "linear", (most + 0.5, least - 0.5), (0, 0))
    else:
        _set_scale(axis, "linear", (least - 0.5, most + 0.5), (0, 0))
        room = 0.92 * room / len(ticks)
        longest = max(font.width(word) for text in ticks.values() for word in text.split())
        if longest > room:
            room, look = max(10 * font.size, min(longest, 20 * font.size)), PLAIN | {"rotation": 90}
    labels = [font.wrapped(text, room) for text in ticks.values()]
    axis.set_ticks(list(ticks), labels, **look)


def linear_part(axis: Axis) -> float:
    """How far from 0 a symmetric log scale is linear, or 0 for another scale."""
    return getattr(axis.get_transform(), "linthresh", 0)


def label(axis: Axis, text: str, room: float) -> None:
    """An axis that is not linear says so, on a line of its own if the two do not fit on one."""
    font = Font("axes.labelsize", "axes.labelweight")
    if axis.get_scale() != "linear":
        beyond = f" beyond ±{number(linear_part(axis))}" if linear_part(axis) else ""
        remark = f"(log scale{beyond})"
        text += (" " if font.width(f"{text} {remark}") <= room else "\n") + remark
    axis.set_label_text(font.wrapped(text, room), visible=True, **PLAIN)


def _set_scale(
    axis: Axis, kind: str, ends: Sequence[float], margins: Sequence[float], linear_to: float = 0
) -> None:
    """The `margins` are shares of the span between the `ends`."""
    name = "x" if axis is axis.axes.xaxis else "y"
    if kind != "linear":
        options = {"linthresh": linear_to, "linscale": 0.6} if kind == "symlog" else {}
        getattr(axis.axes, f"set_{name}scale")(kind, **options)
    axis.set_minor_locator(NullLocator())
    low, high = axis.get_transform().transform(np.array(ends, float))
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1
    limits = np.array([low - margins[0] * span, high + margins[1] * span])
    getattr(axis.axes, f"set_{name}lim")(axis.get_transform().inverted().transform(limits))


def _log_ticks(low: float, high: float, linear_to: float, most: int) -> list[float]:
    """The finest of the usual ticks that are not too many. Matplotlib's are too few or too many."""
    first = math.floor(math.log10(linear_to or low))
    powers = range(first, max(first, math.floor(math.log10(max(high, -low)))) + 1)
    choices = [(range(1, 10), 1), ((1, 2, 3, 5), 1), ((1, 2, 5), 1), ((1, 3), 1)]
    for steps, stride in [*choices, *(((1,), stride) for stride in range(1, len(powers) + 1))]:
        # Counted from the top, so that the largest values have a tick near them.
        ticks = [float(f"{step}e{power}") for power in powers[::-stride] for step in steps]
        ticks += [0, *(-tick for tick in ticks)] if linear_to else []
        if len(ticks := sorted(tick for tick in ticks if low <= tick <= high)) <= most:
            break
    even = MaxNLocator(most - 1).tick_values(low, high)
    return ticks if len(ticks) > 1 else [tick for tick in even if low <= tick <= high]


def _with_ranges(
    ticks: dict[float, str], along: dict[float, float], near: float
) -> dict[float, str]:
    """Full models of nearly one size share a label, since one's D would be read as the others'."""
    groups: list[list[float]] = []
    for position, text in ticks.items():
        is_close = groups and along[position] - along[groups[-1][0]] < near
        if is_close and text.endswith(FULL) and ticks[groups[-1][0]].endswith(FULL):
            groups[-1].append(position)
        else:
            groups.append([position])
    return {
        group[-1]: f"{ticks[group[0]].removesuffix(FULL)}–" * (len(group) > 1) + ticks[group[-1]]
        for group in groups
    }
