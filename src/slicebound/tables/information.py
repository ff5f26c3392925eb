"""Compare each estimate with what is known of the truth, and flag those that disagree.

The control is the same estimate on independent data, where the truth is 0. The floor and the
ceiling are the least and the most that the information can be.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from slicebound.bounds.kl import binary_kl
from slicebound.bounds.population import information_ceiling
from slicebound.records import Array, Arrays
from slicebound.tables.cell import Cell, Row
from slicebound.tables.intervals import standard_errors

FLAGS = (
    "clipped",
    "spurious",
    "saturated",
    "below_floor",
    "above_ceiling",
    "crossed",
    "vacuous",
    "diverged",
    "refuted",
    "repeated_rows",
)
# How many standard errors make a difference clear.
CLEARLY = 3
# Constant losses give values and errors that are 0 but for rounding.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Information:
    """Nats about one point, of shape (projection, index), or (projection, 1) if pooled."""

    mi: Array
    stderr: Array


@dataclass(frozen=True)
class Bracketed(Information):
    """One estimator's values, beside what is known of the truth."""

    label: str
    control: Array
    control_stderr: Array
    floor: Array
    ceiling: float
    flags: dict[str, Array]
    side: str

    @property
    def is_valid(self) -> bool:
        """Whether a theorem that is given these values still holds."""
        return self.side in ("exact", "upper")

    @property
    def raised(self) -> set[str]:
        return {name for name, where in self.flags.items() if where.any()}


def bracket(cell: Cell, label: str, pooled: bool) -> Bracketed:
    arrays, prefix = cell.estimates[label], "pooled/" if pooled else ""
    mi, stderr, control, control_stderr = (
        arrays[prefix + name] for name in ("mi", "stderr", "control", "control_stderr")
    )
    floor, floor_error = (part[: len(mi), None] for part in _floor(cell))
    ceiling = np.nan
    if rows := cell.study.population:
        ceiling = information_ceiling(rows, cell.n, cell.study.sampling.with_replacement)
    error, control_error = (np.fmax(part, ROUNDING) for part in (stderr, control_stderr))
    side = _side(cell, label)
    flags = {
        "clipped": mi < -ROUNDING,
        "spurious": (control > CLEARLY * control_error) & (control >= mi / 2),
        # An artifact need not hold this array.
        "saturated": np.asarray(arrays.get(prefix + "saturated", False), dtype=bool),
        "below_floor": mi < floor - CLEARLY * np.hypot(error, floor_error),
        # An upper bound may be as loose as it likes.
        "above_ceiling": (mi > ceiling + CLEARLY * error) & (side != "upper"),
        "crossed": _crossed(cell, label)[:, None],
        "diverged": cell.runs["diverged"][: len(mi)].any(axis=1, keepdims=True),
    }
    return Bracketed(
        mi,
        stderr,
        label,
        control,
        control_stderr,
        np.broadcast_to(floor, mi.shape),
        ceiling,
        {name: np.broadcast_to(where, mi.shape) for name, where in flags.items()},
        side,
    )


def for_bounds(cell: Cell, label: str) -> Bracketed:
    """The pooled estimate if there is one, since a mean of roots of noisy values is biased."""
    return bracket(cell, label, pooled="pooled/mi" in cell.estimates[label])


def information_rows(cell: Cell) -> Iterator[Row]:
    for label, arrays in cell.estimates.items():
        for pooled in (True, False) if "pooled/mi" in arrays else (False,):
            values = bracket(cell, label, pooled)
            for place in np.ndindex(values.mi.shape):
                yield cell.key() | {
                    "projection": place[0],
                    "estimator": label,
                    "sample_index": None if pooled else place[1],
                    "mi": values.mi[place],
                    "stderr": values.stderr[place],
                    "control": values.control[place],
                    "floor": values.floor[place],
                    "ceiling": values.ceiling,
                    "flag": join_flags(name for name, on in values.flags.items() if on[place]),
                    "control_stderr": values.control_stderr[place],
                    "side": values.side,
                }


def join_flags(flags: Iterable[str]) -> str:
    return ";".join(sorted(set(flags), key=FLAGS.index))


def _side(cell: Cell, label: str) -> str:
    return "exact" if label in cell.study.exact else cell.study.sides.get(label, "")


def _crossed(cell: Cell, label: str) -> Array:
    """For each Θ, whether this estimator and another contradict each other's sides."""
    crossed = np.zeros(len(cell.estimates[label]["mi"]), bool)
    for upper, lower in permutations(cell.estimates, 2):
        opposed = _side(cell, upper) == "upper" and _side(cell, lower) in ("lower", "exact")
        if opposed and label in (upper, lower):
            count = min(len(cell.estimates[one]["mi"]) for one in (upper, lower))
            (high, high_error), (low, low_error) = (
                _over_indices(cell.estimates[one], count) for one in (upper, lower)
            )
            crossed[:count] |= low > high + CLEARLY * np.hypot(low_error, high_error) + ROUNDING
    return crossed


def _over_indices(arrays: Arrays, projections: int) -> tuple[Array, Array]:
    """One value and its error for each Θ. Indices share their runs, so the error is not reduced."""
    prefix = "pooled/" if "pooled/mi" in arrays else ""
    mi, stderr = (arrays[prefix + name][:projections].mean(axis=1) for name in ("mi", "stderr"))
    return mi, stderr


def _floor(cell: Cell) -> tuple[Array, Array]:
    """kl(p‖q) for each Θ with its delta-method error, or NaN for an unbounded loss."""
    train, test = (cell.measured(cell.sliced, name) for name in ("train_risk", "test_risk"))
    if not (cell.study.bounded and cell.study.sampling.redraws_points):
        return np.full(len(train), np.nan), np.zeros(len(train))
    test = cell.over_population(train, test).clip(0, 1)
    p, q = train.mean(axis=1), test.mean(axis=1)
    # The slopes are infinite at 0 and 1, so they are taken half an error inside.
    edge = 0.5 / (train.shape[1] * cell.n)
    a, b = (risk.clip(edge, 1 - edge)[:, None] for risk in (p, q))
    linearized = np.log(a * (1 - b) / (b * (1 - a))) * train + (b - a) / (b * (1 - b)) * test
    # A measured q of exactly 0 or 1 is sampling error, and not infinite information.
    floor = binary_kl(p, np.where(np.isinf(binary_kl(p, q)), b[:, 0], q))
    return floor, np.nan_to_num(standard_errors(linearized))
