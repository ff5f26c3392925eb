"""The claims about one model, and how they share δ, so that all of them hold together.

Given which rows fall in a subset, those rows are independent draws from the law within it. So a
limit holds with the subset's size as m, and an empty subset gets the trivial one.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from slicebound.claims.limits import betting_lower, betting_upper, binary_lower, binary_upper
from slicebound.claims.outcomes import MOST_MEMBERS, Outcomes, Subsets
from slicebound.claims.texts import BETA, Texts
from slicebound.errors import InputError
from slicebound.records import Array


@dataclass(frozen=True)
class Claim:
    """The mean of a `quantity` under the law of the rows is `at_most` or `at_least` a `value`.

    Attributes:
        column, member: the subset that it is about, or None for all rows.
        measured, n: the mean over the counted rows, if there are any, and their number.
        delta: its share of δ, before the nats for choosing the model are paid.
    """

    quantity: str
    column: str | None
    member: str | None
    side: Literal["at_most", "at_least"]
    value: float
    measured: float | None
    n: int
    delta: float


def claims_about(
    outcomes: Outcomes, delta: float, options: int = 1, per_class: bool = False, nats: float = 0
) -> tuple[Claim, ...]:
    """The claim about all rows comes first. `options` counts the models that might be scored.

    δ is divided evenly among the families, and then evenly among the members of each. `nats` is
    the model's code length, if it was trained on these rows.
    """
    if not (0 < delta < 1 and options >= 1):
        raise InputError("delta must lie between 0 and 1, and options must be 1 or more.")
    if outcomes.texts:
        return _about_texts(outcomes.texts, delta, options, nats)
    families, claims = [*_families(outcomes, per_class)], []
    for quantity, values, subsets in families:
        parts = _divided(values, subsets) if subsets else {None: values}
        share = delta / len(families) / len(parts)
        # The rival may have been picked among the same tries, so a pair of them is paid for.
        paid = nats + math.log(options) * (2 if quantity == "improvement" else 1)
        for member, part in parts.items():
            side, value = limit(quantity, part, math.log(share) - paid)
            column, measured = subsets.column if subsets else None, _mean(part)
            claims.append(Claim(quantity, column, member, side, value, measured, len(part), share))
    return tuple(claims)


def _about_texts(texts: Texts, delta: float, options: int, nats: float) -> tuple[Claim, ...]:
    """Three limits share δ. The first claim is the difference of two of them, and takes none."""
    share, n = delta / 3, len(texts.tokens)
    fixed = math.log(share) - math.log(options)
    base, saved, improved = texts.base_bits, texts.saved, texts.improved
    most = betting_upper(base, fixed, most=texts.most_bits, least=0)
    least = betting_lower(saved, fixed - nats, least=math.log2(BETA))
    often = binary_lower(int(improved.sum()), n, fixed - nats)
    return (
        Claim("bits_per_token", None, None, "at_most", most - least, _mean(base - saved), n, 0.0),
        Claim("base_bits_per_token", None, None, "at_most", most, _mean(base), n, share),
        Claim("bits_saved", None, None, "at_least", least, _mean(saved), n, share),
        Claim("texts_improved", None, None, "at_least", often, _mean(improved), n, share),
    )


def _mean(values: Array) -> float | None:
    return float(values.mean(dtype=np.float64)) if len(values) else None


def limit(
    quantity: str, values: Array, log_delta: float
) -> tuple[Literal["at_most", "at_least"], float]:
    """The side and the limit that suit what a quantity can be."""
    match quantity:
        case "error":
            return "at_most", binary_upper(int(values.sum()), len(values), log_delta)
        case "recall" | "precision":
            return "at_least", binary_lower(int(values.sum()), len(values), log_delta)
        case "loss":
            return "at_most", betting_upper(values, log_delta, most=1, least=0)
        case "improvement":
            return "at_least", betting_lower(values, log_delta, least=-1, most=1)
    raise ValueError(f"{quantity!r} is no quantity of a claim.")


def _families(outcomes: Outcomes, per_class: bool) -> Iterator[tuple[str, Array, Subsets | None]]:
    """Each family's quantity, its value in every row, and the subsets that it is taken among."""
    losses, labels, predictions = outcomes.losses, outcomes.labels, outcomes.predictions
    main = "error" if labels else "loss"
    yield main, losses, None
    if per_class:
        if labels is None or predictions is None:
            raise InputError("Recall and precision need classes, and a number is predicted here.")
        yield "recall", losses == 0, labels
        yield "precision", losses == 0, Subsets(labels.column, labels.members, predictions)
    for subsets in outcomes.by:
        yield main, losses, subsets
    if outcomes.versus is not None:
        yield "improvement", outcomes.versus.astype(np.float64) - losses, None


def _divided(values: Array, subsets: Subsets) -> dict[str | None, Array]:
    if (count := len(subsets.members)) > MOST_MEMBERS:
        raise InputError(
            f"{subsets.column!r} has {count:,} different values, and at most {MOST_MEMBERS:,} can "
            "each have a claim. Gather them in bins that you fix without looking at the errors."
        )
    codes = subsets.codes.astype(np.int16)
    ends = np.bincount(codes + 1, minlength=count + 1).cumsum()
    parts = np.split(values[np.argsort(codes, kind="stable")], ends[:-1])
    return dict(zip(subsets.members, parts[1:], strict=True))
