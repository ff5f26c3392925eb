"""How a model did on the counted rows, and what is plain to see in that."""

from dataclasses import dataclass, replace

import numpy as np

from slicebound.claims.texts import Texts
from slicebound.records import Array

# A confusion matrix lists so many kinds of mistake, which is all of them up to 77 classes.
MOST_MISTAKES = 6000
MOST_MEMBERS = 5000


@dataclass(frozen=True)
class Subsets:
    """Rows by their value in a `column`: `codes` (m,) index the `members`, or are −1 for none."""

    column: str | None
    members: tuple[str, ...]
    codes: Array

    def of(self, rows: Array) -> "Subsets":
        """For some of the rows, with only the members that they have."""
        kept, codes = np.unique(self.codes[rows], return_inverse=True)
        return Subsets(self.column, tuple(self.members[at] for at in kept), codes)


@dataclass(frozen=True)
class Outcomes:
    """One loss for each counted row, which lies in [0, 1] unless the rows are `texts`.

    Attributes:
        labels, predictions: a classifier's, in one numbering. Its losses can only be 0 or 1.
        by: the columns whose subgroups get claims of their own.
        versus: a second model's losses on the same rows.
        texts: a language model's. Its losses are the bits a token under the mixture m₁.
    """

    losses: Array
    labels: Subsets | None = None
    predictions: Array | None = None
    by: tuple[Subsets, ...] = ()
    versus: Array | None = None
    texts: Texts | None = None

    @classmethod
    def of_texts(cls, texts: Texts) -> "Outcomes":
        return cls(texts.base_bits - texts.saved, texts=texts)

    def of(self, rows: Array) -> "Outcomes":
        return Outcomes(
            self.losses[rows],
            self.labels and replace(self.labels, codes=self.labels.codes[rows]),
            None if self.predictions is None else self.predictions[rows],
            tuple(one.of(rows) for one in self.by),
            None if self.versus is None else self.versus[rows],
            self.texts and self.texts.of(rows),
        )


@dataclass(frozen=True)
class Confusion:
    """`cells` are (label, prediction, rows), with places in `classes`, or −1 for none of them.

    `labeled` and `predicted` count each class's rows, and `omitted` the rows in cells that are not
    listed, which are the rarest mistakes.
    """

    classes: tuple[str, ...]
    labeled: tuple[int, ...]
    predicted: tuple[int, ...]
    cells: tuple[tuple[int, int, int], ...]
    omitted: int


def predicted_classes(logits: Array) -> Array:
    """The place of the largest of the logits (classes, ...), or −1 unless all are finite."""
    return np.where(np.isfinite(logits).all(axis=0), logits.argmax(axis=0), -1)


def wrong(labels: Array, predictions: Array) -> Array:
    """The 0-1 losses. A row without a prediction is wrong."""
    return (labels != predictions) | (predictions < 0)


def clipped_squared(targets: Array, predictions: Array, error_scale: float) -> Array:
    """min(1, (error/s)²), which is 1 for a prediction that is not finite."""
    with np.errstate(all="ignore"):
        return np.fmin(1, ((predictions - targets) / error_scale) ** 2)


def confusion(outcomes: Outcomes) -> Confusion | None:
    """None in a regression, or with more than `MOST_MEMBERS` classes."""
    labels, predictions = outcomes.labels, outcomes.predictions
    if labels is None or predictions is None or len(labels.members) > MOST_MEMBERS:
        return None
    size = len(labels.members) + 1
    pairs = (labels.codes.astype(np.int64) + 1) * size + predictions + 1
    keys, counts = np.unique(pairs, return_counts=True)
    cells = np.column_stack([keys // size - 1, keys % size - 1, counts])
    mistakes = np.flatnonzero(wrong(cells[:, 0], cells[:, 1]))
    rarest = mistakes[np.argsort(-counts[mistakes], kind="stable")[MOST_MISTAKES:]]
    return Confusion(
        labels.members,
        tuple(np.bincount(labels.codes + 1, minlength=size)[1:].tolist()),
        tuple(np.bincount(predictions + 1, minlength=size)[1:].tolist()),
        tuple(map(tuple, np.delete(cells, rarest, axis=0).tolist())),
        int(counts[rarest].sum()),
    )
