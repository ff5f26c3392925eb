"""Gauss-Newton steps for a classifier in few directions, where Adam's noise would cost errors.

A row's loss is log(1 + exp(−z)), for the log odds z of its class, and z is taken to be linear in
w′. Each batch adds its quadratic to those before, and w′ goes to the least of their sum.
"""

import math

import numpy as np

from slicebound.records import Array

# The batch of step t weighs t to this power, since early ones were taken far from where w′ ends.
RECENCY = 2
# A ridge keeps w′ near this length, or in a small model near this size for each of its weights.
LENGTH, EACH_WEIGHT = 80, 0.6


def step(
    coordinates: Array,
    free: Array,
    quadratic: Array,
    losses: Array,
    gradients: Array,
    number: float,
    ridge: float,
) -> Array:
    """Move the `free` coordinates (d,), and return the inverse of the curvature among them.

    `quadratic` (d + 1, d) holds H and then b of the sum ½wᵀHw − bᵀw, and takes in the batch's
    `losses` (m,) and `gradients` (m, d). `number` counts the steps so far.
    """
    odds = 1 / np.expm1(losses.clip(1e-6, 50))
    own = (gradients.T * odds) @ gradients
    quadratic *= ((number + 1) / (number + 2)) ** RECENCY
    quadratic += np.vstack([own, own @ coordinates - gradients.sum(axis=0)])
    curvature, pull = quadratic[:-1][free], quadratic[-1, free]
    inverse = np.linalg.inv(curvature[:, free] + ridge * np.eye(len(pull)))
    coordinates[free] = inverse @ (pull - curvature[:, ~free] @ coordinates[~free])
    return inverse


def ridge(size: int, used: int) -> float:
    """For a model of `size` weights, while so many coordinates may be other than 0."""
    return used / min(LENGTH, EACH_WEIGHT * math.sqrt(size)) ** 2
