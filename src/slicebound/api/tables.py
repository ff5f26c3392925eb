"""Published CSV files as DataFrames, and as the figures read them."""

import json
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from slicebound.figures import results as figure_tables
from slicebound.results.published import Published
from slicebound.tables.joined import as_cell, stacked


def frame(experiments: Sequence[Published], name: str) -> pd.DataFrame:
    """An empty text cell is "", and an empty number NaN. Swept numbers are numbers."""
    parts = [({"experiment": one.name}, one.tables[name]) for one in experiments]
    swept = [variant.part.values for one in experiments for variant in one.manifest.variants]
    keys = {key for values in swept for key in values}
    table = figure_tables.read_table(stacked(parts, first=["experiment"]), {"experiment", *keys})
    values = {key: _values({one[key] for one in swept if key in one}) for key in keys}
    for key in keys:
        table[key] = table[key].map(values[key])
    worded = (key for key in keys if all(isinstance(one, str) for one in values[key].values()))
    return table.fillna(dict.fromkeys(("experiment", *worded), ""))


def for_figures(experiments: Sequence[Published]) -> figure_tables.Results:
    """With `experiment` as one more key, if there are several."""
    parts, files = [], {}
    for one in experiments:
        named = {"experiment": one.name} if len(experiments) > 1 else {}
        for part, tables in one.parts():
            parts.append(replace(part, values=named | part.values))
            files[part.file] = tables
    return figure_tables.Results.joined(parts, files.__getitem__)


def _values(texts: set[str]) -> dict[str, object]:
    """What each cell stands for: a number or a boolean if all are, and otherwise its text."""
    try:
        parsed = {text: json.loads(text) for text in texts}
    except ValueError:
        parsed = {}
    if parsed and all(isinstance(one, int | float) for one in parsed.values()):
        return parsed
    return {as_cell(text): text for text in texts}
