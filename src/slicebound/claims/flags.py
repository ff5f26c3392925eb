"""When a certificate must not be quoted. The workflow's rows and `check` both ask here."""

import math
from collections.abc import Iterable

from scipy.special import rel_entr

from slicebound.claims.limits import betting_lower
from slicebound.claims.texts import Texts

FLAGS = {
    "vacuous": "it is vacuous, since a constant prediction does as well as it promises",
    "diverged": "training ended with weights that are not finite",
    "refuted": "other rows contradict it beyond chance, so one of its conditions fails",
    "repeated_rows": "more rows copy another than independent draws would give, so the bound "
    "may be false. It holds only if they are distinct cases that look alike",
}
# The most that the chance of refuting one true bound may be. A table has dozens of them.
FALSE_ALARM = 1e-4
ROUNDING = 1e-9


def flags_of(
    value: float,
    baseline: float,
    witnesses: Iterable[tuple[float, float]] = (),
    *,
    diverged: bool = False,
    repeated: bool = False,
) -> list[str]:
    """The flags of an upper limit `value`, which says nothing from the `baseline` on.

    Each witness is the mean loss on other rows of the same law, and their number.
    """
    raised = {
        "vacuous": value >= baseline or math.isinf(value),
        "diverged": diverged,
        "refuted": any(is_refuted(value, *witness) for witness in witnesses),
        "repeated_rows": repeated,
    }
    return [flag for flag in FLAGS if raised[flag]]


def refutes_bits(others: Texts, value: float) -> bool:
    """Whether a language model's cost on fresh texts is too high for a limit on its mean."""
    costs = (others.base_bits - others.saved).clip(0)
    return betting_lower(costs, math.log(FALSE_ALARM), least=0) > value


def is_refuted(value: float, mean: float, size: float) -> bool:
    """Whether a `mean` loss in [0, 1] on `size` fresh rows is too high for an upper limit.

    If the true risk is at most c, a mean of q > c or more has a chance of at most
    exp(−m·kl(q‖c)), by Chernoff's bound. m is infinite where the mean is exact.
    """
    if not mean > value + ROUNDING:
        return False
    mean = min(mean, 1)
    distance = rel_entr(mean, value) + rel_entr(1 - mean, 1 - value)
    return bool(size * distance > -math.log(FALSE_ALARM))
