"""What the rest of the program needs to know of a way of sampling."""

from typing import Protocol

from slicebound.data.source import Source
from slicebound.models.model import Model
from slicebound.records import Array, Arrays, Points
from slicebound.seeding import Streams


class Sampling(Protocol):
    """Each module of this package derives one from this, and defines `build()` to make it.

    Attributes:
        redraws_points: whether each training point is drawn from μ anew in every run. Only then
            do the estimators measure I(W′; Z_i), which the paper's theorems need.
        with_replacement: whether a row of a table can come up twice in one sample.
    """

    redraws_points: bool
    with_replacement: bool

    def source(self, law: Source, streams: Streams) -> Source:
        """How one projection's runs draw samples and fresh points, and find their test risk."""

    def untested_rows(self, n: int) -> int:
        """How many rows of the table a run's test risk leaves out, as it has trained on them.

        The theorems speak of the whole table, so this decides how a bound is transferred.
        """
        return 0

    def observe(self, source: Source, model: Model, weights: Array, samples: Points) -> Arrays:
        """Further arrays (runs, ...) to store of runs with these weights (runs, D)."""
        return {}


class Derived(Source):
    """A source with the points of another, `law`. A sampling overrides how they are drawn."""

    def __init__(self, law: Source) -> None:
        self.law = law
        self.input_shape, self.classes, self.targets = law.input_shape, law.classes, law.targets
        self.table, self.test_table = law.table, law.test_table
        self.population, self.test_size = law.population, law.test_size
