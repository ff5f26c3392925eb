"""Bounds from what the 0-1 losses on a pair of points reveal about which one was trained on.

`counts[b, l0, l1]` weights the losses (l0, l1) of a pair's two members when member b trained.
Its two halves have equal weight, since b is a fair bit.
"""

from typing import Any

import numpy as np
from scipy.special import rel_entr

from slicebound.bounds.kl import kl_inverse
from slicebound.records import Array


def pair_counts(train_then_fresh: Any) -> Array:
    """`counts` from a 2×2 table of (training loss, fresh loss).

    The order within a pair is a fair bit that the learner never sees, so both orders count.
    """
    table = np.asarray(train_then_fresh, dtype=float)
    return np.stack([table, table.T])


def table_information(counts: Any) -> float:
    """The mutual information, in nats, between the first axis of a table and the others."""
    joint = np.reshape(counts, (len(counts), -1)) / np.sum(counts)
    product = joint.sum(axis=1, keepdims=True) * joint.sum(axis=0)
    return max(float(rel_entr(joint, product).sum()), 0.0)


def evaluated_cmi(counts: Any) -> float:
    """Hellström and Durisi: |gen| ≤ √(2 I((L_0, L_1); B))."""
    return float(np.sqrt(2 * table_information(counts)))


def loss_difference_cmi(counts: Any) -> float:
    """Wang and Mao: |gen| ≤ √(2 I(L_1 − L_0; B))."""
    counts = np.asarray(counts)
    differences = [counts[:, 1, 0], counts[:, 0, 0] + counts[:, 1, 1], counts[:, 0, 1]]
    return evaluated_cmi(np.stack(differences, axis=1))


def evaluated_cmi_kl(counts: Any) -> float:
    """Test risk ≤ min(1, 2 kl⁻¹(p, I((L_0, L_1); B)) − p), where p is the training risk."""
    counts = np.asarray(counts)
    train_risk = (counts[0, 1].sum() + counts[1, :, 1].sum()) / counts.sum()
    return min(1.0, float(2 * kl_inverse(train_risk, table_information(counts)) - train_risk))
