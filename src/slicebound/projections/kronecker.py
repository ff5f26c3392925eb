"""A Kronecker-structured Θ that is exactly orthonormal for any D and d, and is never formed.

The D weights are laid out in R = ⌊√D⌋ rows: the first D mod R are "long", with C + 1 entries,
and the others have C = ⌊D/R⌋. The coordinates fill an a×b grid, padded with zeros, and

    Θ[(i, j), (k, l)] = left[i, k] · right_i[j, l]

where right_i is `long` or `short` by the length of row i. All three factors have orthonormal
columns, so summing over j and then over i gives ΘᵀΘ = I, and every weight takes part.
If d > RC, each coordinate beyond the grid goes to one long row, along a further column of `long`.
"""

import math
from types import ModuleType
from typing import Any

import numpy as np

from slicebound.projections.haar import orthonormal
from slicebound.records import Arrays


class Kronecker:
    def __init__(self, factors: dict[str, Any], size: int, d: int, xp: ModuleType = np) -> None:
        self.left, self.short, self.long = factors["left"], factors["short"], factors["long"]
        self.size, self.d, self.xp = size, d, xp
        self.long_rows = size % len(self.left)
        self.grid = (self.left.shape[1], self.short.shape[1])
        self.in_grid = min(d, math.prod(self.grid))

    def expand(self, coordinates: Any) -> Any:
        flat = coordinates.reshape(-1, self.d)
        grid = self._zeros(flat, math.prod(self.grid))
        grid[:, : self.in_grid] = flat[:, : self.in_grid]
        rows = self._zeros(flat, len(self.left), self.long.shape[1])
        rows[:, :, : self.grid[1]] = self.left @ grid.reshape(-1, *self.grid)
        if self.d > self.in_grid:
            rows[:, : self.d - self.in_grid, -1] = flat[:, self.in_grid :]
        weights = self.xp.empty((len(flat), self.size), dtype=flat.dtype, device=flat.device)
        long, short = self._split(weights)
        self._product(rows[:, : self.long_rows], self.long.T, long)
        self._product(rows[:, self.long_rows :, : self.grid[1]], self.short.T, short)
        return weights.reshape(*coordinates.shape[:-1], self.size)

    def reduce(self, weights: Any) -> Any:
        long, short = self._split(weights.reshape(-1, self.size))
        long = long @ self.long
        rows = self.xp.concatenate([long[:, :, : self.grid[1]], short @ self.short], axis=1)
        grid = (self.left.T @ rows).reshape(len(rows), -1)
        beyond = long[:, : self.d - self.in_grid, -1]
        flat = self.xp.concatenate([grid[:, : self.in_grid], beyond], axis=1)
        return flat.reshape(*weights.shape[:-1], self.d)

    def _split(self, weights: Any) -> tuple[Any, Any]:
        """Views of (members, D) as long rows and short rows."""
        members, cut = len(weights), self.long_rows * len(self.long)
        return (
            weights[:, :cut].reshape(members, self.long_rows, len(self.long)),
            weights[:, cut:].reshape(members, -1, len(self.short)),
        )

    def _product(self, left: Any, right: Any, out: Any) -> None:
        if self.xp is np:
            np.matmul(left, right, out=out)
        else:
            out.copy_(left @ right)

    def _zeros(self, like: Any, *shape: int) -> Any:
        return self.xp.zeros((len(like), *shape), dtype=like.dtype, device=like.device)


def sample(rng: np.random.Generator, size: int, d: int) -> Arrays:
    rows = math.isqrt(size)
    columns = size // rows
    # Applying Θ costs about D·b, so the grid is twice as tall as a square one.
    b = min(columns, max(math.ceil(math.sqrt(d) / 2), math.ceil(d / rows)))
    a = min(rows, math.ceil(d / b))
    return {
        "left": orthonormal(rng, rows, a),
        "short": orthonormal(rng, columns, b),
        "long": orthonormal(rng, columns + 1, b + (d > a * b)),
    }


build = Kronecker
