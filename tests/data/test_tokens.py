from pathlib import Path

import numpy as np
import pytest
from support import TINY_IRIS, config

from slicebound.config.load import validate
from slicebound.data import arrays
from slicebound.data.synthetic import custom
from slicebound.errors import InputError

LARGE = 2**53 + 1
CUSTOM = {"name": "custom", "factory": "net.py:make"}


def load(x, **more):
    np.savez("a.npz", x=x, y=[0, 1], **more)
    return arrays.load(path="a.npz", tokens=True)


def sampler(x):
    Path("s.py").write_text(
        f"def draw(rng, n):\n    y = rng.integers(2, size=n)\n    return {x}, y"
    )
    return custom.build(0, 5, "s.py:draw", None, tokens=True)


@pytest.mark.parametrize(
    "x", [[[LARGE], [0]], np.uint8([[255], [0]]), [[2.0**24 + 1], [-1]], [[True], [False]]]
)
def test_whole_numbers_stay_exact(project, x):
    data = load(x, x_test=x, y_test=[1, 0])
    assert data.x.dtype == data.test_x.dtype == np.int64
    assert data.x.tolist() == data.test_x.tolist() == [[int(row[0])] for row in x]


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([[1], [2.5]], r"x\[1, 0\] is 2.5, which is not a whole number"),
        ([np.nan, 1], r"x\[0\] is nan"),
        (np.float32([1, 2**24 + 1]), "too large to be exact as a float32"),
        (np.uint64([1, 2**63]), "too large for an int64"),
    ],
)
def test_other_numbers_are_refused(project, x, message):
    with pytest.raises(InputError, match=message):
        load(x)


def test_a_samplers_tokens(project):
    x, y = sampler(f"y + {LARGE}").sample(np.random.default_rng(0), 9)
    assert x.dtype == np.int64
    assert np.array_equal(x[:, 0] - LARGE, y)
    with pytest.raises(InputError, match="not a whole number"):
        sampler("y + 0.5")


@pytest.mark.parametrize(
    ("data", "model", "message"),
    [
        ({"standardize": True}, CUSTOM, "unscaled"),
        ({"center": 1}, CUSTOM, "unscaled"),
        ({"scale": 2}, CUSTOM, "unscaled"),
        ({}, "mlp", "nn.Embedding"),
    ],
)
def test_settings_that_treat_tokens_as_quantities(data, model, message):
    data = {"name": "arrays", "path": "a.npz", "tokens": True} | data
    with pytest.raises(InputError, match=message):
        validate(config(TINY_IRIS, data=data, model=model))
