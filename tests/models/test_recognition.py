"""Which of the user's modules take the fast paths, and that nothing else changes for them."""

import numpy as np
import pytest
import torch
from support import generators, random_subspace
from torch import nn

from slicebound.errors import InputError
from slicebound.kernels import availability
from slicebound.losses.zero_one import ZeroOne
from slicebound.models import network
from slicebound.models.custom import module as custom
from slicebound.models.custom.examination import examine
from slicebound.models.recognition import recognize
from slicebound.records import Points
from slicebound.seeding import Streams
from slicebound.training.descent import descend
from slicebound.training.gradients import (
    MlpGradient,
    StackGradient,
    choose_gradient,
    general_gradient,
)
from slicebound.training.learners.posterior.descent import learn_posterior
from slicebound.training.learners.posterior.learner import PosteriorTerms
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task

FILE = """
from torch import nn

def dense(classes):
    relu = nn.ReLU()
    body = nn.Sequential(nn.Linear(36, 7), relu, nn.Sequential(nn.Linear(7, 5), relu))
    nn.init.orthogonal_(body[0].weight)
    return nn.Sequential(nn.Flatten(), body, nn.Identity(), nn.Linear(5, classes))

def convolutional(classes):
    layers = [nn.Conv2d(1, 3, 3), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()]
    return nn.Sequential(*layers, nn.LazyLinear(classes))
"""


def built(folder, name, classes=3, **options):
    (folder / "model.py").write_text(FILE)
    return custom.build(
        (1, 6, 6), classes, factory=f"{folder}/model.py:{name}", conventions=2, **options
    )


def task(model, classes=3):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=(3, 33)) if classes > 1 else rng.normal(size=(3, 33))
    samples = Points.of(rng.normal(size=(3, 33, 1, 6, 6)), y)
    subspace = random_subspace(model.size, 6)
    return Task(model, subspace, samples, generators(3), shared=Streams(0, 6, 33, 0))


@pytest.mark.parametrize("classes", [1, 3])
@pytest.mark.parametrize(
    ("name", "path"), [("dense", MlpGradient), ("convolutional", StackGradient)]
)
def test_a_sequential_trains_and_scores_as_on_the_general_path(name, path, classes, tmp_path):
    model, recipe = built(tmp_path, name, classes), Recipe(3, 16, 0.1)
    assert isinstance(choose_gradient(model, torch.empty(0)), path)
    for learn in (descend, lambda *a, **k: learn_posterior(*a, PosteriorTerms(), **k)):
        fast, general = (
            learn(task(model, classes), recipe, dtype=torch.float64, gradient=one).coordinates
            for one in (choose_gradient, general_gradient)
        )
        np.testing.assert_allclose(fast, general, atol=1e-8)
    given = task(model, classes)
    weights = given.subspace.weights(fast)
    alone = built(tmp_path, name, classes, one_at_a_time=True)
    assert alone.stack is None
    for points in (given.samples, given.samples[0]):
        expected = alone.logits(weights, points)
        np.testing.assert_allclose(model.logits(weights, points), expected, atol=1e-5)


def test_a_fast_path_is_still_checked_against_plain_torch(tmp_path, monkeypatch):
    model, loss = built(tmp_path, "convolutional"), ZeroOne().values
    samples = task(model).samples
    weights = np.stack([model.initial_weights(rng) for rng in generators(3)])
    assert not examine(model, samples[0], another_process=False).one_at_a_time
    model.verify(weights.__getitem__, samples, loss(model, weights, samples), loss)

    right = network.stack_outputs
    monkeypatch.setattr(network, "stack_outputs", lambda *given: -right(*given))
    assert examine(model, samples[0], another_process=False).one_at_a_time
    with pytest.raises(InputError, match="plain torch module"):
        model.verify(weights.__getitem__, samples, loss(model, weights, samples), loss)


def test_the_trial_before_a_run_leaves_the_compiler_alone(tmp_path, monkeypatch):
    """It precedes the jobs, and so `kernels: false` would not protect it."""
    asked = []
    monkeypatch.setattr(availability, "_fault", lambda: asked.append(True))
    model = built(tmp_path, "convolutional")
    with availability.allowed(True):
        assert not examine(model, task(model).samples[0], another_process=False).one_at_a_time
    assert not asked


class Subclass(nn.Linear):
    pass


def convnet():
    return nn.Sequential(
        nn.Conv2d(2, 2, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(8, 8),
        nn.Sequential(nn.Linear(8, 8)),
    )


def putting(place, layer):
    return lambda module: module.__setitem__(place, layer)


CHANGES = {
    "subclass": putting(4, Subclass(8, 8)),
    "other activation": putting(1, nn.Tanh()),
    "dropout": putting(1, nn.Dropout()),
    "leading relu": lambda module: module.insert(0, nn.ReLU(inplace=True)),
    "groups": putting(0, nn.Conv2d(2, 2, 3, padding=1, groups=2)),
    "reflection": putting(0, nn.Conv2d(2, 2, 3, padding=1, padding_mode="reflect")),
    "uneven padding": putting(0, nn.Conv2d(2, 2, 2, padding="same")),
    "other channels": putting(0, nn.Conv2d(3, 2, 3, padding=1)),
    "ceiling": putting(2, nn.MaxPool2d(2, ceil_mode=True)),
    "dilated maximum": putting(2, nn.MaxPool2d(2, 1, dilation=2)),
    "padded mean": putting(2, nn.AvgPool2d(3, 2, 1)),
    "other divisor": putting(2, nn.AvgPool2d(2, divisor_override=1)),
    "partial flattening": putting(3, nn.Flatten(2)),
    "no flattening": putting(3, nn.Identity()),
    "other width": putting(4, nn.Linear(9, 8)),
    "late reshaping": lambda module: module.extend([nn.Unflatten(1, (2, 4)), nn.Flatten()]),
    "layer used twice": lambda module: module.append(module[4]),
    "tied weights": lambda module: setattr(module[5][0], "weight", module[4].weight),
    "frozen": lambda module: module[4].bias.requires_grad_(False),
    "spare parameter": lambda module: module.register_parameter("p", nn.Parameter(torch.ones(1))),
    "double": lambda module: module[4].double(),
    "weight norm": lambda module: nn.utils.parametrizations.weight_norm(module[4]),
    "hook": lambda module: module.register_forward_hook(print),
    "nested hook": lambda module: module[5][0].register_forward_pre_hook(print),
    "backward hook": lambda module: module[1].register_full_backward_hook(print),
    "gradient hook": lambda module: module[4].weight.register_hook(torch.neg),
    "own forward": lambda module: setattr(module[1], "forward", torch.tanh),
}


@pytest.mark.parametrize("change", CHANGES)
def test_anything_else_keeps_the_general_path(change):
    module = convnet()
    assert recognize(module, (2, 4, 4))
    CHANGES[change](module)
    assert recognize(module, (2, 4, 4)) is None


def test_changes_to_torch_itself_keep_the_general_path(monkeypatch):
    with nn.modules.module.register_module_forward_hook(print):
        assert recognize(convnet(), (2, 4, 4)) is None
    monkeypatch.setattr(nn.ReLU, "forward", lambda _, x: x.tanh())
    assert recognize(convnet(), (2, 4, 4)) is None
