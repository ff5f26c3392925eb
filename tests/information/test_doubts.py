"""`estimate` and `sliced` warn when they are far from the truth, and are silent otherwise."""

import dataclasses
import warnings

import numpy as np
import pytest
from scipy.stats import rankdata

from slicebound.information import (
    DimensionWarning,
    Estimate,
    HeavyTailWarning,
    InstabilityWarning,
    OverfittingWarning,
    SaturationWarning,
    doubts,
    estimate,
    mine,
    sliced,
)


def gaussian_pair(rows, columns, nats):
    x, noise = np.random.default_rng(0).standard_normal((2, rows, columns))
    kept = np.exp(-nats / columns)
    return x, np.sqrt(1 - kept**2) * x + kept * noise


def raised(function, *arguments, **settings):
    """The result, and the classes of the warnings, each of which must point at its caller."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **settings)
    assert all(one.filename == __file__ for one in caught)
    return result, [one.category for one in caught]


def test_mine_warns_of_overfitting_and_the_remedy_works():
    x, y = gaussian_pair(300, 8, 0)
    result, found = raised(estimate, x, y, "mine")
    assert found == [OverfittingWarning]
    assert result.control.value == pytest.approx(result.value, rel=0.3)
    careful, found = raised(estimate, x, y, "mine", holdout=0.5, patience=10)
    assert not found
    assert careful.value < 3 * careful.stderr


def test_the_control_leaves_the_value_and_the_form_of_the_record_alone():
    x, y = gaussian_pair(200, 2, 1)
    result = estimate(x, y, "mine", seed=3, epochs=20)
    value, stderr = dataclasses.astuple(result)
    (alone,) = mine.estimate_orders(x, y, [np.arange(200)], 3, epochs=20)
    assert value == pytest.approx(alone.value, abs=1e-4)
    assert result == Estimate(value, stderr) == result != Estimate(value, stderr + 1)
    assert hash(result) == hash(Estimate(value, stderr))
    assert result.control.value < value / 4
    assert estimate(x, y).control is None


@pytest.mark.parametrize("method", ["ksg", "mine"])
def test_heavy_tails_warn_and_ranks_mend_them(method):
    x, y = (np.exp(3 * part) for part in gaussian_pair(600, 2, 1))
    assert raised(estimate, x, y, method)[1] == [HeavyTailWarning]
    result, found = raised(estimate, rankdata(x, axis=0), rankdata(y, axis=0), method)
    assert not found
    assert abs(result.value - 1) < 4 * result.stderr


def test_a_critic_that_fails_on_held_out_rows_warns():
    result, found = raised(estimate, *gaussian_pair(300, 10, 0), "mine", holdout=0.5)
    assert result.value < 0
    assert found == [InstabilityWarning]


@pytest.mark.parametrize(
    ("result", "control", "unstable"),
    [
        ((-14, 1), (0, 0.01), True),
        ((0.6, 0.03), (-5, 1), True),
        ((0.6, 0.9), (0, 0.01), True),
        ((0.6, 0.03), (-0.4, 0.05), True),
        ((0.6, 0.03), (-0.1, 0.01), False),
        ((-0.02, 0.001), (-0.02, 0.001), False),
    ],
)
def test_either_the_estimate_or_its_control_can_be_unstable(result, control, unstable):
    assert doubts.is_unstable(Estimate(*result), Estimate(*control)) == unstable


@pytest.mark.parametrize("method", ["ksg", "mine"])
@pytest.mark.parametrize(("columns", "nats"), [(1, 0), (1, 1), (2, 0.5)])
def test_well_behaved_pairs_are_silent(method, columns, nats):
    result, found = raised(estimate, *gaussian_pair(600, columns, nats), method)
    assert not found
    assert abs(result.value - nats) < 0.05 + 4 * result.stderr


@pytest.mark.parametrize(("rows", "columns"), [(1000, 25), (1000, 8), (100, 4)])
def test_ksg_warns_where_it_falls_far_short(rows, columns):
    result, found = raised(estimate, *gaussian_pair(rows, columns, 1))
    assert result.value < 0.6 + 2 * result.stderr
    assert found == [DimensionWarning]


def test_labels_and_constant_columns_are_not_dimensions_or_heavy_tails():
    x, noise = gaussian_pair(600, 1, 0)
    one_hot = np.eye(12)[np.digitize(x + noise, np.linspace(-3, 3, 11))[:, 0]]
    assert not raised(estimate, np.hstack([x, np.ones((600, 20))]), one_hot)[1]
    assert not doubts.has_heavy_tails(one_hot)


def test_ksg_warns_of_saturation_before_y_is_a_copy_of_x():
    result, found = raised(estimate, *gaussian_pair(500, 1, 5.5))
    assert result.value < 0.9 * 5.5
    assert found == [SaturationWarning]


def test_sliced_warns_once():
    x, y = gaussian_pair(200, 25, 1)
    assert raised(sliced, x, y, slices=5)[1] == [DimensionWarning]
    assert raised(sliced, x, y, slices=5, two_sided=True)[1] == []


def test_sliced_mine_takes_controls_on_eight_slices(monkeypatch):
    critics, original = [], mine.estimate_orders

    def counted(x, y, orders, seed, **settings):
        critics.append(len(orders))
        return original(x, y, orders, seed, **settings)

    monkeypatch.setattr(mine, "estimate_orders", counted)
    result, found = raised(sliced, *gaussian_pair(64, 10, 0), 3, slices=10, method="mine")
    assert critics == [2] * 8 + [1] * 2
    assert found == [OverfittingWarning]
    assert result.control.value == pytest.approx(result.value, rel=0.3)
