"""Losses of one ensemble on its training points, on fresh points and on the population."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from slicebound.claims.outcomes import predicted_classes
from slicebound.data.source import PARTS, TEST_POINTS
from slicebound.records import Array, Arrays, Points
from slicebound.stages.problem import Problem

CHUNK_NUMBERS = 2**22

Losses = Callable[[Points], Array]
"""The losses (runs, m) of a chunk's runs, at points (m,) or (runs, m)."""


class Trial:
    """A chunk of runs, with the points that every predictor made from them is judged on."""

    def __init__(self, problem: Problem, projection: int, runs: Array, samples: Points) -> None:
        self.source, self.samples, self.loss = problem.source(projection), samples, problem.loss
        self.model, self.streams, self.runs = problem.model, problem.streams(projection), runs
        self.partners = self.source.partners(self.streams.each("partner", runs), samples)
        self.originals = {part: self.source.originals(part) for part in PARTS}

    def reported(self, weights: Array) -> Arrays:
        """`measure` for the problem's own loss, with weights (runs, D).

        Where the table is the sample, `held_out_scored` and `test_scored` (runs, m) are each such
        row's predicted class, or else its loss. So a further claim needs no training.
        """
        exact = self.source.linear_risk(weights) if self.model.linear else None
        results = self.measure(partial(self.loss.values, self.model, weights), exact)
        for part, points in self.source.unseen_parts.items():
            results[f"{part}_scored"] = (
                predicted_classes(self.model.outputs(weights, points))
                if self.loss.counts_errors
                else self.loss.values(self.model, weights, points)
            )
        return results

    def measure(self, loss: Losses, exact: Array | None = None) -> Arrays:
        """`train_loss` and `fresh_loss` (runs, n), and `test_risk` (runs,).

        Where the test risk counts a run's own rows too, `unseen_risk` (runs,) leaves them out.
        It is NaN for a run that drew every row. `held_out_risk` (runs,) is on held-out rows.
        Where the table is the sample, `other_losses` (runs, 3) sums the losses on the training,
        held-out and test rows that are no copies.
        """
        test_risk, table_losses, counted = exact, None, {}
        if exact is None and (test := self.source.test_points(self.samples)):
            losses = counted["test"] = loss(test[0])
            test_risk = (losses * test[1]).sum(axis=1)
            table_losses = losses if test[0] is self.source.population else None
        if test_risk is None:
            fresh = self.source.draw(self.streams.each("test", self.runs), TEST_POINTS)
            test_risk = loss(fresh).mean(axis=1, dtype=np.float64)
        results = {"test_risk": test_risk}
        if self.source.held_out:
            counted["held_out"] = loss(self.source.held_out)
            results["held_out_risk"] = counted["held_out"].mean(axis=1, dtype=np.float64)
        if (
            table_losses is not None
            and (unseen := self.source.unseen_rows(self.samples)) is not None
        ):
            with np.errstate(invalid="ignore"):
                results["unseen_risk"] = (table_losses * unseen).sum(axis=1) / unseen.sum(axis=1)
        for name, points in (("train_loss", self.samples), ("fresh_loss", self.partners)):
            if points is not None and table_losses is not None:
                results[name] = np.take_along_axis(table_losses, points.rows, axis=1)
            elif points is not None:
                results[name] = loss(points)
        if self.originals["train"] is not None:
            results["other_losses"] = self._on_originals(counted | {"train": results["train_loss"]})
        return results

    def _on_originals(self, losses: Arrays) -> Array:
        sums = np.zeros((len(self.runs), len(PARTS)))
        for place, (part, originals) in enumerate(self.originals.items()):
            if originals is not None:
                sums[:, place] = losses[part][:, originals].sum(axis=1, dtype=np.float64)
        return sums


def trials(
    problem: Problem, projection: int, runs: Array, samples: Points
) -> Iterator[tuple[slice, Trial]]:
    """Split the runs so that a chunk's weights and losses stay small."""
    source = problem.law
    if source.table is not None:
        numbers = len(samples.pool_y) * source.outputs
    else:
        numbers = max(problem.spec.n, TEST_POINTS) * int(np.prod(source.input_shape))
    size = max(1, CHUNK_NUMBERS // (problem.model.size + numbers))
    for start in range(0, len(runs), size):
        part = slice(start, start + size)
        yield part, Trial(problem, projection, runs[part], samples[part])
