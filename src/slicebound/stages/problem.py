"""Assemble a learning problem from its parts, and reopen its stored ensembles."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from slicebound import registry
from slicebound.data.label_noise import NoisyLabels
from slicebound.data.source import Source
from slicebound.errors import StoreError
from slicebound.losses.loss import Loss
from slicebound.models.adapted import Adapted
from slicebound.models.model import Model
from slicebound.models.regressor import Regressor, Units
from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Arrays, Points, Selection
from slicebound.sampling.sampling import Sampling
from slicebound.seeding import Streams
from slicebound.stages import redrawing
from slicebound.stages.context import Context
from slicebound.store.layout import FACTORS, SCORES, under

TRIAL_POINTS = 16


@dataclass(frozen=True)
class ProblemSpec:
    """What the runs of one cell learn from, and what they are judged by.

    Attributes:
        source: the law, with the name of the `sampling` among its options. A table has the
            option `dataset` too, which names its stored rows. Generated data may have
            `label_noise`; a table is stored with its noise.
        projection: the kind of Θ.
        units: in a regression, how the network's output becomes a prediction.
        seeded_as: another d, if the runs are to get the samples of that one's cell.
    """

    seed: int
    source: Selection
    model: Selection
    projection: str
    d: int
    n: int
    loss: Selection
    units: Units | None = None
    seeded_as: int | None = None

    @property
    def sampling(self) -> str:
        return self.source.options.get("sampling", "iid")

    @property
    def dataset(self) -> str | None:
        return self.source.options.get("dataset")


class Problem:
    """The parts that a `ProblemSpec` names. `read` gives an artifact's arrays."""

    def __init__(self, spec: ProblemSpec, read: Callable[[str], Arrays]) -> None:
        self.spec = spec
        options = {key: value for key, value in spec.source.options.items() if key != "sampling"}
        label_noise = options.pop("label_noise", 0)
        if spec.dataset:
            options["dataset"] = read(spec.dataset)
        law = Selection(spec.source.name, options)
        self.law: Source = registry.build("source", law, spec.seed, spec.n)
        if label_noise:
            self.law = NoisyLabels(self.law, label_noise)
        self.model: Model = registry.build(
            "model", spec.model, self.law.input_shape, self.law.outputs
        )
        if spec.units:
            self.model = Regressor(self.model, spec.units)
        self.recall(options.get("dataset", {}))
        self.loss: Loss = registry.build("loss", spec.loss)
        self.sampling: Sampling = registry.build("sampling", Selection(spec.sampling))

    def use(self, device: str) -> str:
        """Score on this device from now on if the model can, and return the one to train on."""
        if device == "cpu":
            return device
        return self.model.move(device, self.draw(0, np.arange(1))[0, :TRIAL_POINTS].x)

    def recall(self, artifact: Arrays) -> None:
        """Spare a costly model the passes that the artifact's job has made."""
        if isinstance(self.model, Adapted):
            self.model.recall(under(SCORES, artifact))

    def follow(self, context: Context, members: int, passes: int = 0) -> Context:
        """A costly model reports the progress itself, since scoring is much of its work.

        Each of the `members` is scored on all rows, after so many forward `passes` of training.
        """
        if not isinstance(self.model, Adapted) or (table := self.law.table) is None:
            return context
        passes += sum(one.shape[0] for one in (table, self.law.test_table) if one)
        self.model.follow(context.checkpoint, context.progress, table.pool_x, members * passes)
        return replace(context, progress=lambda share: None)

    def streams(self, projection: int) -> Streams:
        spec = self.spec
        return Streams(spec.seed, spec.seeded_as or spec.d, spec.n, int(projection))

    def source(self, projection: int) -> Source:
        """Where the runs of this projection get their points."""
        return self.sampling.source(self.law, self.streams(projection))

    def draw(self, projection: int, runs: Array) -> Points:
        generators = self.streams(projection).each("sample", runs)
        return self.source(projection).draw(generators, self.spec.n)

    def describe(self, samples: Points) -> Arrays:
        """A table's rows are stored. Generated samples are drawn again, and checked."""
        if self.law.table is not None:
            return {"sample_rows": samples.rows.astype(np.int32)}
        return redrawing.describe(samples)

    def samples(self, projection: int, runs: Array, stored: Arrays) -> Points:
        """The training samples of one projection's `stored` arrays."""
        if self.law.table is not None:
            return self.law.table[stored["sample_rows"].astype(np.int64)]
        samples = self.draw(projection, runs)
        if np.array_equal(redrawing.checksums(samples), stored[redrawing.CHECKSUM]):
            return samples
        if redrawing.SKETCH in stored:
            same = redrawing.sketches_agree(stored[redrawing.SKETCH], redrawing.sketch(samples))
        else:
            same = self._gives_stored_losses(projection, runs, samples, stored)
        if not same:
            raise StoreError(
                "The training samples cannot be drawn again as they were: NumPy or a custom "
                "sampler's inputs have changed. Retrain with `--forcerun train_ensemble`."
            )
        return samples

    def _gives_stored_losses(
        self, projection: int, runs: Array, samples: Points, stored: Arrays
    ) -> bool:
        """Fresh points count too, since a network may make no errors on its own sample."""
        generators = self.streams(projection).each("partner", runs)
        partners = self.source(projection).partners(generators, samples)
        named = {"train_loss": samples, "fresh_loss": partners}
        judged = {name: points for name, points in named.items() if points and name in stored}
        found = []
        for run in range(len(runs)):
            own = slice(run, run + 1)
            weights = self.weights(stored, own)
            found += [self.loss.values(self.model, weights, one[own]) for one in judged.values()]
        losses = np.hstack([stored[name] for name in judged])
        return redrawing.losses_recur(losses, np.reshape(found, losses.shape))

    def weights(self, stored: Arrays, runs: int | slice) -> Array:
        """These runs' W, from one projection's `stored` arrays."""
        weights = self.subspace(stored).weights(stored["weights"][runs])
        return weights + stored["residual"][runs] if "residual" in stored else weights

    def subspace(self, stored: Arrays) -> Subspace:
        kind, d = self.spec.projection, self.spec.d
        return Subspace(kind, under(FACTORS, stored), self.model.size, d, stored.get("offset"))
