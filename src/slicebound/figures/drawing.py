"""Draw onto axes of the user's own, in their style, and change nothing else."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from slicebound.errors import InputError
from slicebound.figures import kinds, legends, panels
from slicebound.figures.page import Facets
from slicebound.figures.plots import Tables
from slicebound.figures.request import FigureRequest
from slicebound.figures.results import Results


def draw(
    results: Results,
    request: FigureRequest,
    ax: Axes | Sequence[Axes] | None,
    labels: Mapping[str, str] | None = None,
    legend: bool = True,
) -> Any:
    """Return `ax`, or new axes if it is None. With too few, keys get colors in place of panels.

    Raises InputError if the request does not fit the results, or needs more axes.
    """
    tables = Tables(results, labels or {})
    content = kinds.content(tables, request)
    if content is not None and ax is not None and len(content.panels) > len(_listed(ax)):
        content = kinds.content(tables, request, one_panel=True)
    if content is None:
        raise InputError(f"These results have nothing to show in a figure of kind {request.kind}.")
    count = len(content.panels)
    ax = _new_axes(count) if ax is None else ax
    if count > len(given := _listed(ax)):
        raise InputError(
            f"This figure has {count} panels, so pass {count} axes, as from "
            f"plt.subplots(1, {count}), or show less with `only` or `bounds`."
        )
    for axes, panel in zip(given, content.panels, strict=False):
        size = legends.inside(axes)
        panels.draw(axes, panel, content, size, names=size[0] / 2)
    if legend:
        legends.add(given, content)
    return ax


def _listed(ax: Axes | Sequence[Axes]) -> list[Axes]:
    return list(np.ravel(np.array(ax, object)))


def _new_axes(count: int) -> Any:
    facets, (width, height) = Facets(count, most=3), rcParams["figure.figsize"]
    size = width * max(1, facets.columns / 2), height * max(1, 2 * facets.rows / 3)
    facets.figure.set(size_inches=size, layout_engine="constrained")
    return facets.axes[0] if count == 1 else facets.axes
