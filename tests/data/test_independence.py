"""Samplers whose calls do, and do not, draw from one law."""

import numpy as np
import pytest

from slicebound.data.synthetic import independence


def shifted(rng, n, centers):
    y = rng.integers(len(centers), size=n)
    return centers[y] + rng.standard_normal((n, centers.shape[1])), y


def half_space(rng, n, normal):
    x = rng.standard_normal((n, len(normal)))
    return x, (x @ normal > 0).astype(int)


def differ(sampler):
    rng = np.random.default_rng(0)
    calls = [sampler(rng, independence.POINTS) for _ in range(independence.CALLS)]
    x, y = map(np.stack, zip(*calls, strict=True))
    return independence.calls_differ(x, y, rng) or independence.calls_clump(x, rng)


@pytest.mark.parametrize(
    "sampler",
    [
        lambda rng, n: shifted(rng, n, rng.standard_normal((3, 5))),
        lambda rng, n: half_space(rng, n, rng.standard_normal(60)),
        lambda rng, n: (rng.normal(0, rng.uniform(1, 3), (n, 2)), rng.integers(2, size=n)),
        lambda rng, n: [part.repeat(4, axis=0) for part in half_space(rng, n // 4, np.ones(3))],
        lambda rng, n: (np.tile(rng.random(n // 2), 2) + rng.normal(0, 1e-5, n), np.zeros(n)),
    ],
    ids=["centers", "labeling rule", "scale", "copies", "two near copies"],
)
def test_a_new_problem_on_each_call_is_caught(sampler):
    assert differ(sampler)


@pytest.mark.parametrize(
    "sampler",
    [
        lambda rng, n: shifted(rng, n, np.eye(30)),
        lambda rng, n: (rng.standard_cauchy((n, 2)), rng.random(n) < 0.002),
        lambda rng, n: (np.ones((n, 1)), np.arange(n) % 2),
    ],
    ids=["many classes", "heavy tails and a rare class", "constant"],
)
def test_one_law_passes(sampler):
    assert not differ(sampler)
