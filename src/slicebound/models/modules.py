"""The closed-form models as torch modules. They are fitted and scored without torch."""

import torch
from torch import nn

from slicebound.records import Array


class Constant(nn.Module):
    """Predicts the same vector for every input."""

    def __init__(self, weights: Array) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(weights))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.weight.expand(len(x), -1)


def affine(slopes: Array, intercept: Array | None) -> nn.Module:
    layer = nn.Linear(len(slopes), 1, bias=intercept is not None)
    layer.weight = nn.Parameter(torch.tensor(slopes[None]))
    if intercept is not None:
        layer.bias = nn.Parameter(torch.tensor(intercept))
    return nn.Sequential(nn.Flatten(), layer).eval()
