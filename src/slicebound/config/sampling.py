"""What each value of `data.sampling` asks of an experiment, and what its certificates mean."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class SamplingRules:
    """The drawing itself is in the package `sampling`.

    Attributes:
        scope: what a certificate on a table bounds, as the end of a sentence.
        size_problem: given the sample sizes and the table's rows, what is wrong with `n`, or "".
        trains_once: whether there is a single run, for which the table is the sample.
        candidates: given the table's rows and n, how many points the runs choose their own from.
    """

    scope: str
    size_problem: Callable[[list[int], int], str] = lambda sizes, rows: ""
    trains_once: bool = False
    candidates: Callable[[int, int], int] = lambda rows, n: rows


def _leaves_rows(sizes: list[int], rows: int) -> str:
    fix = f"a split must leave some of the {rows} rows to test on; lower it"
    return fix if max(sizes) >= rows else ""


def _takes_all_rows(sizes: list[int], rows: int) -> str:
    return f"sampling: all trains on all {rows} rows; remove n" if sizes != [rows] else ""


SAMPLINGS = {
    "iid": SamplingRules("the error over this table's rows, and says nothing of other data"),
    "split": SamplingRules(
        "the error over this table's rows left out, and says nothing of other data", _leaves_rows
    ),
    "supersample": SamplingRules(
        "the error over this table's rows, and says nothing of other data",
        candidates=lambda rows, n: 2 * n,
    ),
    "all": SamplingRules(
        "the true error, if the rows are independent draws from one population, and neither the "
        "model nor the scaling was chosen by looking at them",
        _takes_all_rows,
        trains_once=True,
        candidates=lambda rows, n: 0,
    ),
}
