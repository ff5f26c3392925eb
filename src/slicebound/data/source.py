"""What training and estimation need from a data source."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from slicebound.data.repeats import Copies
from slicebound.records import Array, Points

Generators = Sequence[np.random.Generator]
# Fresh points for each run, where no formula or table gives the test risk exactly.
TEST_POINTS = 1024
# The rows that a certificate can count.
PARTS = ("train", "held_out", "test")


class Source(ABC):
    """A law μ on points z = (x, y).

    Attributes:
        input_shape: the shape of one x.
        classes: the number of labels, or 0 when y is not a label.
        class_names: those of a table, in UTF-8.
        targets: values of y in the proportions that μ gives them.
        table: the rows that samples are taken from, if the data is a table.
        test_table: further rows that no sample is taken from, if the data has a test set.
        held_out: rows of the table that are kept from training, for a certificate.
        population: every point, when μ is uniform on a finite table.
        fixed_design: whether each index of a sample has its own law.
        test_size: how many independent points measure a run's test risk; infinite if it is exact.
    """

    input_shape: tuple[int, ...]
    classes: int = 0
    class_names: Array = np.empty(0, bytes)
    targets: Array = np.empty(0)
    table: Points | None = None
    test_table: Points | None = None
    held_out: Points | None = None
    population: Points | None = None
    fixed_design: bool = False
    test_size: float = TEST_POINTS

    @property
    def outputs(self) -> int:
        """How many numbers a network must give for one point."""
        return max(self.classes, 1)

    @property
    def unseen_parts(self) -> dict[str, Points]:
        """Those of the `PARTS` that a certificate can count, though training never saw them."""
        parts = {"held_out": self.held_out, "test": self.test_table}
        return {name: points for name, points in parts.items() if points and not self.population}

    @abstractmethod
    def draw(self, generators: Generators, n: int) -> Points:
        """One sample of n points from each generator: shape (len(generators), n)."""

    def partners(self, generators: Generators, samples: Points) -> Points | None:
        """One fresh point for each training point, or None if the source has none left."""
        return self.draw(generators, samples.shape[1])

    def test_points(self, samples: Points) -> tuple[Points, Array] | None:
        """Points (m,) and weights (runs, m) that give each run's test risk exactly."""
        return None

    def candidates(self, samples: Points) -> tuple[Points, Array] | None:
        """Every point (N,) that a sample could hold, and the samples' places (runs, n) in that.

        The order is fixed before sampling. It is None if there is no such list.
        """
        return None if self.population is None else (self.population, samples.rows)

    def unseen_rows(self, samples: Points) -> Array | None:
        """Which rows (runs, N) each run did not draw, if its test risk counts the others too."""
        return None

    def repeated_share(self) -> float:
        """The share of copied rows, where only the user's word makes the rows independent."""
        return 0.0

    def originals(self, part: str) -> Array | None:
        """There too, which rows of one of the `PARTS` copy no earlier one and no training row."""
        return None

    def copies(self, part: str) -> Copies:
        """What the other rows of that part amount to."""
        return Copies()

    def linear_risk(self, weights: Array) -> Array | None:
        """The exact risk of the matching linear model, for weights (runs, D)."""
        return None


class Sampler(Source):
    """A source that generates its points."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        """x of shape (n, *input_shape) and y of shape (n,)."""

    def draw(self, generators: Generators, n: int) -> Points:
        x, y = zip(*(self.sample(rng, n) for rng in generators), strict=True)
        return Points.of(np.stack(x), np.stack(y))
