"""How an ensemble's arrays lie in its files, and how to put them together again.

A file holds a block of projections and a shard of their runs. Its arrays have the shape
(projection, run, ...), but for Θ and w0, which have no runs, and a few facts of the whole file.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from slicebound.records import Arrays

FACTORS = "projection/"
EXTRAS = "learner/"
# The risks of a pretrained model as it came, on the same points as each run's.
UNTUNED = "untuned/"
# Only the files that hold the first run of projection 0 have these, which are facts too.
CERTIFIED = "certified/"
# The outputs of a costly model, which spare later jobs its passes. See `tuning.memory`.
SCORES = "scores/"
NUMBERS = ("projections", "runs")
FACTS: tuple[str, ...] = (
    "constant_risk",
    "test_size",
    "repeated_share",
    "held_out",
    "test_set",
    "copies",
)
FACTS += ("class_names", "held_out_rows", "held_out_targets", "held_out_originals")
FACTS += ("test_rows", "test_targets", "test_originals")


def of_projection(ensemble: Arrays, projection: int) -> Arrays:
    """One projection's part of an ensemble or projection file."""
    place = ensemble["projections"].tolist().index(projection)
    return {name: array[place] for name, array in _without_facts(ensemble).items()}


def join_shards(shards: Sequence[Arrays], projection: int) -> Arrays:
    """One projection's arrays over all its runs, from the files that share them out."""
    return _along_runs([of_projection(shard, projection) for shard in shards], axis=0)


def join_files(files: Iterable[Arrays]) -> Arrays:
    """Arrays (projection, run, ...) over all the blocks and shards of a cell."""
    blocks: dict[int, list[Arrays]] = {}
    for file in files:
        blocks.setdefault(int(file["projections"][0]), []).append(_without_facts(file))
    return concatenated([_along_runs(shards, axis=1) for shards in blocks.values()])


def stacked(parts: Sequence[Arrays]) -> Arrays:
    """Per-projection arrays, along a new first axis."""
    return {name: np.stack([part[name] for part in parts]) for name in parts[0]}


def concatenated(parts: Sequence[Arrays]) -> Arrays:
    names = parts[0] if parts else ()
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`."""
    return {
        name.removeprefix(prefix): array
        for name, array in arrays.items()
        if name.startswith(prefix)
    }


def _without_facts(file: Arrays) -> Arrays:
    names = (name for name in file if name not in NUMBERS + FACTS)
    return {name: file[name] for name in names if not name.startswith((CERTIFIED, SCORES))}


def _along_runs(shards: Sequence[Arrays], axis: int) -> Arrays:
    return {
        name: first
        if name.startswith(FACTORS) or name == "offset"
        else np.concatenate([shard[name] for shard in shards], axis=axis)
        for name, first in shards[0].items()
    }
