"""The kinds of figure, and the panels that a request for one comes to."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from slicebound.errors import InputError
from slicebound.figures import channels, comparisons, sweeps, trust
from slicebound.figures.arrangement import Panel, arranged, measured_only
from slicebound.figures.plots import Plot, Tables
from slicebound.figures.request import FigureRequest
from slicebound.figures.selection import selected
from slicebound.figures.words import Words, certified

MOST_PANELS = 24
SCALES = ("auto", "linear", "log")


@dataclass(frozen=True)
class Kind:
    """`x` is the usual axis. If that does not vary, another key is taken, unless it is `named`."""

    plots: Callable[[Tables], list[Plot]]
    x: str = "d"
    named: bool = False


KINDS = {
    "bound": Kind(sweeps.bound),
    "bound_vs_d": Kind(sweeps.bound, "d", named=True),
    "bound_vs_n": Kind(sweeps.bound, "n", named=True),
    "risk_bound": Kind(sweeps.risk_bound),
    "risk_bound_vs_d": Kind(sweeps.risk_bound, "d", named=True),
    "risk_bound_vs_n": Kind(sweeps.risk_bound, "n", named=True),
    "accuracy": Kind(sweeps.accuracy),
    "risk": Kind(sweeps.risk),
    "bound_and_accuracy": Kind(sweeps.bound_and_accuracy),
    "risk_and_bound": Kind(sweeps.risk_and_bound, "n"),
    "sliced_and_unsliced": Kind(sweeps.sliced_and_unsliced),
    "information": Kind(trust.information),
    "all_bounds": Kind(comparisons.all_bounds),
    "choose_d": Kind(comparisons.choose_d),
    "rate_distortion": Kind(comparisons.rate_distortion, "penalty"),
    "quantization": Kind(comparisons.quantization, "levels"),
}


@dataclass(frozen=True)
class Content:
    """All that a figure shows. `colors` are in the legend's order, and `notes` are sentences."""

    panels: list[Panel]
    colors: list[channels.Place]
    notes: list[str]
    words: Words


def content(tables: Tables, request: FigureRequest, one_panel: bool = False) -> Content | None:
    """None if there is nothing to show. Raises InputError if the request does not fit."""
    for key, choices in (("kind", KINDS), ("y_scale", SCALES)):
        if (wrong := getattr(request, key)) not in choices:
            raise InputError(f"{wrong} is not a {key}; choose from {', '.join(choices)}.")
    kind, results = KINDS[request.kind], selected(tables.results, request)
    if results is not tables.results:
        tables = replace(tables, results=results, named=request.bounds or ())
    if not (plots := measured_only(kind.plots(tables))):
        return None
    if request.y_scale != "auto":
        plots = [replace(plot, scale=request.y_scale) for plot in plots]
    shown = channels.assign(plots, request, kind.x, kind.named, one_panel)
    panels: list[Panel] = []
    count = 0
    for plot in plots:
        own, wanted = arranged(plot, shown, tables.words, MOST_PANELS - len(panels))
        panels, count = panels + own, count + wanted
    series = [one for panel in panels for one in panel.series]
    used = {one.color for one in series} - {()}
    order = channels.places([point for plot in plots for point in plot.points], shown.color)
    colors = [color for color in order if color in used] + sorted(used - set(order), key=str)
    is_certified = any(one.curve.role == "certified" for one in series)
    notes = [certified(results.deltas, results.loss)] if is_certified else []
    if count > len(panels):
        notes.append(f"These are the first {len(panels)} of {count} panels.")
    return Content(panels, colors, notes, tables.words)
