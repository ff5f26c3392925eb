from torch import nn


def network(input_shape: tuple[int, ...], classes: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(input_shape[0], 16),
        nn.ReLU(),
        nn.Dropout(0.1),
        nn.Linear(16, classes),
    )
