"""The outputs of many members of a stack, by a kernel where one suits and otherwise by torch."""

import torch

from slicebound.kernels.limits import suits_kernel
from slicebound.kernels.stack.batched import Batched
from slicebound.kernels.stack.layers import Stack


def suits_stack_kernel(stack: Stack, like: torch.Tensor) -> bool:
    """An `mlp` has a kernel of its own for training, and scores as quickly without one."""
    return stack.mlp_widths is None and stack.fits_kernel and suits_kernel(like)


def stack_outputs(stack: Stack, weights: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """(members, m, outputs), for weights (members, D) and x (members, m, ...), with no gradient."""
    if not suits_stack_kernel(stack, weights):
        return Batched(stack)(weights, x)
    from slicebound.kernels.stack.forward import outputs

    # Points that all members share are not copied for each.
    inputs = (x if x.stride(0) else x[:1]).flatten(2).numpy()
    return torch.from_numpy(outputs(stack, weights.contiguous().numpy(), inputs))
