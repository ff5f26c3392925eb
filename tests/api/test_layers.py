"""A module that is already built, as `model`."""

from collections import OrderedDict

import pytest
import torch
from torch import nn

from slicebound.api.capture.layers import rebuilding
from slicebound.errors import InputError


def test_the_rebuilt_layers_compute_the_same():
    shared = nn.LeakyReLU(0.3)
    pictures = [nn.Unflatten(1, (1, 8, 8)), nn.Conv2d(1, 4, 3, padding="same", bias=False), shared]
    pictures += [nn.GroupNorm(2, 4, eps=0.5), nn.MaxPool2d(3, ceil_mode=True), nn.AvgPool2d(2, 1)]
    head = [nn.Flatten(), nn.Dropout(0.2), nn.LayerNorm(16, bias=False), nn.Linear(16, 3), shared]
    parts = {"it's": nn.Sequential(*pictures), "head": nn.Sequential(*head), "end": nn.Identity()}
    module, x, names = nn.Sequential(OrderedDict(parts)).eval(), torch.randn(5, 64), {}
    stream = torch.get_rng_state()
    exec(rebuilding(module, "build").source, names)
    assert torch.equal(stream, torch.get_rng_state())
    again = names["build"]().eval()
    again.load_state_dict(module.state_dict())
    assert repr(again) == repr(module)
    assert torch.equal(again(x), module(x))


class Linear(nn.Linear):
    """The user's own, under a name of torch's."""


def hooked(layer):
    layer.register_forward_hook(lambda *_: None)
    return layer


@pytest.mark.parametrize(
    ("layers", "cause"),
    [
        ([Linear(2, 2)], "its Linear cannot"),
        ([hooked(nn.Tanh())], "its Tanh cannot"),
        ([hooked(nn.Sequential(nn.Tanh()))], "its Sequential cannot"),
        ([nn.utils.parametrizations.weight_norm(nn.Linear(2, 2))], "ParametrizedLinear cannot"),
        ([nn.LazyLinear(2)], "its LazyLinear cannot"),
        ([nn.Linear(2, 2)] * 2, "weights twice"),
        ([nn.Linear(2, 2).requires_grad_(False)], "frozen weights"),
    ],
)
def test_what_would_change_is_refused(layers, cause):
    with pytest.raises(InputError, match=cause):
        rebuilding(nn.Sequential(*layers), "build")
