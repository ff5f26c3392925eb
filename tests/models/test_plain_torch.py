"""For random modules, the ensemble path against a module that slicebound never touched."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from slicebound.models.custom import module as custom
from slicebound.models.custom.examination import examine
from slicebound.records import Points
from slicebound.training.gradients import choose_gradient

FILE = Path(__file__).with_name("random_modules.py")
MODULES = runpy.run_path(str(FILE))
MEMBERS, ROWS = 3, 32
SEEDS = [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 60))]


def plain(seed, weights):
    """In double precision. Its trainable parameters are `weights`, but for a padding row."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        module = MODULES["module"](seed).double()
    parameters = [value for value in module.parameters() if value.requires_grad]
    nn.utils.vector_to_parameters(torch.tensor(weights).double(), parameters)
    if getattr(module[0], "padding_idx", None) is not None:
        module[0].weight.data[module[0].padding_idx] = 0
    return module, parameters


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.filterwarnings("ignore:There is a performance drop", "error:The model's members")
@pytest.mark.parametrize("seed", SEEDS)
def test_logits_and_gradients_are_those_of_plain_torch(seed):
    rng, tokens, shape = np.random.default_rng(seed), bool(seed % 2), (MEMBERS, ROWS, 8)
    x = rng.integers(MODULES["VOCABULARY"], size=shape) if tokens else rng.normal(size=shape)
    points = Points.of(x, rng.integers(3, size=shape[:2]))

    def build(one_at_a_time):
        factory = f"{FILE}:seed_{seed}"
        return custom.build((8,), 3, one_at_a_time, factory=factory, tokens=tokens, conventions=2)

    findings = examine(build(False), points[0], another_process=False)
    network = build(findings.one_at_a_time)
    recurrent = any(isinstance(layer, nn.RNNBase) for layer in network.template.modules())
    assert recurrent or not findings.one_at_a_time

    weights = (rng.normal(size=(MEMBERS, network.size)) / 2).astype(np.float32)
    logits = network.logits(weights, points)
    # In double precision too, since float32 can put a ReLU on the other side of its kink.
    exact_weights, y = torch.tensor(weights).double(), torch.tensor(points.y)
    gradients = choose_gradient(network, exact_weights)(exact_weights, torch.tensor(x), y)
    for run in range(MEMBERS):
        module, parameters = plain(seed, weights[run])
        inputs = torch.tensor(x[run])
        loss = nn.functional.cross_entropy(module.train()(inputs), y[run])
        expected = torch.cat([part.flatten() for part in torch.autograd.grad(loss, parameters)])
        np.testing.assert_allclose(gradients[run], expected, atol=1e-8)
        # With gradients on, attention takes the path that it took in training.
        assert_close(logits[:, run].T, module.eval()(inputs).detach().numpy())
