"""`all`: the table is one sample from a larger world, and a single run trains on all of it.

That is, on all but the rows that are held out or reserved, and on one row of each group.
"""

from functools import cached_property
from typing import cast

import numpy as np

from slicebound.data import repeats
from slicebound.data.finite import Table
from slicebound.data.source import Generators, Source
from slicebound.records import Array, Points
from slicebound.sampling.sampling import Derived, Sampling
from slicebound.seeding import Streams


class Whole(Sampling):
    redraws_points = with_replacement = False

    def source(self, law: Source, streams: Streams) -> Source:
        return WholeTable(cast(Table, law))


class WholeTable(Derived):
    """The test risk is that of the test set if there is one, and else of the held-out rows."""

    law: Table
    table: Points

    def __init__(self, law: Table) -> None:
        super().__init__(law)
        self.rows, self.population = law.rows, None
        self.targets = law.targets[self.rows.used]
        if law.test_table is not None:
            self.test_table = law.test_table[law.test_rows]
        if len(self.rows.held_out):
            self.held_out = self.table[self.rows.held_out]
        self.tested_on = self.test_table or self.held_out
        self.test_size = self.tested_on.shape[0] if self.tested_on else 0

    def repeated_share(self) -> float:
        used = self.law.identities[self.rows.used]
        return 1 - len(np.unique(used)) / len(used)

    def originals(self, part: str) -> Array | None:
        counted = self._identities(part)
        # The reserved rows shape the model too, through its scaling and its categories.
        seen = self.law.identities[self.rows.reserved]
        seen = seen if part == "train" else np.concatenate([seen, self._identities("train")])
        return repeats.originals(counted, seen) if len(counted) else None

    def copies(self, part: str) -> repeats.Copies:
        if (originals := self.originals(part)) is None:
            return repeats.Copies()
        verdict = self._judged(self._identities(part), "train") if part == "test" else self._verdict
        return repeats.Copies(int((~originals).sum()), *verdict)

    @cached_property
    def _verdict(self) -> tuple[bool, bool]:
        """The parts of one table are drawn by lot, so all of it shows best what they are like."""
        return self._judged(self.law.identities[self.rows.used])

    def _judged(self, counted: Array, beside: str | None = None) -> tuple[bool, bool]:
        seen = self._identities(beside) if beside else counted[:0]
        return repeats.judge(counted, seen, self.law.examples(), bool(self.classes))

    def _identities(self, part: str) -> Array:
        law = self.law
        tested = law.size + law.test_rows if self.test_table else self.rows.training[:0]
        rows = {"train": self.rows.training, "held_out": self.rows.held_out, "test": tested}
        return law.identities[rows[part]]

    def draw(self, generators: Generators, n: int) -> Points:
        return self.table[np.tile(self.rows.training, (len(generators), 1))]

    def partners(self, generators: Generators, samples: Points) -> None:
        return None

    def test_points(self, samples: Points) -> tuple[Points, Array]:
        if self.tested_on is None:
            # Weights of NaN leave the test risk unmeasured.
            return self.table[:1], np.full((samples.shape[0], 1), np.nan)
        (count,) = self.tested_on.shape
        return self.tested_on, np.full((samples.shape[0], count), 1 / count)


build = Whole
