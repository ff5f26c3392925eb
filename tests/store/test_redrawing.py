"""Generated samples that come out a little differently on another processor, or wholly so."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import config, plan_of, run_here

from slicebound.data.source import Sampler
from slicebound.errors import StoreError
from slicebound.execution.recipes import read_spec
from slicebound.reader import read_ensemble
from slicebound.records import Points
from slicebound.stages import redrawing, train_ensemble
from slicebound.stages.problem import Problem
from slicebound.store import artifact
from slicebound.store.layout import of_projection

REGRESSION = {
    "data": {"name": "linear_regression", "dim": 37},
    "d": 3,
    "n": 50,
    "num_projections": 1,
    "runs_per_projection": 8,
    "estimators": [],
}
READ_ELSEWHERE = """
from slicebound.reader import read_ensemble
from slicebound.stages.redrawing import checksums
print(checksums(read_ensemble("results/e", 3, 50).samples))
"""


def last_bits(values):
    toward = np.random.default_rng(0).choice([-np.inf, np.inf], values.shape)
    return np.nextafter(values, toward) if values.dtype.kind == "f" else values


def single_precision(values):
    return values.astype(np.float32).astype(float) if values.dtype.kind == "f" else values


def alter_draws(monkeypatch, change):
    real = Sampler.draw

    def draw(self, generators, n):
        points = real(self, generators, n)
        return Points.of(change(points.x), change(points.y))

    monkeypatch.setattr(Sampler, "draw", draw)


def agree(x, y, other_x, other_y):
    pair = (redrawing.sketch(Points.of(*one)) for one in ((x, y), (other_x, other_y)))
    return redrawing.sketches_agree(*pair)


@pytest.mark.parametrize("units", [[1, 1, 1], [1e-9, 1e-9, 1e-9], [1e9, 1e9, 1e9], [1, 1, 1e9]])
def test_a_sketch_passes_rounding_and_catches_one_changed_number(units):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(3, 5000, 3)) * units, rng.integers(2, size=(3, 5000))
    for rounded in (last_bits, single_precision):
        assert agree(x, y, rounded(x), y)
    for row in rng.integers(5000, size=10):
        other_x, other_y = x.copy(), y.copy()
        other_x[1, row, 0] += units[0]
        other_y[2, row] ^= 1
        assert not agree(x, y, other_x, y)
        assert not agree(x, y, x, other_y)
    assert not agree(x, y, x[:, ::-1], y[:, ::-1])
    assert not agree(x, y, 1.001 * x, y)


def test_a_store_opens_under_another_processors_blas(project, monkeypatch):
    run_here(config(REGRESSION), monkeypatch)
    here = str(redrawing.checksums(read_ensemble("results/e", 3, 50).samples))
    env = os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}
    there = subprocess.check_output([sys.executable, "-c", READ_ELSEWHERE], env=env, text=True)
    if there.strip() == here:
        pytest.skip("this BLAS cannot be made to round as another processor does")


@pytest.mark.parametrize("has_sketch", [True, False], ids=["today", "first_release"])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"data": {"name": "gaussian_mean", "dim": 5}},
        {"data": {"name": "two_gaussians", "dim": 5}},
    ],
)
def test_only_rounding_is_forgiven(project, monkeypatch, changes, has_sketch):
    raw = config(REGRESSION, **changes)
    run_here(raw, monkeypatch)
    (job,) = [job for job in plan_of(raw).jobs.values() if job.stage == "ensemble"]
    stored = of_projection(artifact.read(Path("store", job.name))[1], 0)
    if not has_sketch:
        del stored[redrawing.SKETCH]
    problem = Problem(read_spec(train_ensemble.Spec, job.recipe["settings"], {}).problem, None)

    with monkeypatch.context() as patch:
        alter_draws(patch, last_bits)
        samples = problem.samples(0, np.arange(8), stored)
    assert (redrawing.checksums(samples) != stored[redrawing.CHECKSUM]).all()
    with pytest.raises(StoreError, match="cannot be drawn again"):
        problem.samples(0, np.arange(1, 9), stored)


@pytest.mark.parametrize(
    ("fixture", "name", "d", "n"),
    [("version_1", "mean", 2, 5), ("version_1_own_code", "sampled", 4, 10)],
)
def test_released_stores_open_on_another_processor(monkeypatch, fixture, name, d, n):
    results = Path(__file__).with_name(fixture) / "results" / name
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    exact = read_ensemble(results, d, n).samples.x
    alter_draws(monkeypatch, last_bits)
    assert np.array_equal(read_ensemble(results, d, n).samples.x, last_bits(exact))
    alter_draws(monkeypatch, lambda values: np.roll(values, 1, axis=1))
    with pytest.raises(StoreError, match="cannot be drawn again"):
        read_ensemble(results, d, n)


def test_losses_that_any_sample_would_give_prove_nothing():
    for losses in (np.zeros((8, 50), np.uint8), np.ones((8, 50), np.uint8), np.ones((8, 50))):
        assert not redrawing.losses_recur(losses, losses)
