"""How many rows to label, before any is."""

import math
from bisect import bisect_left

from scipy.special import betaincc, rel_entr

from slicebound.errors import InputError

# The search takes a few seconds where so many errors are expected.
MOST_ERRORS = 10**7
MOST_ROWS = 10**15
LEAST_DELTA = 1e-100


def rows_needed(
    at_most: float, expected: float = 0, delta: float = 0.05, power: float = 0.8
) -> int:
    """How many counted rows certify an error rate of `at_most`, if the true one is `expected`.

    The chance of success is a sawtooth in the number of rows. This is the least number from which
    on it stays at `power` or above. `delta` is the claim's own share of δ, divided by G.
    """
    if not (0 < at_most < 1 and 0 <= expected < 1):
        raise InputError("Give error rates as shares between 0 and 1, such as 0.02 for 2%.")
    if not (LEAST_DELTA <= delta < 1 and 0 < power < 1):
        raise InputError(f"delta must lie between {LEAST_DELTA} and 1, and power between 0 and 1.")
    if expected >= at_most:
        raise InputError(
            f"No number of rows certifies {at_most:g} for a model whose error rate is "
            f"{expected:g}. The target must lie above the expected error rate."
        )
    rows = _surely_enough(at_most, expected, delta, power)
    while True:
        # Fewer rows have no more errors than these, so all down to `fewest` succeed too.
        errors = _likely_errors(rows, expected, power)
        if (fewest := _fewest_rows(errors, at_most, delta, rows)) > rows:
            return rows + 1
        rows = fewest - 1


def _surely_enough(at_most: float, expected: float, delta: float, power: float) -> int:
    """By Chernoff's bound, the count then stays below the midpoint, and such a count certifies."""
    middle = (at_most + expected) / 2
    rows = 0.0
    for rate, chance in ((at_most, delta), (expected, 1 - power)):
        distance = rel_entr(middle, rate) + rel_entr(1 - middle, 1 - rate)
        rows = max(rows, -math.log(chance) / max(float(distance), 1e-100))
    if rows > MOST_ROWS or rows * expected > MOST_ERRORS:
        raise InputError(
            f"{at_most:g} is so close to {expected:g} that it would take many millions of rows."
        )
    return math.ceil(rows)


def _likely_errors(rows: int, rate: float, power: float) -> int:
    return bisect_left(range(rows + 1), True, key=lambda k: _cdf(k, rows, rate) >= power)


def _fewest_rows(errors: int, at_most: float, delta: float, most: int) -> int:
    """Among which so many errors certify `at_most`, or `most` + 1 if no such number does."""
    return bisect_left(range(most + 1), True, key=lambda m: _cdf(errors, m, at_most) <= delta)


def _cdf(errors: int, rows: int, rate: float) -> float:
    return 1.0 if errors >= rows else float(betaincc(errors + 1, rows - errors, rate))
