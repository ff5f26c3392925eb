import numpy as np
import pytest
import torch
from scipy import stats

from slicebound.projections import haar, kronecker


@pytest.mark.parametrize(("size", "d"), [(1, 1), (20, 20), (10903, 50)])
def test_haar_columns_are_orthonormal(size, d):
    theta = haar.sample(np.random.default_rng(0), size, d)["theta"]
    assert theta.shape == (size, d)
    np.testing.assert_allclose(theta.T @ theta, np.eye(d), atol=1e-13)


@pytest.mark.parametrize("entry", [(0, 0), (1, 1), (4, 0), (2, 2)])
def test_haar_entries_have_the_law_of_a_point_on_the_sphere(entry):
    # Without the sign correction, the diagonal entries lean to one side.
    rng, size = np.random.default_rng(1), 5
    values = np.array([haar.orthonormal(rng, size, 3)[entry] for _ in range(2000)])
    law = stats.beta((size - 1) / 2, (size - 1) / 2)
    assert stats.kstest((values + 1) / 2, law.cdf).pvalue > 1e-4


def test_kronecker_is_orthonormal_for_every_small_size():
    rng = np.random.default_rng(2)
    for size in [*range(1, 32), 97]:
        for d in range(1, size + 1):
            projection = kronecker.build(kronecker.sample(rng, size, d), size, d)
            theta = projection.expand(np.eye(d)).T
            np.testing.assert_allclose(theta.T @ theta, np.eye(d), atol=1e-12)
            np.testing.assert_allclose(projection.reduce(np.eye(size)), theta, atol=1e-12)
            assert np.abs(theta).sum(axis=1).min() > 0


def test_kronecker_is_the_kronecker_product_when_the_size_is_square():
    factors = kronecker.sample(np.random.default_rng(3), 36, 7)
    theta = kronecker.build(factors, 36, 7).expand(np.eye(7)).T
    np.testing.assert_allclose(theta, np.kron(factors["left"], factors["short"])[:, :7])


@pytest.mark.parametrize("d", [5, 53])
def test_kronecker_acts_alike_on_tensors(d):
    rng = np.random.default_rng(4)
    factors, weights = kronecker.sample(rng, 53, d), rng.standard_normal((3, 53))
    plain = kronecker.build(factors, 53, d)
    tensors = kronecker.build({k: torch.tensor(v) for k, v in factors.items()}, 53, d, torch)
    there_and_back = tensors.expand(tensors.reduce(torch.tensor(weights)))
    np.testing.assert_allclose(there_and_back, plain.expand(plain.reduce(weights)), atol=1e-12)


def test_kronecker_is_small_and_exact_at_a_prime_size_near_ten_million():
    rng, size = np.random.default_rng(5), 9_999_991
    factors = kronecker.sample(rng, size, 1000)
    assert sum(factor.nbytes for factor in factors.values()) < 10e6
    projection, coordinates = kronecker.build(factors, size, 1000), rng.standard_normal(1000)
    back = projection.reduce(projection.expand(coordinates))
    np.testing.assert_allclose(back, coordinates, atol=1e-11)
