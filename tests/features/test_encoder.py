"""Applying an encoder to rows, and the user's own encoders."""

import numpy as np
import pytest

from slicebound.errors import InputError
from slicebound.features import custom
from slicebound.features.encoder import features

X = np.random.default_rng(0).standard_normal((600, 3)).astype(np.float32)


def own(project, code):
    (project / "own.py").write_text(f"import numpy as np, torch\n{code}\n")
    return custom.build(factory="own.py:encoder")


@pytest.mark.parametrize(
    "code",
    [
        "def encoder(): return lambda x: np.tanh(x)",
        "def encoder(x): return np.tanh(x, out=x)",
        "def encoder(device): return torch.nn.Sequential(torch.nn.Tanh(), torch.nn.Dropout())",
        "class encoder(torch.nn.Module):\n  def forward(self, x): return x.tanh_()",
    ],
)
def test_every_form_of_a_factory_gives_the_same_features(project, code):
    x, shares = X.copy(), []
    assert features(own(project, code), x, progress=shares.append) == pytest.approx(np.tanh(X))
    assert np.array_equal(x, X)
    assert shares == pytest.approx([256 / 600, 512 / 600, 1])


def test_random_weights_are_the_same_in_every_build(project):
    code = "def encoder(): return torch.nn.Linear(3, 5)"
    assert np.array_equal(features(own(project, code), X), features(own(project, code), X))


def test_a_tables_other_columns_follow_the_features_of_its_text(project):
    encoder = own(project, "def encoder(texts): return [len(text) for text in texts]")
    assert features(encoder, np.array([[7.0], [8.0]]), ["ab", ""]).tolist() == [[2, 7], [0, 8]]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def encoder(x): return x - x.mean(axis=0)", "depend on that row only"),
        ("def encoder(x): return x / np.abs(x).max()", "depend on that row only"),
        ("def encoder(x): return x + np.random.rand(*x.shape)", "depend on that row only"),
        ("seen = []\ndef encoder(x): seen.append(x); return x + len(seen)", "that row only"),
        ("def encoder(x): return x[:1]", "one row of features for each"),
        ("def encoder(x): return x @ x.T", "the same shape"),
        ("def encoder(x): return np.where(x > 3, np.nan, x)", "NaN or infinity for the row at"),
        ("def encoder(x): return 1 / 0", "ZeroDivisionError"),
        ("def encoder(): return 5", "returned int"),
        ("def encoder(x): return np.zeros((len(x), 10**6))", "the limit is"),
    ],
)
def test_faulty_encoders_are_refused(project, code, cause):
    with pytest.raises(InputError, match=cause):
        features(own(project, code), X)


def test_copies_of_a_row_stay_exact_copies_whatever_the_rounding(project):
    encoder = own(project, "def encoder(x): return x * (1 + 1e-7 * np.arange(len(x)))[:, None]")
    encoded = features(encoder, np.concatenate([X, X]))
    assert np.array_equal(encoded[:600], encoded[600:])
