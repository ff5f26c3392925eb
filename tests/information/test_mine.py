import numpy as np
import pytest
import torch
from support import generators
from torch import nn

from slicebound.information import OverfittingWarning, estimate, mine
from slicebound.information.mine.critics import Critics
from slicebound.kernels import limits

DOUBLE = torch.empty(0, dtype=torch.float64)


def pair(rows=50, critics=3):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, 3))
    return x, x[:, :2] + rng.standard_normal((critics, rows, 2))


def plain(x, y, initializer, recipe):
    """One critic, as a torch module under autograd and torch's Adam."""
    start = Critics([initializer], 3, 3, recipe.hidden, DOUBLE).parameters[0]
    critic = nn.Sequential(
        nn.Linear(5, recipe.hidden), nn.ReLU(), nn.Linear(recipe.hidden, 1, False)
    )
    values = (start[:5].T.contiguous(), start[5], start[6:])
    for parameter, value in zip(critic.parameters(), values, strict=True):
        parameter.data = value.clone()
    optimizer = torch.optim.Adam(critic.parameters(), recipe.learning_rate, foreach=False)
    rng = np.random.default_rng(9)
    training, validation, scored = recipe.split(len(x), rng)
    scoring, checking = ([rng.permutation(rows) for _ in range(8)] for rows in (scored, validation))

    def scores(x_rows, y_rows):
        return critic(torch.tensor(np.hstack([x[x_rows], y[y_rows]])))

    def bound(rows, shuffles):
        shuffled = torch.cat([scores(rows, other) for other in shuffles])
        return (scores(rows, rows).mean() - shuffled.exp().mean().log()).item()

    average, best, waited = None, (-np.inf, None), 0
    for _ in range(recipe.epochs):
        first, second = rng.permutation(training), rng.permutation(training)
        for at in range(0, len(training), recipe.batch_size):
            rows, others = (order[at : at + recipe.batch_size] for order in (first, second))
            mean = scores(rows, others).exp().mean()
            decay = recipe.moving_average if recipe.moving_average and average else 0
            average = decay * (average or 0) + (1 - decay) * mean.item()
            optimizer.zero_grad()
            (mean / average - scores(rows, rows).mean()).backward()
            optimizer.step()
        if recipe.patience:
            checked, waited = bound(validation, checking), waited + 1
            if checked > best[0]:
                best, waited = (checked, bound(scored, scoring)), 0
            if waited == recipe.patience:
                break
    return best[1] if recipe.patience else bound(scored, scoring)


@pytest.mark.parametrize(
    "settings",
    [{}, {"holdout": 0.3}, {"moving_average": 0.9}, {"holdout": 0.3, "patience": 2}],
)
# With 12, full batches go to matrix products, and only each epoch's last goes to the kernel.
@pytest.mark.parametrize("largest_side", [0, 12, 256], ids=["products", "both", "kernel"])
def test_batched_critics_equal_one_at_a_time(settings, largest_side, monkeypatch):
    monkeypatch.setattr(limits, "LARGEST_SIDE", largest_side)
    recipe = mine.Recipe(hidden=9, epochs=15, batch_size=16, learning_rate=0.03, **settings)
    x, ys = pair()
    batched = mine.fit_and_score(x, ys, generators(3), np.random.default_rng(9), recipe, DOUBLE)
    expected = [plain(x, y, rng, recipe) for y, rng in zip(ys, generators(3), strict=True)]
    assert [one.value for one in batched] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("largest_side", [0, 256], ids=["products", "kernel"])
def test_critics_with_their_own_x_equal_one_at_a_time(largest_side, monkeypatch):
    monkeypatch.setattr(limits, "LARGEST_SIDE", largest_side)
    recipe = mine.Recipe(hidden=9, epochs=15, batch_size=16, learning_rate=0.03)
    x, ys = pair()
    xs = np.stack([x, x[::-1], x**2])
    batched = mine.fit_and_score(xs, ys, generators(3), np.random.default_rng(9), recipe, DOUBLE)
    expected = [plain(*own, recipe) for own in zip(xs, ys, generators(3), strict=True)]
    assert [one.value for one in batched] == pytest.approx(expected, abs=1e-7)


def test_the_defaults_are_the_papers():
    assert mine.Recipe() == mine.Recipe(100, 200, 64, 0.001, 0, None, None)


def test_held_out_scoring_cures_overfitting():
    x, y = np.random.default_rng(0).standard_normal((2, 200, 10))
    with pytest.warns(OverfittingWarning):
        assert estimate(x, y, "mine").value > 0.5
    careful = estimate(x, y, "mine", holdout=0.5, patience=10)
    assert careful.value < 4 * careful.stderr


def test_critics_stay_on_their_device():
    like = torch.empty(0, device="meta")
    critics, rows = Critics(generators(3), 3, 3, 4, like), torch.arange(8, device="meta")
    critics.ascend(*mine.Inputs(*pair(), like)(rows[:4], rows), 0.1, 0.9)
    assert critics.parameters.device.type == "meta"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(monkeypatch):
    monkeypatch.setattr(limits, "LARGEST_SIDE", 0)
    cpu, cuda = (
        mine.fit_and_score(
            *pair(), generators(3), np.random.default_rng(9), mine.Recipe(epochs=5), like
        )
        for like in (DOUBLE, DOUBLE.cuda())
    )
    assert [one.value for one in cuda] == pytest.approx([one.value for one in cpu], abs=1e-6)
