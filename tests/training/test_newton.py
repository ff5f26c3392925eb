import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from support import generators, random_subspace

from slicebound.data.synthetic import two_gaussians
from slicebound.errors import SliceboundError
from slicebound.models.logistic import Logistic
from slicebound.training.learners import newton
from slicebound.training.task import Task


@pytest.mark.parametrize(
    ("n", "d", "mean", "ridge"),
    [(100, 10, 1, 1e-3), (12, 21, 1, 1e-3), (40, 5, 300, 1e-5), (30, 1, 0, 1)],
    ids=["usual", "separable", "badly scaled", "noise"],
)
def test_agrees_with_scikit_learn(n, d, mean, ridge):
    samples = two_gaussians.build(0, n, 20, mean, 2).draw(generators(4), n)
    subspace = random_subspace(21, d)
    fitted = newton.train(Task(Logistic(20, ridge), subspace, samples, [])).coordinates
    for weights, x, y in zip(fitted, samples.x, samples.y, strict=True):
        features = np.column_stack([x, np.ones(n)]) @ subspace.factors["theta"]
        other = LogisticRegression(
            C=1 / (n * ridge), fit_intercept=False, solver="newton-cholesky", tol=1e-13
        )
        np.testing.assert_allclose(weights, other.fit(features, y).coef_[0], atol=1e-6)


@pytest.mark.parametrize("scale", [1, 1e4, 1e6, 1e9])
def test_separable_data_in_large_units_is_fitted_to_the_end(scale):
    signed, ridge = scale * (np.random.default_rng(0).standard_normal((5, 40, 20)) + 0.4), 1e-3
    weights = newton.fit(signed, ridge)
    # The gradient is 0 where ridge·w is the mean of a·σ(−wᵀa).
    pull = (signed * expit(-signed @ weights[:, :, None])).mean(axis=1)
    np.testing.assert_allclose(pull / ridge, weights, atol=1e-4 * np.abs(weights).max())


@pytest.mark.parametrize("n", [3, 10, 50])
@pytest.mark.parametrize("unit", [1e5, 1e9, 1e11])
@pytest.mark.parametrize("large", [1, 3])
def test_columns_in_large_units_may_be_mixed_into_every_coordinate(n, unit, large):
    rng, ridge = np.random.default_rng(0), 1e-3
    plain = rng.standard_normal((100, n, 5)) + 0.4
    units = np.where(np.arange(5) < large, unit, 1)
    rotation = random_subspace(5, 5).factors["theta"]
    weights = newton.fit((plain * units) @ rotation, ridge) @ rotation.T * units
    # Back in plain units the gradient is 0, to the digits that the mixture kept of small columns.
    pull = (plain * expit(-plain @ weights[:, :, None])).mean(axis=1)
    np.testing.assert_allclose(pull, ridge * weights / units**2, atol=1e-13 * unit)


def test_a_run_in_large_units_leaves_the_others_alone():
    signed = np.random.default_rng(0).standard_normal((3, 20, 4)) + 0.4
    signed[1] *= 1e9
    alone = [newton.fit(one[None], 1e-3)[0] for one in signed]
    np.testing.assert_array_equal(newton.fit(signed, 1e-3), alone)


def test_a_fit_that_does_not_converge_gets_advice(monkeypatch):
    monkeypatch.setattr(newton, "MAX_STEPS", 1)
    with pytest.raises(SliceboundError, match="Standardize the features"):
        newton.fit(np.ones((1, 4, 2)), 1e-3)


@pytest.mark.parametrize("scale", [1e-3, 2, 1e3])
def test_a_long_step_ends_just_before_the_minimum_along_its_line(scale):
    signed, ridge = np.random.default_rng(0).standard_normal((50, 3)) + 1, 0.1
    start, step = -2 * np.ones(3), scale * signed.mean(axis=0)

    def objective(size):
        weights = start + size * step
        return np.logaddexp(0, -signed @ weights).mean() + ridge / 2 * weights @ weights

    best, margins, shift = minimize_scalar(objective).x, signed @ start, signed @ step
    (size,) = newton._step_sizes(start[None], margins[None], step[None], shift[None], ridge)
    assert size == 1 if np.abs(shift).max() <= 1 else best / newton.STRETCH < size <= best
