"""The points at which crossfit compares runs: a whole small table, or fresh draws for each run."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from slicebound.information.crossfit.features import LossScale
from slicebound.information.ensemble import Ensemble
from slicebound.records import Array, Points

WHOLE_TABLE_ROWS = 2048
PROBES = 1024
MIN_NEGATIVES = 128
NORMALIZING_POINTS = 96


class Design(Protocol):
    """The `width` points, or columns, at which each run's loss is taken.

    Some columns are the run's training points, and others stand for fresh draws from μ, the law
    of the data. In a whole table, every column can play both parts.

    Attributes:
        at_probes: (runs, probes), every run's loss at points shared by all runs.
        negatives: the columns that stand for μ in the score.
        normalizers: the columns that each run's normalizing constant is taken from.
    """

    width: int
    at_probes: Array
    negatives: slice
    normalizers: slice

    def losses(self, runs: Array, references: Array) -> tuple[Array, Array]:
        """The losses of `runs` at their own points, and the reference runs' losses there.

        The shapes are (runs, width) and (runs, references, width). If all runs have the same
        points, the first axis of the second has length 1.
        """

    def positives(self, runs: Array, which: int) -> Array:
        """The columns (runs, n) of the training points of pairing number `which`."""


def choose_design(ensemble: Ensemble, pairings: Sequence[Points]) -> Design:
    """`pairings` are samples (runs, n): the real ones, and the control's."""
    table, n = ensemble.source.population, ensemble.samples.shape[1]
    if table is not None and table.shape[0] <= max(WHOLE_TABLE_ROWS, 4 * n):
        return WholeTable(ensemble, table, pairings)
    return FreshPoints(ensemble, pairings)


class WholeTable:
    """Expectations over μ are exact sums over the table."""

    negatives = normalizers = slice(None)

    def __init__(self, ensemble: Ensemble, table: Points, pairings: Sequence[Points]) -> None:
        self.pairings = pairings
        self.width = table.shape[0]
        losses = ensemble.training_losses(np.arange(len(ensemble.coordinates)), table)
        self.at_probes = LossScale(losses)(losses)

    def losses(self, runs: Array, references: Array) -> tuple[Array, Array]:
        return self.at_probes[runs], self.at_probes[references][None]

    def positives(self, runs: Array, which: int) -> Array:
        return self.pairings[which].rows[runs]


class FreshPoints:
    """Each run draws its own fresh points, so that no run's luck is shared by the others."""

    def __init__(self, ensemble: Ensemble, pairings: Sequence[Points]) -> None:
        self.ensemble, self.pairings = ensemble, pairings
        runs, self.n = ensemble.samples.shape
        # Whole samples are drawn, since under a fixed design each index has its own law.
        start = len(pairings) * self.n
        stop = start + max(2, math.ceil(MIN_NEGATIVES / self.n)) * self.n
        self.width = stop + NORMALIZING_POINTS
        self.negatives, self.normalizers = slice(start, stop), slice(stop, self.width)
        self.draws = math.ceil((self.width - start) / self.n)
        generators = ensemble.streams.each("probes", range(math.ceil(PROBES / self.n)))
        probes = ensemble.source.draw(generators, self.n).flatten()[:PROBES]
        losses = ensemble.training_losses(np.arange(runs), probes)
        self.scale = LossScale(losses)
        self.at_probes = self.scale(losses)

    def losses(self, runs: Array, references: Array) -> tuple[Array, Array]:
        ensemble = self.ensemble
        everyone = np.concatenate([[0], references])
        losses = np.empty((len(runs), len(everyone), self.width), np.float32)
        for place, run in enumerate(runs):
            rng = ensemble.streams.one("negatives", int(run))
            parts = [samples[run] for samples in self.pairings]
            parts.append(ensemble.source.draw([rng] * self.draws, self.n).flatten())
            points = Points.of(
                np.concatenate([part.x for part in parts]),
                np.concatenate([part.y for part in parts]),
            )
            everyone[0] = run
            losses[place] = self.scale(ensemble.training_losses(everyone, points[: self.width]))
        return losses[:, 0], losses[:, 1:]

    def positives(self, runs: Array, which: int) -> Array:
        return np.broadcast_to(which * self.n + np.arange(self.n), (len(runs), self.n))
