"""Hold the random numbers in a folder against its seed, so that they cannot hold the data.

Libraries do not promise to draw alike in every version, so the folder keeps what was drawn. Where
this machine draws as its maker's did, a difference is refused. Elsewhere it is taken on trust.
"""

from dataclasses import dataclass, field

import numpy as np

from slicebound import seeding
from slicebound.certificates import versions
from slicebound.certificates.comparison import SINGLE, MismatchError
from slicebound.certificates.folder import MODEL, Folder, array
from slicebound.data.division import Division, Rows
from slicebound.records import Array

WITNESS = "generator"


def witness() -> Array:
    """A few draws of each kind that a certificate rests on, from a seed of their own."""
    rng = seeding.generator(0, "witness").spawn(1)[0]
    whole = [rng.permutation(8), rng.integers(1000, size=4), rng.choice(1000, 4, replace=False)]
    return np.concatenate([*whole, rng.standard_normal(4), rng.random(4, np.float32)])


@dataclass
class Draws:
    """`trusted` collects what this machine could not draw again."""

    folder: Folder
    trusted: list[str] = field(default_factory=list)

    def confirmed(self, name: str, drawn: Array, what: str, by_torch: bool = False) -> Array:
        """The numbers to use for the folder's array `name`, which the seed gives as `drawn`."""
        if self.folder.certificate.format_version == 1 and name not in self.folder.arrays:
            return drawn
        kept = array(self.folder.arrays, name, drawn.shape, drawn.dtype.kind)
        slack = SINGLE * np.abs(drawn).max(initial=0) * (drawn.dtype.kind == "f")
        if (np.abs(kept - drawn) <= slack).all():
            return drawn
        other_torch = by_torch and "torch" in versions.differing(self.folder.certificate)
        self.differs(what, other_torch or not self._numpy_draws_alike())
        return kept

    def differs(self, what: str, is_explained: bool) -> None:
        if not is_explained:
            raise MismatchError(f"The seed and the code do not give {what} that {MODEL} holds.")
        self.trusted += [what] * (what not in self.trusted)

    def _numpy_draws_alike(self) -> bool:
        own = witness()
        kept = self.folder.arrays.get(WITNESS, own)
        return kept.shape != own.shape or bool(np.allclose(kept, own))


@dataclass(frozen=True, kw_only=True)
class KeptDivision(Division):
    """The folder's split. Even where it is taken on trust, no row or group may count twice."""

    draws: Draws

    def rows(self, size: int, groups: Array | None = None) -> Rows:
        drawn = vars(super().rows(size, groups))
        kept = [self._confirmed(f"{part}_rows", rows) for part, rows in drawn.items()]
        check_rows(np.concatenate(kept), size, groups)
        return Rows(*kept)

    def test_rows(self, size: int, groups: Array | None = None) -> Array:
        kept = self._confirmed("test_rows", super().test_rows(size, groups))
        check_rows(kept, size, groups)
        return kept

    def _confirmed(self, name: str, rows: Array) -> Array:
        return self.draws.confirmed(name, rows, "the split") if len(rows) else rows


def check_rows(rows: Array, size: int, groups: Array | None = None, distinct: bool = True) -> None:
    if not 0 <= rows.min() <= rows.max() < size:
        raise MismatchError(f"The split in {MODEL} names rows that the data does not have.")
    if distinct and len(np.unique(rows if groups is None else groups[rows])) < len(rows):
        raise MismatchError(f"The split in {MODEL} has a row or a group twice.")
