"""What a trainer is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slicebound.models.model import Model
from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Points, Progress


@dataclass(frozen=True)
class Task:
    """Train one member on each sample of `samples` (runs, n), with its own generator."""

    model: Model
    subspace: Subspace
    samples: Points
    generators: Sequence[np.random.Generator]
    device: str = "cpu"
    progress: Progress = lambda share: None


@dataclass(frozen=True)
class Trained:
    """w′ of shape (runs, d) and, off the subspace, the remainder r ⊥ Θ of shape (runs, D)."""

    coordinates: Array
    residual: Array | None = None
