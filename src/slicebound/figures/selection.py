"""Keep the rows that a request asks for."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from slicebound.errors import InputError
from slicebound.figures.request import FigureRequest
from slicebound.figures.results import CELL, Results


def selected(results: Results, request: FigureRequest) -> Results:
    """The results themselves if nothing is left out. Raises InputError for an unknown key."""
    known = [*CELL, "levels", "estimator", *results.keys]
    for key in (request.x, request.color, request.panel, *request.only):
        if key is not None and key not in known:
            raise InputError(
                f"{key} is not a key of these results; choose from {', '.join(known)}."
            )
    wanted = list(request.only.items())
    for noun, table, names in (
        ("estimator", results.information, request.estimators),
        ("bound", results.bounds, request.bounds),
    ):
        for name in sorted(set(names or ()) - set(table[noun])):
            choices = ", ".join(table[noun].unique()) or "none"
            raise InputError(f"These results have no {noun} {name}; they have {choices}.")
        wanted += [] if names is None else [(noun, names)]
    for key, values in wanted:
        risks, information, bounds = (
            table[_has(table, key, values)] if key in table else table
            for table in (results.risks, results.information, results.bounds)
        )
        results = replace(results, risks=risks, information=information, bounds=bounds)
    return results


def _has(table: pd.DataFrame, key: str, values: Collection[str]) -> pd.Series:
    """A row without an estimator, a grid or such a setting goes with every value."""
    column = table[key]
    if key in ("bound", "estimator", "experiment"):
        return column.isin([*values, ""])
    numbers = pd.to_numeric(pd.Series(list(values)), errors="coerce").dropna()
    found = column.isin([*values, ""]) | pd.to_numeric(column, errors="coerce").isin(numbers)
    if key == "d" and "full" in values:
        found |= column == table["size"]
    return found | column.isna() if key == "levels" or "none" in values else found
