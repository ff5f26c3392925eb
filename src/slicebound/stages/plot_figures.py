"""Draw figures, and set LaTeX tables, from the tables of one experiment or of several."""

from dataclasses import dataclass, field
from warnings import warn

import numpy as np

from slicebound.errors import JobWarning
from slicebound.figures.request import FigureRequest, Look, TablePart
from slicebound.records import Arrays
from slicebound.stages.context import Context


@dataclass(frozen=True)
class Comparison:
    """A figure across experiments, with their tables."""

    tables: list[TablePart]
    request: FigureRequest


@dataclass(frozen=True)
class Spec:
    """An experiment's `tables` give its usual files and its `extra` figures, by file name.

    The job for the results folder itself has none of those, and only figures `across`.
    `warnings` are the planner's about the style, which reach the summary by way of this job.
    """

    tables: list[TablePart]
    extra: dict[str, FigureRequest]
    look: Look = field(default_factory=Look)
    across: dict[str, Comparison] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def run(spec: Spec, context: Context) -> Arrays:
    """The bytes of each file: a PNG and a PDF for a figure, and a .tex file for a table."""
    # Imported here, since the planner needs only the Spec, and seaborn is slow to load.
    from slicebound.figures.catalog import render, render_each
    from slicebound.figures.results import Results

    for message in spec.warnings:
        warn(message, JobWarning, stacklevel=2)
    if spec.across:
        figures = {
            name: (Results.joined(one.tables, context.read), one.request)
            for name, one in spec.across.items()
        }
        files = render_each(figures, spec.look)
    else:
        files = render(Results.joined(spec.tables, context.read), spec.extra, spec.look)
    return {name: np.frombuffer(content, np.uint8) for name, content in files.items()}
