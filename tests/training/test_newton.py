import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn.linear_model import LogisticRegression
from support import generators, random_subspace

from slicebound.data import two_gaussians
from slicebound.models.logistic import Logistic
from slicebound.training import newton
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


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_long_step_ends_just_before_the_minimum_along_its_line(scale):
    rng, ridge = np.random.default_rng(0), 1e-3
    signed = rng.standard_normal((50, 3)) + 0.5
    step = scale * signed.mean(axis=0)
    shift = signed @ step
    best = minimize_scalar(
        lambda t: np.logaddexp(0, -t * shift).mean() + ridge / 2 * t**2 * step @ step
    ).x
    (size,) = newton._step_sizes(
        np.zeros((1, 3)), np.zeros((1, 50)), step[None], shift[None], ridge
    )
    assert size == 1 if np.abs(shift).max() <= 1 else best / newton.STRETCH < size <= best
