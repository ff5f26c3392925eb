"""A finite table as a law: each of its rows is equally likely."""

from functools import cached_property

import numpy as np

from slicebound.data import repeats, sameness
from slicebound.data.division import Division
from slicebound.data.source import Generators, Source
from slicebound.records import Array, Arrays, Points


class Table(Source):
    """`rows` and `test_rows` say which rows serve what, when the table is a sample itself."""

    table: Points
    test_size = np.inf

    def __init__(self, dataset: Arrays, division: Division | None = None) -> None:
        division = division or Division()
        self.table = self.population = Points.of(dataset["x"], dataset["y"])
        if "test_y" in dataset:
            self.test_table = Points.of(dataset["test_x"], dataset["test_y"])
            self.test_rows = division.test_rows(len(dataset["test_y"]), dataset.get("test_groups"))
        self.targets = dataset["y"]
        self._dataset = dataset
        self.size = len(dataset["y"])
        self.rows = division.rows(self.size, dataset.get("groups"))
        self.input_shape = dataset["x"].shape[1:]
        self.class_names = dataset["class_names"]
        self.classes = len(self.class_names)

    @cached_property
    def identities(self) -> Array:
        """For the table's rows and then the test set's, numbers that are equal for copies."""
        # An encoder may merge different inputs, which are no copies of the user's.
        digests = (sameness.digest(row) for x in self._both("x") for row in x)
        inputs = self._both("row_identity") or [sameness.numbered(digests)]
        return repeats.with_targets(np.concatenate(inputs), self._own_targets)

    def examples(self) -> Points:
        """One point for each of the `identities`, in their order."""
        x, first = self._both("x"), np.unique(self.identities, return_index=True)[1]
        return Points(np.concatenate(x) if x[1:] else x[0], self._own_targets, first)

    @property
    def _own_targets(self) -> Array:
        """Noise gives copies different labels, and leaves them just as dependent."""
        clean = [self._dataset[key] for key in ("clean_y", "clean_test_y") if key in self._dataset]
        return np.concatenate(clean or self._both("y"))

    def _both(self, name: str) -> list[Array]:
        return [self._dataset[key] for key in (name, f"test_{name}") if key in self._dataset]

    def draw(self, generators: Generators, n: int) -> Points:
        return self.table[np.stack([rng.integers(self.size, size=n) for rng in generators])]

    def test_points(self, samples: Points) -> tuple[Points, Array] | None:
        return self.table, np.full((samples.shape[0], self.size), 1 / self.size)

    def unseen_rows(self, samples: Points) -> Array:
        return rows_not_drawn(samples)


def rows_not_drawn(samples: Points) -> Array:
    """A mask (runs, N) of the table's rows, for samples (runs, n)."""
    unused = np.ones((samples.shape[0], len(samples.pool_y)), dtype=bool)
    np.put_along_axis(unused, samples.rows, False, axis=1)
    return unused


def build(seed: int, n: int, dataset: Arrays, holdout: float = 0, reserve: float = 0) -> Table:
    return Table(dataset, Division(seed, holdout, reserve))
