"""Fix the coordinates of w′ a few at a time, so that training can make up for each.

Most may first be set to 0. Picking the best few of many directions costs fewer nats than moving
along all of a few, for the same gain. The others then go to the grid.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from slicebound.records import Array
from slicebound.training.quantizer import Grid, Quantizer
from slicebound.training.recipe import Recipe

# Shares of the steps: those that all coordinates get, and those before any is rounded.
FREE_UNTIL, UNROUNDED_UNTIL = 0.1, 2 / 3

Snap = Callable[[Array], Array]


@dataclass(frozen=True)
class Fixing:
    """`nonzero` coordinates are left when rounding starts, after the share `start` of the steps."""

    grid: Grid
    nonzero: int
    start: float

    @classmethod
    def of(cls, recipe: Recipe, d: int) -> "Fixing | None":
        if (asked := recipe.quantizer) is None:
            return None
        start = max(UNROUNDED_UNTIL, 1 - asked["epochs"] / recipe.epochs)
        return cls(Grid(asked["levels"], asked["range"]), min(d, asked["nonzero"] or d), start)

    def apply(
        self,
        coordinates: Array,
        free: Array,
        reach: Array,
        share: float,
        inverse: Array | None = None,
    ) -> None:
        """Fix those of the `free` (d,) that are due after this share of the steps, in place.

        `reach` (1,) is the grid's range, which is 0 until rounding starts. `inverse` is that of
        the loss's curvature among the free ones, if it is known.
        """
        d, places = len(coordinates), np.flatnonzero(free)
        own, loose = coordinates[places], free[places]
        fix = _nearest if inverse is None else partial(_least_harmful, inverse)
        if not reach[0]:
            thinned = np.clip((share - FREE_UNTIL) / (self.start - FREE_UNTIL), 0, 1)
            fix(own, loose, np.zeros_like, round(d * (self.nonzero / d) ** thinned))
            coordinates[places] = own
        if share > self.start:
            reach[:] = reach[0] or self.grid.quantizer(coordinates).range
            left = int(self.nonzero * ((1 - share) / (1 - self.start)) ** 2 + (share < 1))
            fix(own, loose, Quantizer(self.grid.levels, reach[0]).snap, left)
        coordinates[places], free[places] = own, loose


def _nearest(values: Array, free: Array, snap: Snap, left: int) -> None:
    """Fix all but so many of the free values, those nearest to their targets first."""
    places, targets = np.flatnonzero(free), snap(values)
    nearest = np.argsort(np.abs(values - targets)[places], kind="stable")
    due = places[nearest[: max(0, len(places) - left)]]
    values[due], free[due] = targets[due], False


def _least_harmful(inverse: Array, values: Array, free: Array, snap: Snap, left: int) -> None:
    """The same by the rise of the loss, and the others move at once to make up for each."""
    while free.sum() > left:
        places, targets = np.flatnonzero(free), snap(values)
        due = places[((values - targets)[places] ** 2 / inverse.diagonal()[places]).argmin()]
        along = inverse[due] / inverse[due, due]
        values[free] -= along[free] * (values[due] - targets[due])
        inverse -= np.outer(along, inverse[due])
        values[due], free[due] = targets[due], False
