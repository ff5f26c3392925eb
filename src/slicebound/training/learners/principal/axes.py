"""A linear model's inputs in their principal axes, and the law of its outputs under Q.

All is in units of the prior's s. Q has the means m and the variances v, each of the shape
(runs, learned axes, blocks).
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from slicebound.models.posterior import as_blocks, from_blocks
from slicebound.projections.subspace import Subspace
from slicebound.records import Array
from slicebound.training.learners.principal.limits import LEARNED_AXES, turned_axes

ROWS_AT_ONCE = 4096


class Axes(ABC):
    """For a chunk of runs, with inputs x (runs, n, width) whose last column is 1.

    Attributes:
        axes: orthonormal columns, (runs, b, b).
        moments: the second moment of the outputs along each learned axis, the largest first.
        blocks: how many groups of b coordinates make up w′.
        turns: each block's own rotation of the first k axes, (runs, blocks, k, k), if it has one.
    """

    axes: Tensor
    moments: Tensor
    blocks: int
    turns: Tensor | None = None

    def turn(self, doubts: Tensor) -> None:  # noqa: B027
        """Fit `turns` to the rows where each output is in doubt, by weights (runs, n, outputs)."""

    @abstractmethod
    def outputs(self, rows: Tensor, means: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the variance of the outputs (runs, batch, outputs) at these `rows`."""


class OfInputs(Axes):
    """The unsliced model. Every output has its own block of weights, in the axes of E[xxᵀ]."""

    def __init__(self, x: Tensor, outputs: int) -> None:
        moments, self.axes = _principal(_second_moment(x))
        self.blocks, self.moments = outputs, moments[:, :LEARNED_AXES]
        self.rotated = x @ self.axes[:, :, :LEARNED_AXES]
        lengths = [torch.linalg.vector_norm(one, dim=2, keepdim=True) for one in (x, self.rotated)]
        self.unlearned = (lengths[0].square() - lengths[1].square()).clamp(min=0)

    def turn(self, doubts: Tensor) -> None:
        """Noise in a logit only matters near its class's border, and those rows have own axes."""
        runs, n, outputs = doubts.shape
        first = self.rotated[:, :, : turned_axes(n, self.axes.shape[1], outputs)]
        self.squares, turns = first.new_empty(runs, n, outputs, first.shape[2]), []
        for output, doubt in enumerate(doubts.split(1, dim=2)):
            turns.append(_principal(_second_moment(first * doubt.sqrt()))[1])
            self.squares[:, :, output] = (first @ turns[-1]).square()
        self.turns = torch.stack(turns, dim=1)

    def outputs(self, rows: Tensor, means: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
        z, k = taken(self.rotated, rows), 0 if self.turns is None else self.turns.shape[3]
        variance = z[:, :, k:].square() @ variances[:, k:] + taken(self.unlearned, rows)
        if k:
            by_output = taken(self.squares, rows).transpose(1, 2)
            variance = variance + (by_output @ variances[:, :k].mT[..., None])[..., 0].mT
        return z @ means, variance


class OfSlice(Axes):
    """A slice mixes the outputs' weights, so w′ is one block, in the axes of Θᵀ(I ⊗ E[xxᵀ])Θ.

    Training takes the outputs to be independent, with a variance in proportion to |x|². That only
    steers Q: a certificate counts the errors of the network that is really drawn.
    """

    blocks = 1

    def __init__(self, x: Tensor, outputs: int, subspace: Subspace) -> None:
        columns = subspace.projection.expand(torch.eye(subspace.d).numpy())
        self.theta = torch.as_tensor(as_blocks(columns, outputs)).to(x)
        theta = self.theta.double()
        sliced = [(theta @ one).flatten(1) @ theta.flatten(1).T for one in _second_moment(x)]
        self.moments, self.axes = _principal(torch.stack(sliced) / outputs)
        squares = torch.linalg.vector_norm(x, dim=2, keepdim=True).square()
        self.x, self.shares = x, squares / squares.mean(dim=1, keepdim=True)

    def outputs(self, rows: Tensor, means: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
        weights = (self.axes @ means).mT @ self.theta.flatten(1)
        mean = taken(self.x, rows) @ weights.view(-1, *self.theta.shape[1:]).mT
        return mean, (taken(self.shares, rows) * (self.moments[:, None] @ variances)).expand_as(
            mean
        )


def taken(values: Tensor, rows: Tensor) -> Tensor:
    """Each run's `rows` (runs, batch) of its `values` (runs, n, ...)."""
    starts = torch.arange(len(rows), device=rows.device)[:, None] * values.shape[1]
    return values.flatten(0, 1).index_select(0, (rows + starts).flatten()).unflatten(0, rows.shape)


def completed(axes: Axes, means: Tensor, spreads: Tensor) -> tuple[Array, Array]:
    """m in the coordinates w′, and the standard deviations along all the axes, both (runs, d)."""
    learned = means.shape[1]
    mean = (axes.axes[:, :, :learned] @ means).mT.cpu().numpy()
    padded = torch.nn.functional.pad(spreads.mT, (0, axes.axes.shape[2] - learned), value=1)
    return from_blocks(mean), padded.flatten(1).cpu().numpy()


def _second_moment(x: Tensor) -> Tensor:
    """Neither centered nor whitened: that would change the prior, which must not see the sample."""
    parts = (part.double() for part in x.split(ROWS_AT_ONCE, dim=1))
    return sum((part.mT @ part for part in parts), torch.zeros((), device=x.device)) / x.shape[1]


def _principal(moment: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = torch.linalg.eigh(moment.nan_to_num(0, 0, 0))
    return values.flip(1).clamp(min=0).float(), vectors.flip(2).float()
