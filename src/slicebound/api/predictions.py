"""Certify a model from its predictions, as `slicebound certify --prediction` does."""

import numbers
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from slicebound.api.pairing import check_pairing
from slicebound.certificates import statement
from slicebound.certificates.predictions import Request, Terms, certificate_of, compared
from slicebound.certificates.record import MOST_OPTIONS, Certificate
from slicebound.claims.baseline import constant_error
from slicebound.claims.outcomes import Subsets
from slicebound.data.table.columns import level
from slicebound.data.table.numbers import Notation
from slicebound.data.table.subsets import EMPTY, gathered
from slicebound.errors import InputError
from slicebound.wording import wrapped


@dataclass(frozen=True, repr=False, eq=False)
class Certified:
    """Claims that all hold together. Printing it gives them in words, with their conditions.

    `certificate` has the fields of certificate.json, such as `value`, `flags` and `confusion`.
    """

    certificate: Certificate

    @cached_property
    def claims(self) -> pd.DataFrame:
        """One row for each claim. The first is about the error on all rows."""
        return pd.DataFrame(map(asdict, self.certificate.claims)).astype({"measured": float})

    def __repr__(self) -> str:
        trusted = wrapped(" ".join(statement.trusted(self.certificate)))
        return f"{statement.claimed(self.certificate, self.certificate.flags)}\n\n{trusted}"


def certify_predictions(
    labels: Any,
    predictions: Any,
    *,
    per_class: bool = False,
    by: Mapping[str, Any] | None = None,
    versus: Any = None,
    delta: float = 0.05,
    options: int = 1,
) -> Certified:
    """Guarantee a classifier's error rate, from rows that had no part in making it.

    Args:
        labels, predictions: one class for each row. Rows are paired by position, and never by a
            Series' index. A missing prediction counts as wrong.
        per_class: also certify each class's recall and precision.
        by: columns by name, such as `{"sex": frame["sex"]}`. The error is also certified for each
            of their values.
        versus: another model's predictions, to certify how much lower this one's error rate is.
        delta: the chance that any of the claims is wrong.
        options: how many models you might have scored on these rows.
    """
    if not (isinstance(options, numbers.Integral) and 1 <= int(options) <= MOST_OPTIONS):
        raise InputError("options must be a whole number, from 1 to 2^70.")
    if not (by is None or isinstance(by, Mapping | pd.DataFrame)):
        raise InputError('by must map names to columns, as in by={"sex": frame["sex"]}.')
    columns = [] if by is None else [*by.items()]
    paired = {"predictions": predictions, "versus": versus}
    for title, other in (paired | {f"by[{name!r}]": one for name, one in columns}).items():
        if isinstance(labels, pd.Series) and isinstance(other, pd.Series):
            check_pairing(labels.index, "labels", other.index, title)
    truth = _subsets("labels", labels)
    size = len(truth.codes)
    rival = None if versus is None else _subsets("versus", versus, size)
    for one in (one for one in (truth, rival) if one and (one.codes < 0).any()):
        raise InputError(f"{one.column}[{one.codes.argmin()}] is missing. Every row needs a class.")
    target = name if isinstance(name := getattr(labels, "name", None), str) else "labels"
    own = _subsets("predictions", predictions, size)
    outcomes, notes = compared(replace(truth, column=target), own, rival)
    subgroups = tuple(_subsets(str(name), values, size, EMPTY) for name, values in columns)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    request = Request(target=target, prediction="predictions", per_class=bool(per_class))
    outcomes, terms = replace(outcomes, by=subgroups), Terms(float(delta), int(options))
    return Certified(certificate_of(outcomes, constant_error(truth.codes), request, terms))


def _subsets(name: str, given: Any, size: int | None = None, empty: str | None = None) -> Subsets:
    """Values are compared as a file would spell them, so 1 is 1.0, and is not True."""
    # A list stays one of objects, since NumPy would spell a NaN among texts as a text.
    values = np.asarray(given, object if isinstance(given, list | tuple) else None)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim != 1 or not len(values):
        raise InputError(
            f"{name} has the shape {values.shape}, and needs one class for each row. Of scores for "
            "each class, give the class with the highest."
        )
    if size not in (None, len(values)):
        raise InputError(f"There are {size:,} labels, and {name} has {len(values):,} values.")
    codes, distinct = pd.factorize(values)
    texts = (one.decode() if isinstance(one, bytes) else str(one) for one in distinct)
    names = [level(text, Notation()) or empty for text in texts]
    return gathered(name, [*names, empty] if (codes < 0).any() else names, codes)
