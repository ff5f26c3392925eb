"""Fix the coordinates of w′ a few at a time, so that training can make up for each.

Most may first be set to 0. Picking the best few of many directions costs fewer nats than moving
along all of a few, for the same gain. The others then go to the grid, the nearest first.
"""

from dataclasses import dataclass

import numpy as np

from slicebound.records import Array
from slicebound.training.quantizer import Grid, Quantizer
from slicebound.training.recipe import Recipe

# Shares of the steps: those that all coordinates get, and those before any is rounded.
FREE_UNTIL, UNROUNDED_UNTIL = 0.1, 2 / 3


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

    def apply(self, coordinates: Array, free: Array, reach: Array, share: float) -> None:
        """Fix those of the `free` (d,) that are due after this share of the steps, in place.

        `reach` (1,) is the grid's range, which is 0 until rounding starts.
        """
        d = len(coordinates)
        if not reach[0]:
            thinned = np.clip((share - FREE_UNTIL) / (self.start - FREE_UNTIL), 0, 1)
            _fix(coordinates, free, np.zeros(d), round(d * (self.nonzero / d) ** thinned))
        if share > self.start:
            reach[:] = reach[0] or self.grid.quantizer(coordinates).range
            grid = Quantizer(self.grid.levels, reach[0])
            left = int(self.nonzero * ((1 - share) / (1 - self.start)) ** 2 + (share < 1))
            _fix(coordinates, free, grid.snap(coordinates), left)


def _fix(coordinates: Array, free: Array, targets: Array, left: int) -> None:
    """Move all but so many of the free coordinates to their targets, the nearest ones first."""
    places = np.flatnonzero(free)
    nearest = np.argsort(np.abs(coordinates - targets)[places], kind="stable")
    due = places[nearest[: max(0, len(places) - left)]]
    coordinates[due], free[due] = targets[due], False
