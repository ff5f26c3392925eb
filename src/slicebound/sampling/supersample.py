"""Each projection fixes n pairs of points, and each run trains on one member of each pair.

This is the setting of Steinke and Zakynthinou (2020). All that differs between the runs' samples
is one fair bit for each pair, so every estimator measures the information about those bits.
"""

import numpy as np

from slicebound.claims.outcomes import predicted_classes
from slicebound.data.source import Generators, Source
from slicebound.models.model import Model
from slicebound.records import Array, Arrays, Points
from slicebound.sampling.sampling import Derived, Sampling
from slicebound.seeding import Streams

CHOSEN = "supersample/chosen"
PREDICTIONS = "supersample/predictions"


class Supersample(Sampling):
    redraws_points, with_replacement = False, True

    def source(self, law: Source, streams: Streams) -> Source:
        points = law.draw([streams.one("supersample")], 2 * streams.n)
        return Pairs(law, Points(points.pool_x, points.pool_y, points.rows.reshape(-1, 2)))

    def observe(self, source: Source, model: Model, weights: Array, samples: Points) -> Arrays:
        """Each run's bits (runs, n), and the classes (runs, n, 2) that it predicts for the pairs.

        A prediction that is not finite has the class −1.
        """
        assert isinstance(source, Pairs)
        observed = {CHOSEN: source.chosen(samples)}
        if source.classes:
            classes = predicted_classes(model.outputs(weights, source.pairs.flatten()))
            observed[PREDICTIONS] = classes.reshape(len(weights), -1, 2).astype(np.int32)
        return observed


class Pairs(Derived):
    """`pairs` (n, 2) are independent draws from the law. A run is tested on those it left out."""

    fixed_design = True

    def __init__(self, law: Source, pairs: Points) -> None:
        super().__init__(law)
        self.pairs, self.population, self.test_size = pairs, None, pairs.shape[0]

    def draw(self, generators: Generators, n: int) -> Points:
        return self._members(np.stack([rng.integers(2, size=n) for rng in generators]))

    def partners(self, generators: Generators, samples: Points) -> Points:
        return self._members(1 - self.chosen(samples))

    def test_points(self, samples: Points) -> tuple[Points, Array]:
        left_out = self.chosen(samples)[:, :, None] != np.arange(2)
        return self.pairs.flatten(), left_out.reshape(len(left_out), -1) / samples.shape[1]

    def candidates(self, samples: Points) -> tuple[Points, Array]:
        return self.pairs.flatten(), 2 * np.arange(samples.shape[1]) + self.chosen(samples)

    def _members(self, bits: Array) -> Points:
        return self.pairs[np.arange(bits.shape[1]), bits]

    def chosen(self, samples: Points) -> Array:
        """Where a pair holds one row twice its bit changes nothing, and is given as 0."""
        return (samples.rows != self.pairs.rows[:, 0]).astype(np.uint8)


build = Supersample
