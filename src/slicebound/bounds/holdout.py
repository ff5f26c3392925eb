"""Certificates from rows that training never saw. They ask nothing of the model."""

import math

from slicebound.bounds.kl import kl_inverse
from slicebound.claims.limits import binary_upper


def clopper_pearson(errors: float, rows: int, delta: float, options: float = 1) -> float:
    """With probability 1 − δ, the risk is at most the 1 − δ/G quantile of Beta(k + 1, m − k).

    k is the number of `errors` on m `rows` that are independent of the model, and G (`options`)
    counts the models that might be scored on them. With k = m the bound is 1.
    """
    _check(errors, rows, delta, options)
    return binary_upper(errors, rows, math.log(delta) - math.log(options))


def holdout_kl(total_loss: float, rows: int, delta: float, options: float = 1) -> float:
    """The same for any loss in [0, 1]: risk ≤ kl⁻¹(mean loss, log(G/δ)/m), by Chernoff's bound."""
    _check(total_loss, rows, delta, options)
    return float(kl_inverse(total_loss / rows, (math.log(options) - math.log(delta)) / rows))


def _check(total_loss: float, rows: int, delta: float, options: float) -> None:
    if not (0 < delta < 1 and options >= 1):
        raise ValueError("delta must lie between 0 and 1, and options must be 1 or more.")
    if not (rows >= 1 and 0 <= total_loss <= rows):
        raise ValueError("There must be at least one row, and between 0 and that many errors.")
