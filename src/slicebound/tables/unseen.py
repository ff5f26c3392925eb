"""The rows that training never saw, when the table is the sample, and a model's outcomes there."""

import json
from dataclasses import dataclass

import numpy as np

from slicebound.claims.outcomes import Outcomes, Subsets, wrong
from slicebound.records import Array, Arrays


@dataclass(frozen=True)
class Unseen:
    """Held-out rows or those of a test set. `originals` (m,) marks those that are no copies."""

    labels: Subsets | None
    originals: Array
    by: tuple[Subsets, ...]

    @classmethod
    def stored_in(cls, ensemble: Arrays, part: str, target: str | None, by: Arrays) -> "Unseen":
        """`by` is the artifact of `packed` subgroups, or is empty."""
        names = tuple(name.decode() for name in ensemble["class_names"])
        labels = Subsets(target, names, ensemble[f"{part}_targets"]) if names else None
        columns = json.loads(by[f"{part}_members"].tobytes()) if by else []
        subsets = (
            Subsets(column, tuple(members), by[f"{part}_codes"][place])
            for place, (column, members) in enumerate(columns)
        )
        counted = tuple(one.of(ensemble[f"{part}_rows"]) for one in subsets)
        return cls(labels, ensemble[f"{part}_originals"].astype(bool), counted)

    def outcomes(self, scored: Array) -> Outcomes:
        """`scored` (m,) are a classifier's predictions, or else losses."""
        if self.labels is None:
            return Outcomes(scored.astype(np.float64), by=self.by)
        return Outcomes(wrong(self.labels.codes, scored), self.labels, scored, self.by)


def packed(part: str, subgroups: tuple[Subsets, ...]) -> Arrays:
    """The subgroups of all rows of the file that this part is taken from, as arrays to store."""
    columns = json.dumps([(one.column, one.members) for one in subgroups]).encode()
    codes = np.array([one.codes for one in subgroups], np.int32)
    return {f"{part}_members": np.frombuffer(columns, np.uint8), f"{part}_codes": codes}
