"""What a certificate would be without its copied rows, and when the copies get it flagged."""

from collections.abc import Callable
from dataclasses import dataclass

from slicebound.data.repeats import Copies

# A bound lies a margin above the measured error. Losing this share of the margin about doubles the
# chance that it is false, at δ = 0.05.
DECISIVE = 0.25

Formula = Callable[[float, int], float]
"""A certificate's value, from a summed loss and the number of rows."""


@dataclass(frozen=True)
class Recount:
    """A certificate's figures, and the same on the `other` rows, which are no copies."""

    counted: int
    errors: float
    value: float
    copies: int
    other_errors: float
    other_value: float

    @property
    def decides(self) -> bool:
        return self.other_value - self.value > DECISIVE * (self.value - self.errors / self.counted)


def other_value(formula: Formula, errors: float, rows: int, fewest: int = 1) -> float:
    """Too few rows for the formula certify nothing."""
    return formula(min(errors, rows), rows) if rows >= fewest else 1.0


def is_repeated(copies: Copies, recount: Recount | None) -> bool:
    """The flag `repeated_rows`. Only a certificate has a `recount`."""
    return copies.unexplained and (copies.widespread or bool(recount and recount.decides))
