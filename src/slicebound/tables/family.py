"""A family of bounds says for itself where it applies. Nothing else lists that."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from slicebound import registry
from slicebound.tables.bound import Bound
from slicebound.tables.cell import Cell
from slicebound.tables.study import Study


@dataclass(frozen=True)
class Family:
    """Each family's module defines one, as `FAMILY`.

    Attributes:
        bounds: yields the bounds of one cell.
        applies: whether an experiment has the loss, the sampling and the rest that they need.
        arrays: the beginnings of the names of the ensemble's arrays that they read, which are
            then in `Cell.stored`. Each run's risks are always loaded.
        exact_gap: a cell's true gap, for a problem where a formula gives it.
        left_out: given n and the runs per projection, why such a cell has no rows, or "".
    """

    bounds: Callable[[Cell], Iterator[Bound]]
    applies: Callable[[Study], bool]
    arrays: tuple[str, ...] = ()
    exact_gap: Callable[[Cell], float] | None = None
    left_out: Callable[[Study, int, int], str] = lambda study, n, runs: ""


def applicable(study: Study) -> list[str]:
    """The names of the registered families that apply. Only their code enters the digest."""
    return [name for name in registry.PARTS["bounds"] if _named(name).applies(study)]


def families(study: Study) -> list[Family]:
    return [_named(name) for name in study.families]


def bounds_of(cell: Cell) -> Iterator[Bound]:
    return (bound for family in families(cell.study) for bound in family.bounds(cell))


def stored_arrays(study: Study) -> tuple[str, ...]:
    return tuple(name for family in families(study) for name in family.arrays)


def _named(name: str) -> Family:
    return registry.load("bounds", name).FAMILY
