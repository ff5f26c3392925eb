"""Turn plots into panels of series."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from slicebound.figures import channels
from slicebound.figures.channels import Channels, Place, place, places
from slicebound.figures.plots import GUARANTEES, Curve, Plot, Point
from slicebound.figures.words import UNSLICED, Value, Words, number

ROLES = (*GUARANTEES, "measured", "reference")
# Rounding alone can part two values by this share.
SAME = 1e-9
# Follows the number on the tick of a full model.
FULL = "\n(full)"


@dataclass(frozen=True)
class Series:
    """One curve in one color, as its points by position. A level has one, at the position NaN."""

    curve: Curve
    color: Place
    points: dict[float, Point]

    @property
    def is_level(self) -> bool:
        return math.isnan(next(iter(self.points)))


@dataclass(frozen=True)
class Panel:
    """One pair of axes.

    Attributes:
        form: `lines` over numbers, `columns` of dots over categories, or, lying on its side,
            `rows` of dots. A `list` has one row for each series, and so needs no legend.
        axis, ticks: the label of the positions' axis, and the name of each position.
    """

    title: str
    quantity: str
    scale: str
    form: str
    series: Sequence[Series]
    axis: str = ""
    ticks: dict[float, str] = field(default_factory=dict)

    @property
    def lies(self) -> bool:
        return self.form in ("rows", "list")

    @property
    def points(self) -> list[Point]:
        return [point for series in self.series for point in series.points.values()]


def measured_only(plots: Sequence[Plot]) -> list[Plot]:
    """Without the values that are missing, and the plots that are then empty."""
    kept = (
        replace(plot, points=[point for point in plot.points if not math.isnan(point.value)])
        for plot in plots
    )
    return [plot for plot in kept if plot.points]


def arranged(plot: Plot, shown: Channels, words: Words, most: int) -> tuple[list[Panel], int]:
    """The first `most` panels, and how many there are."""
    points = list(plot.points)
    if "estimator" not in (*shown.x, *shown.color, *shown.panel):
        points = [_with_estimator(point, words) for point in points]
    panels, every = [], places(points, shown.panel)
    for where in every[:most]:
        own = [point for point in points if _is_at(point, where)]
        values = channels.distinct(own)
        spread = len({_along(point, x) for x in shown.x[:1] for point in own if x in point.at}) > 1
        fixed = [*(() if spread else shown.x), *shown.fixed]
        named = [*where, *((key, values[key][0]) for key in fixed if key in values)]
        title = ", ".join(filter(None, [plot.about, words.setting(named)]))
        empty = Panel(title, plot.quantity, plot.scale, "", [])
        panels.append((_along_x if spread else _dots)(empty, own, shown, words))
    return panels, len(every)


def _along(point: Point, x: str) -> Value:
    """Along an axis, the full model stands at its own D."""
    return point.size if point.at[x] == UNSLICED else point.at[x]


def _with_estimator(point: Point, words: Words) -> Point:
    if "estimator" not in point.at:
        return point
    name = f"{point.curve.name}, {words.value('estimator', point.at['estimator'])}"
    return replace(point, curve=replace(point.curve, name=name))


def _is_at(point: Point, where: Place) -> bool:
    return all(point.at.get(key, value) == value for key, value in where)


def _along_x(panel: Panel, points: Sequence[Point], shown: Channels, words: Words) -> Panel:
    x, *implied = shown.x
    values = channels.distinct(points)[x]
    is_numeric, ranks = channels.is_numeric(values), {one: k for k, one in enumerate(values)}
    placed, ticks = [], dict[float, str]()
    for point in points:
        if (value := point.at.get(x)) is None:
            placed.append((math.nan, point))
            continue
        position, lines = float(ranks[value]), [words.value(x, value)]
        if is_numeric:
            position = float(_along(point, x))
            lines = [number(position) + FULL * (value == UNSLICED)]
        text = "\n".join(filter(None, [*lines, words.setting(place(point, implied))]))
        # One model's D can be a mere d of a larger one.
        if ticks.setdefault(position, text) != text:
            ticks[position] = min(ticks[position], text, key=len)
        placed.append((position, point))
    form, series = "lines" if is_numeric else "columns", _series(placed, shown, words)
    ticks = dict(sorted(ticks.items()))
    return replace(panel, form=form, series=series, axis=words.axis(x), ticks=ticks)


def _dots(panel: Panel, points: Sequence[Point], shown: Channels, words: Words) -> Panel:
    rows = places(points, shown.rows)
    if len(rows) > 1:
        placed = [
            (float(index), point)
            for index, row in enumerate(rows)
            for point in points
            if _is_at(point, row)
        ]
        ticks = {float(index): words.setting(row) for index, row in enumerate(rows)}
        return replace(panel, form="rows", series=_series(placed, shown, words), ticks=ticks)
    each = _series([(0.0, point) for point in points], shown, words)
    series = [replace(one, points={float(k): one.points[0]}) for k, one in enumerate(each)]
    names = (filter(None, [one.curve.label, words.setting(one.color)]) for one in series)
    return replace(
        panel,
        title=", ".join(filter(None, [panel.title, words.setting(rows[0])])),
        form="list",
        series=series,
        ticks={float(index): ", ".join(name) for index, name in enumerate(names)},
    )


def _series(placed: Sequence[tuple[float, Point]], shown: Channels, words: Words) -> list[Series]:
    found: dict[tuple[Curve, Place], dict[float, Point]] = {}
    for position, point in placed:
        found.setdefault((point.curve, place(point, shown.color)), {})[position] = point
    series = [
        Series(curve, color, dict(sorted(points.items())))
        for (curve, color), points in found.items()
    ]
    series.sort(key=lambda one: ROLES.index(one.curve.role))
    groups: list[list[Series]] = []
    for one in series:
        twins = next((group for group in groups if _coincide(group[0], one)), None)
        if twins is None:
            groups.append([one])
        else:
            twins.append(one)
    colors = {one.color for one in series} - {()}
    return [_as_one(group, len(colors), words) for group in groups]


def _coincide(first: Series, second: Series) -> bool:
    """One equal value may be chance, so it joins only bounds with the same guarantee."""
    if len(first.points) == 1 and not first.curve.role == second.curve.role in GUARANTEES:
        return False
    return list(first.points) == list(second.points) and all(
        math.isclose(one.value, other.value, rel_tol=SAME)
        for one, other in zip(first.points.values(), second.points.values(), strict=True)
    )


def _as_one(twins: Sequence[Series], colors: int, words: Words) -> Series:
    """Identical series, drawn once under all their names, with their flags and widest interval."""
    if len(twins) == 1:
        return twins[0]
    by_curve: dict[Curve, list[Place]] = {}
    for one in twins:
        by_curve.setdefault(one.curve, []).append(one.color)
    one_color = len({one.color for one in twins}) == 1
    # The weakest claim decides the look, so that an estimate never borrows a guarantee's.
    look = next((curve for curve in by_curve if curve.role == "estimate"), twins[-1].curve)
    names = []
    for curve in sorted(by_curve, key=lambda curve: curve.role == look.role):
        name, own = curve.name if curve.role == look.role else curve.label, by_curve[curve]
        if not one_color and len(own) == colors > 1:
            name += f", the same for any {words.key(own[0][0][0])}"
        elif not one_color and own != [()]:
            name += f" at {' and '.join(map(words.setting, own))}"
        names.append(name)
    points = {}
    for position in twins[0].points:
        same = [one.points[position] for one in twins]
        ends = [end for point in same for end in (point.low, point.high) if not math.isnan(end)]
        low, high = min(ends, default=math.nan), max(ends, default=math.nan)
        flag = ";".join(filter(None, (point.flag for point in same)))
        points[position] = replace(same[0], low=low, high=high, flag=flag)
    color = twins[0].color if one_color else ()
    return Series(replace(look, name=" = ".join(names)), color, points)
