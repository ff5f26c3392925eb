"""How fast a model is expected to run on the reference core, by the path that it takes.

As in `forecast`, these numbers are fitted to `bench/forecast.py`, and enter no digest.
"""

from dataclasses import dataclass

from slicebound.plan import costs
from slicebound.plan.costs import Shape

# The numbers in a chunk of members that train together, and the most members.
CHUNK_NUMBERS, LARGEST_CHUNK = 2**22, 100
# Reading one number of Θ, which a chunk does twice in each step.
THETA_SECONDS = 3e-10
POINT_SECONDS = 3e-8


@dataclass(frozen=True)
class Speed:
    """Seconds for a multiplication, for a number that a layer outputs, and for a chunk's step."""

    product: float
    activation: float
    chunk_step: float


KERNEL = Speed(2.3e-11, 8e-11, 4e-4)
BATCHED = Speed(2.8e-11, 1.5e-9, 6e-4)
GENERAL = Speed(3.3e-11, 2e-9, 1.5e-3)


def speed(shape: Shape) -> Speed:
    if shape.model.fits_kernel and shape.kernels:
        return KERNEL
    return BATCHED if shape.model.is_stack else GENERAL


def point_seconds(shape: Shape) -> float:
    """One forward pass at one point, or a third of a gradient."""
    if not shape.learner.wants_gpu:
        return 0.7 * shape.point_seconds
    model, each = shape.model, speed(shape)
    arithmetic = max(model.size, model.products) * each.product
    return POINT_SECONDS + arithmetic + model.activations * each.activation


def step_seconds(shape: Shape, runs: int) -> float:
    """A member's share of what a step costs once for its whole chunk."""
    model, each = shape.model, speed(shape)
    held = costs.effort_of(shape).working_bytes / 16
    if each is KERNEL:
        held *= shape.data.features / model.activations
    members = min(runs, LARGEST_CHUNK, max(1, CHUNK_NUMBERS // (model.size + held)))
    theta = 2 * THETA_SECONDS * costs.theta_entries(shape.kind, model.size, shape.d)
    return (each.chunk_step + theta) / (1 if model.one_at_a_time else members)
