"""slicebound's side of each benchmark, on the paper's problems."""

from pathlib import Path

import numpy as np
import torch

from slicebound import seeding
from slicebound.data import bundled, finite
from slicebound.data.synthetic import two_gaussians
from slicebound.information import mine
from slicebound.models import convnet, logistic, mlp
from slicebound.models.custom import module as custom
from slicebound.projections import haar
from slicebound.projections.subspace import Subspace
from slicebound.training.task import Task

RIDGE = 1e-3
IMAGE = (1, 28, 28)


def _task(model: object, source: object, d: int, n: int, runs: int) -> Task:
    streams = seeding.Streams(0, d, n, 0)
    theta = haar.orthonormal(streams.one("projection"), model.size, d).astype(model.dtype)
    samples = source.draw(streams.each("sample", range(runs)), n)
    subspace = Subspace("haar", {"theta": theta}, model.size, d)
    return Task(model, subspace, samples, streams.each("training", range(runs)), shared=streams)


def user_model(name: str, input_shape: tuple[int, ...], classes: int) -> custom.CustomNetwork:
    factory = f"{Path(__file__).with_name('user_models.py')}:{name}"
    return custom.build(input_shape, classes, factory=factory, conventions=2)


def image_models() -> dict[str, object]:
    return {
        "Convnet": convnet.build(IMAGE, 10, [8, 16], 3, 4),
        "LeNet": user_model("lenet", IMAGE, 10),
    }


def image_task(model: object, d: int, runs: int, n: int = 256) -> Task:
    """Noise serves as images, since no path's speed depends on their content."""
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2048, *IMAGE), np.float32), rng.integers(10, size=2048)
    table = finite.Table({"x": x, "y": y, "class_names": np.arange(10).astype(str)})
    return _task(model, table, d, n, runs)


def iris_task(d: int, runs: int, n: int = 100, model: object = None) -> Task:
    data = bundled.load(table="iris")
    table = finite.Table({"x": data.x, "y": data.y, "class_names": np.array(data.class_names)})
    return _task(model or mlp.build((4,), 3, [100, 100]), table, d, n, runs)


def logistic_task(d: int, runs: int, n: int = 100) -> Task:
    return _task(logistic.build((20,), 2, RIDGE), two_gaussians.build(0, n, 20, 1, 2), d, n, runs)


def mine_inputs(d: int, critics: int) -> tuple[np.ndarray, np.ndarray]:
    """500 runs of w′, and for each critic one Iris point: 4 features and a one-hot label."""
    rng = np.random.default_rng(0)
    shapes = ((500, d), (critics, 500, 7))
    x, ys = (rng.standard_normal(shape, dtype=np.float32) for shape in shapes)
    return x, ys


def run_mine(x: np.ndarray, ys: np.ndarray, epochs: int) -> None:
    rng = np.random.default_rng(0)
    mine.fit_and_score(x, ys, rng.spawn(len(ys)), rng, mine.Recipe(epochs=epochs), torch.empty(0))
