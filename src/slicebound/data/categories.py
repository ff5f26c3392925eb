"""Which categories of a table's columns a certified model may know.

If the list came from the rows that a certificate counts, each of those would find its category in
it, and a new row often would not. The counted rows would then not stand for new ones.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from slicebound.data.dataset import Dataset, Feature
from slicebound.records import Array

PARTS = 16


def known_from(dataset: Dataset, rows: Array) -> Dataset:
    """With only the categories that occur in these rows. Any other is encoded as all zeros.

    The inputs are narrowed in place, since they may fill much of the memory.
    """
    if dataset.layout is None or not has_categories(dataset):
        return dataset
    kept, features = np.ones(dataset.x.shape[1], bool), []
    for feature, columns in feature_columns(dataset):
        if feature.categories is not None:
            kept[columns] = (dataset.x[:, columns] != 0)[rows].any(axis=0)
            feature = replace(feature, categories=(*compress(feature.categories, kept[columns]),))
        features.append(feature)
    return replace(
        dataset,
        x=_narrowed(dataset.x, kept),
        test_x=None if dataset.test_x is None else _narrowed(dataset.test_x, kept),
        feature_names=(*compress(dataset.feature_names, kept),),
        layout=replace(dataset.layout, features=features),
    )


def _narrowed(x: Array, kept: Array) -> Array:
    for part in () if kept.all() else np.array_split(x, PARTS):
        part[:, : kept.sum()] = part[:, kept]
    return x[:, : kept.sum()]


def has_categories(dataset: Dataset) -> bool:
    return any(feature.categories is not None for feature, _ in feature_columns(dataset))


def unique_share(dataset: Dataset) -> float:
    """The share of rows with a category that no other row has.

    By Good and Turing's argument, about as many new rows have a category that is not in the table.
    """
    alone = np.zeros(len(dataset.y), bool)
    for feature, columns in feature_columns(dataset):
        if feature.categories:
            indicators = dataset.x[:, columns]
            alone |= indicators[:, indicators.sum(axis=0) == 1].any(axis=1)
    return float(alone.mean())


def feature_columns(dataset: Dataset) -> Iterator[tuple[Feature, slice]]:
    """Each feature, and where it lies in x."""
    start = 0
    for feature in dataset.layout.features if dataset.layout else ():
        width = 1 if feature.categories is None else len(feature.categories)
        yield feature, slice(start, start + width)
        start += width
