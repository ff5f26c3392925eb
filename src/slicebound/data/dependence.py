"""Warnings that the rows of a table, which is taken as a sample, do not look independent."""

import json
import re

import numpy as np

from slicebound.data.dataset import Dataset
from slicebound.data.division import Division
from slicebound.data.near_copies import Grouping, groupings
from slicebound.data.neighbors import Likeness, likeness
from slicebound.data.sketch import Columns
from slicebound.data.validation import quoted

DANGER = "A certificate counts them as independent, so it may be far too low."


def warnings(dataset: Dataset, division: Division | None, counts_table: bool = True) -> list[str]:
    """Without `counts_table`, certificates count the test set alone, if there is one."""
    columns, size, division = Columns(dataset), len(dataset.y), division or Division()
    files = {"rows": division.rows(size, dataset.groups).used}
    if dataset.test_y is not None:
        tested = division.test_rows(len(dataset.test_y), dataset.test_groups)
        files["test rows"] = size + np.sort(tested)
    rows, counted_from = np.concatenate([*files.values()]), 0
    if "test rows" in files and not counts_table:
        counted_from = size
        del files["rows"]
    # The rows of a group are often neighbors too, and its column is the better remedy.
    if found := groupings(columns, dataset.labelings(), rows, counted_from):
        return [_of_groups(found)]
    alike = ((name, likeness(columns, own)) for name, own in files.items())
    return [_of_neighbors(one, name, bool(dataset.layout)) for name, one in alike if one]


def _of_groups(found: list[Grouping]) -> str:
    best = found[0]
    text = (
        f"The column {quoted(best.name)} groups near copies: {best.rows:,} rows fall in "
        f"{best.groups:,} groups, within which rows are {best.distance:.0%} as far apart as others "
        f"are. {DANGER} "
    )
    plain = re.fullmatch(r"\w+( \w+)*", best.name)
    remedy = f"set `group: {best.name if plain else json.dumps(best.name, ensure_ascii=False)}`"
    if best.shared:
        text += f"{best.shared:,} test rows belong to a group of the training file. "
        remedy = f"join both files into one, leave out `test_path`, and {remedy}"
    text += (
        "If a value stands for one patient, device or the like, and the model is meant for new "
        f"ones, {remedy}. If it is an ordinary category or measurement, change nothing."
    )
    if others := ", ".join(quoted(one.name) for one in found[1:4]):
        text += f" Rows that agree in {others} are near copies too."
    return text


def _of_neighbors(alike: Likeness, rows: str, has_columns: bool) -> str:
    cases = "collected apart from the training rows and from one another"
    remedy = f"Certify on a test set of cases that were {cases}."
    if has_columns:
        remedy = (
            "If a column tells independent series apart, such as recordings or sites, name it in "
            f"`group`. Or give `test_path` a file of cases that were {cases}."
        )
    return (
        f"Neighboring {rows} are alike, as in a time series: they are {alike.distance:.0%} as far "
        f"apart as rows at a distance of {alike.lag} in the file, and sorting does not explain it. "
        f"{DANGER} {remedy} Shuffling hides this warning, and cures nothing."
    )
