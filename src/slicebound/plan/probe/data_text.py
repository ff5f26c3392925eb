"""What the summary says of the user's data, so that a misreading shows."""

import numpy as np

from slicebound.data.dataset import Dataset
from slicebound.data.validation import quoted

MOST_CLASSES = 100


def description(dataset: Dataset) -> str:
    """The size, and each class with its count of rows."""
    names, shape = dataset.class_names, " × ".join(map(str, dataset.x.shape[1:]))
    size = f"Data: {len(dataset.y):,} rows" + f", each with {shape} values" * bool(dataset.x.size)
    if dataset.test_y is not None:
        size += f", and {len(dataset.test_y):,} test rows"
    if dataset.layout and dataset.layout.target is None:
        return f"{size}."
    if not names:
        return f"{size}. The target runs from {dataset.y.min():g} to {dataset.y.max():g}."
    counts = zip(names[:MOST_CLASSES], np.bincount(dataset.y), strict=False)
    classes = ", ".join(f"{quoted(name)} ({count:,})" for name, count in counts)
    more = f", and {len(names) - MOST_CLASSES:,} more" * (len(names) > MOST_CLASSES)
    return f"{size}. The {len(names):,} classes, with their rows: {classes}{more}."
