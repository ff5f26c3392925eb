from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import generators

from slicebound import registry
from slicebound.config.data import BUNDLED
from slicebound.data import bundled, finite
from slicebound.data.synthetic import custom
from slicebound.errors import InputError
from slicebound.losses.zero_one import ZeroOne

TABLE = {"x": np.arange(10.0)[:, None], "y": np.arange(10) // 7, "class_names": np.arange(2)}


def sampled(sampling):
    return registry.load("sampling", sampling).build().source(finite.Table(TABLE), None)


@pytest.mark.parametrize("name", BUNDLED)
def test_the_planner_knows_the_bundled_shapes(name):
    data = bundled.load(table=name)
    assert (len(data.y), list(data.x.shape[1:]), len(data.class_names)) == BUNDLED[name]


@pytest.mark.parametrize("sampling", ["iid", "split"])
def test_every_index_is_uniform_on_the_table(sampling):
    source = sampled(sampling)
    rows = source.draw(generators(2000), 4).rows
    for column in rows.T:
        assert stats.chisquare(np.bincount(column, minlength=10)).pvalue > 1e-4
    assert all(len(set(sample)) == 4 for sample in rows) == (sampling == "split")
    assert ZeroOne().constant_risk(source.targets) == pytest.approx(0.3)


def test_a_splits_partners_and_test_rows_are_held_out():
    source = sampled("split")
    samples = source.draw(generators(3), 5)
    partners = source.partners(generators(3, seed=1), samples)
    assert (np.sort(np.hstack([samples.rows, partners.rows])) == np.arange(10)).all()
    weights = source.test_points(samples)[1]
    assert (np.take_along_axis(weights, partners.rows, 1) == 0.2).all()
    assert source.partners(generators(3), source.draw(generators(3), 6)) is None


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("np.random.default_rng().random((n, 2)), rng.integers(2, size=n)", "not repeatable"),
        ("np.ones((n, 2)), np.arange(n) % 2", "same points every time"),
        ("rng.random((n, 2)), np.zeros(n)", "single class"),
        ("rng.random((n, 2)), rng.choice([-1, 1], n)", "label -1"),
        ("rng.random((2, n)), rng.integers(2, size=n)", "x of shape"),
        ("rng.random((n, 2)) * np.nan, rng.integers(2, size=n)", "NaN"),
        ("None", "two numeric arrays"),
    ],
)
def test_faults_of_a_custom_sampler_are_named(project, result, message):
    Path("s.py").write_text(f"import numpy as np\ndef draw(rng, n):\n    return {result}\n")
    with pytest.raises(InputError, match=message):
        custom.build(0, 5, "s.py:draw", None)
