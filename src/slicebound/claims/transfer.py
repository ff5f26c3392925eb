"""Move a claim from one classifier h to another, f: error(f) ≤ error(h) + P(f(x) ≠ h(x))."""

import math

from slicebound.claims.families import Claim
from slicebound.claims.limits import binary_upper
from slicebound.errors import InputError


def disagreement(count: int, rows: int, delta: float, options: int = 1) -> Claim:
    """From the `count` of unlabeled `rows` on which they differ, paying for each f of `options`."""
    if not (0 < delta < 1 and options >= 1):
        raise InputError("delta must lie between 0 and 1, and options must be 1 or more.")
    value = binary_upper(count, rows, math.log(delta) - math.log(options))
    return Claim("disagreement", None, None, "at_most", value, count / rows, rows, delta)


def transferred(value: float, delta: float, differing: Claim) -> Claim:
    """The error of f, from h's limit `value` at `delta`. No row measured it."""
    if (total := delta + differing.delta) >= 1:
        raise InputError("The two deltas add up to 1 or more, which promises nothing. Lower delta.")
    value = min(1.0, value + differing.value)
    return Claim("error", None, None, "at_most", value, None, differing.n, total)
