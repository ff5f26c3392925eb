"""Optimizers for one tensor that holds many independent models.

Their updates are elementwise, so models that share the tensor do not affect each other. They
equal torch.optim's, whose first use costs every job seconds of imports.
"""

import math

import torch


class Adam:
    """Kingma and Ba's Adam with β = (0.9, 0.999) and ε = 1e-8."""

    def __init__(self, parameters: torch.Tensor) -> None:
        self.parameters = parameters
        self.mean = torch.zeros_like(parameters)
        self.square = torch.zeros_like(parameters)
        self.scale = torch.empty_like(parameters)
        self.steps = 0

    def step(self, gradient: torch.Tensor, learning_rate: float) -> None:
        self.steps += 1
        root = math.sqrt(1 - 0.999**self.steps)
        self.mean.lerp_(gradient, 0.1)
        self.square.mul_(0.999).addcmul_(gradient, gradient, value=0.001)
        # The floor is far below ε², and keeps exact zeros off the square root's slow path.
        torch.clamp(self.square, min=1e-36, out=self.scale).sqrt_().add_(1e-8 * root)
        size = learning_rate * root / (1 - 0.9**self.steps)
        self.parameters.addcdiv_(self.mean, self.scale, value=-size)


class Momentum:
    """SGD with heavy-ball momentum: v ← μv + g, then w ← w − ηv."""

    def __init__(self, parameters: torch.Tensor, momentum: float) -> None:
        self.parameters = parameters
        self.velocity = torch.zeros_like(parameters)
        self.momentum = momentum

    def step(self, gradient: torch.Tensor, learning_rate: float) -> None:
        self.velocity.mul_(self.momentum).add_(gradient)
        self.parameters.add_(self.velocity, alpha=-learning_rate)
