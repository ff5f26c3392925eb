"""Bring labels and predictions into one numbering, unless they are plainly spelled differently.

Compared as they stand, 1 and True would give an error rate of 100%, and no hint of why.
"""

import re
from dataclasses import dataclass

import numpy as np

from slicebound.claims.outcomes import Subsets
from slicebound.data.validation import listed, quoted
from slicebound.errors import InputError
from slicebound.records import Array

_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?|[-+]?\d+[eE]-\d+")
# Numbers with more different values than this are no classes, if some have fractions.
MOST_FRACTIONAL_CLASSES = 20
FEW_CLASSES = 10
AS_NUMBERS = "If they are numbers to predict, run `slicebound certify` with --error-scale SIZE."


@dataclass(frozen=True)
class Matched:
    """The members of `labels` include every class that is predicted. `notes` are for the user."""

    labels: Subsets
    predictions: Array
    notes: list[str]


def matched(labels: Subsets, predictions: Subsets) -> Matched:
    known, name = {member: at for at, member in enumerate(labels.members)}, predictions.column
    if len(known) > MOST_FRACTIONAL_CLASSES and _are_fractional(labels.members):
        raise InputError(f"{quoted(labels.column)} holds fractions, and no classes. {AS_NUMBERS}")
    if not predictions.members:
        raise InputError(f"{quoted(name)} holds no prediction at all.")
    strays = [member for member in predictions.members if member not in known]
    known |= {member: at for at, member in enumerate(strays, len(known))}
    codes = np.array([*map(known.get, predictions.members), -1])[predictions.codes]
    notes = []
    if strays:
        _refuse_other_spelling(labels, str(name), strays, codes)
        notes.append(
            f"{(codes >= len(labels.members)).sum():,} of the {len(codes):,} values in "
            f"{quoted(name)} are {listed(strays)}, which no row of {quoted(labels.column)} has. "
            "They count as wrong. If a class is only spelled differently, correct it."
        )
    if missing := int((codes < 0).sum()):
        notes.append(
            f"{missing:,} of the {len(codes):,} values in {quoted(name)} are missing. They count "
            "as wrong, since leaving those rows out would flatter the model."
        )
    return Matched(Subsets(labels.column, (*known,), labels.codes), codes, notes)


def _refuse_other_spelling(labels: Subsets, name: str, strays: list[str], codes: Array) -> None:
    """`strays` are the predicted classes that no label has, and `codes` put them last."""
    size, target = len(labels.members), quoted(labels.column)
    if _are_fractional(strays) and not any(map(_FRACTION.fullmatch, labels.members)):
        raise InputError(
            f"{quoted(name)} holds scores such as {listed(strays[:3])}, and {target} the classes "
            f"{listed(labels.members)}. Turn the scores into classes, by a threshold that you fix "
            f"without these rows. {AS_NUMBERS}"
        )
    is_predicted = np.bincount(codes + 1, minlength=size + 1)[1 : size + 1] > 0
    unpredicted = [one for one, used in zip(labels.members, is_predicted, strict=True) if not used]
    # As with the classes −1 and 1 against 0 and 1, where one of them agrees.
    stands_in = min((codes >= size).mean(), (~is_predicted[labels.codes]).mean()) >= 0.1
    hopeless = (codes != labels.codes).mean() > 0.9
    differs_in_case = {*map(str.casefold, strays)} & {*map(str.casefold, unpredicted)}
    if unpredicted and (hopeless or (size <= FEW_CLASSES and stands_in) or differs_in_case):
        raise InputError(
            f"The classes are spelled differently: {quoted(name)} has {listed(strays)}, which "
            f"{target} lacks, and {target} has {listed(unpredicted)}, which {quoted(name)} lacks. "
            f"Spell them alike in both. {AS_NUMBERS * (size > MOST_FRACTIONAL_CLASSES)}".strip()
        )


def _are_fractional(names: list[str] | tuple[str, ...]) -> bool:
    """The names are sorted, so a spread of them stands for all."""
    tried = names[:: len(names) // 1000 + 1]
    return 2 * sum(bool(_FRACTION.fullmatch(name)) for name in tried) >= len(tried)
