"""What a trainer is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from slicebound.models.model import Model
from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Arrays, Checkpoint, Points, Progress
from slicebound.seeding import Streams


@dataclass(frozen=True)
class Task:
    """Train one member on each sample of `samples` (runs, n), with its own generator.

    `shared` gives randomness that all runs of the projection have in common, in every shard.
    A learner whose runs are long keeps its state in the `checkpoint`.
    """

    model: Model
    subspace: Subspace
    samples: Points
    generators: Sequence[np.random.Generator]
    device: str = "cpu"
    progress: Progress = lambda share: None
    shared: Streams | None = None
    checkpoint: Checkpoint = field(default_factory=Checkpoint)


@dataclass(frozen=True)
class Trained:
    """w′ of shape (runs, d) and, off the subspace, the remainder r ⊥ Θ of shape (runs, D).

    `extras` are further arrays (runs, ...) to store, which estimators and the reader are given.
    """

    coordinates: Array
    residual: Array | None = None
    extras: Arrays = field(default_factory=dict)
