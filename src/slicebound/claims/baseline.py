"""The mean loss of the best prediction that ignores its input. A bound no lower is vacuous."""

import numpy as np

from slicebound.records import Array


def constant_error(labels: Array) -> float:
    """Of the commonest class. The label −1 is a class that cannot be predicted."""
    return 1 - float(np.bincount(labels[labels >= 0], minlength=1).max()) / len(labels)


def constant_loss(targets: Array, error_scale: float) -> float:
    """Under min(1, (error/s)²) the best constant is the mean of the targets within s of it."""
    # Targets over 2s apart never share a set. Closing such gaps keeps the sums exact.
    gaps = np.minimum(np.diff(np.sort(targets)) / error_scale, 3)
    y = np.concatenate([[0], gaps.cumsum()])
    edges = np.sort(np.concatenate([y - 1, y + 1]))
    between = (edges[:-1] + edges[1:]) / 2
    low, high = np.searchsorted(y, between - 1), np.searchsorted(y, between + 1)
    sums = [np.concatenate([[0], (y**power).cumsum()]) for power in (1, 2)]
    first, second = (running[high] - running[low] for running in sums)
    scatter = second - first**2 / np.maximum(high - low, 1)
    return float(np.clip((scatter + len(y) - (high - low)).min() / len(y), 0, 1))
