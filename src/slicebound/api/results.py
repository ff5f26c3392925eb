"""The record that `slicebound.run` and `slicebound.load` return."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from slicebound.api import tables
from slicebound.config.fields import listed
from slicebound.config.sweep import as_text, texts_of
from slicebound.errors import InputError
from slicebound.figures.request import FigureRequest
from slicebound.results.manifest import MANIFEST
from slicebound.results.overview import Index
from slicebound.results.published import Published

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """The tables of some experiments, as they were when read. Printing it shows the summaries.

    Each table has a column `experiment`, and one for each swept key. `configfile` is the config
    that `run` wrote, for commands such as `slicebound archive`.
    """

    _experiments: Sequence[Published]
    configfile: Path | None = None

    @cached_property
    def risks(self) -> pd.DataFrame:
        return tables.frame(self._experiments, "risks")

    @cached_property
    def information(self) -> pd.DataFrame:
        return tables.frame(self._experiments, "information")

    @cached_property
    def bounds(self) -> pd.DataFrame:
        return tables.frame(self._experiments, "bounds")

    @cached_property
    def projections(self) -> pd.DataFrame:
        return tables.frame(self._experiments, "projections")

    @property
    def folders(self) -> dict[str, Path]:
        """Each experiment's results folder, with its figures. `read_ensemble` takes one."""
        return {one.name: one.manifest.folder for one in self._experiments}

    @property
    def summary(self) -> str:
        return "\n".join(one.summary for one in self._experiments)

    def __repr__(self) -> str:
        return self.summary

    def plot(
        self,
        kind: str = "bound",
        ax: "Axes | Sequence[Axes] | None" = None,
        *,
        x: str | None = None,
        color: str | None = None,
        panel: str | None = None,
        estimators: str | Sequence[str] | None = None,
        bounds: str | Sequence[str] | None = None,
        only: Mapping[str, Any] | None = None,
        y_scale: str = "auto",
        labels: Mapping[str, str] | None = None,
        legend: bool = True,
    ) -> Any:
        """Draw one of the workflow's figures in your matplotlib style, and return its axes.

        Args:
            kind: which figure, as in a config's `figures`.
            ax: where to draw: one Axes, or one for each panel. By default a new figure.
            x, color, panel: `d`, `n`, `penalty`, `experiment` or a swept key.
            estimators, bounds: the names of those to show.
            only: the values to keep of some keys, as in `{"n": 100}`.
            labels: your own words for keys, as in `{"model.hidden": "width"}`.
            legend: whether to add one.
        """
        # Imported here, since matplotlib is slow to load.
        from slicebound.figures.drawing import draw

        if not isinstance(kind, str):
            raise InputError("The first argument is the kind of figure. Give the axes as ax=...")
        drawn = tables.for_figures(self._experiments)
        request = FigureRequest(
            kind,
            estimators=None if estimators is None else [*listed(estimators)],
            bounds=None if bounds is None else [*listed(bounds)],
            only={key: _texts(drawn.risks, key, one) for key, one in (only or {}).items()},
            x=x,
            color=color,
            panel=panel,
            y_scale=y_scale,
        )
        return draw(drawn, request, ax, labels or {}, legend)


def load(folder: str | os.PathLike[str] = ".") -> Results:
    """Read results without computing anything, and without their store.

    `folder` is one experiment's folder, a folder of those such as `results`, or the one above it.
    In the last two cases, each experiment has the name of its folder, so a copy is told apart.
    """
    path = Path(folder).expanduser()
    if (path / MANIFEST).is_file():
        return Results([Published.read(path.resolve())])
    for results in (path, path / "results"):
        found = sorted(one.parent for one in results.glob(f"[!.]*/{MANIFEST}"))
        if found:
            latest = [results / name for name in Index.read(results).experiments]
            if latest and (earlier := [one.name for one in found if one not in latest]):
                warnings.warn(
                    f"{results} also holds {', '.join(earlier)}, which the last finished run did "
                    "not have, and which may be from other data or settings. To leave out an "
                    "experiment, delete its folder, or load another's folder alone.",
                    stacklevel=2,
                )
            return of_folders([*(one for one in latest if one in found), *found])
    if path.suffix == ".partial" and path.is_dir():
        raise InputError(f"{path} holds an unfinished run's cells. Read its CSV files with pandas.")
    raise InputError(
        f"There are no results in {path.resolve()}. Give a folder that a run has filled, such as "
        "results or results/<experiment>."
    )


def of_folders(folders: Sequence[Path], configfile: Path | None = None) -> Results:
    read = [Published.read(one.resolve()).called(one.name) for one in dict.fromkeys(folders)]
    return Results(read, configfile)


def _texts(risks: pd.DataFrame, key: str, wanted: Any) -> list[str]:
    known = [as_text(one) for one in risks[key].tolist()] if key in risks else []
    return texts_of(wanted.tolist() if hasattr(wanted, "tolist") else wanted, known)
