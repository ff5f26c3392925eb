"""slicebound beside the baselines, on one core in fp32."""

import argparse
import math
import resource
import time
from collections.abc import Callable
from functools import partial

import baselines
import numpy as np
import torch
import workloads
from threadpoolctl import threadpool_info, threadpool_limits
from timing import interleaved

from slicebound.information.mine import CPU_CHUNK
from slicebound.kernels import availability
from slicebound.kernels.compiler import processor
from slicebound.models.network import Network
from slicebound.projections import kronecker
from slicebound.records import Points
from slicebound.training import descent
from slicebound.training.learners import newton

PAPER_D = (5, 10, 15, 20, 50, 100)
SIZE = 10_903
PARTS = ("iris", "sequential", "images", "mine", "logistic", "projection")

Measured = tuple[dict[str, float], float]
"""Each rival's seconds for one piece of work, and that work's FLOP."""


def matrix_peak(rounds: int) -> float:
    """FLOP/s of a large product, by the faster of NumPy's and torch's libraries."""
    square = torch.randn(1536, 1536)
    rivals = {"NumPy": lambda: square.numpy() @ square.numpy(), "torch": lambda: square @ square}
    seconds = interleaved(rivals, 2 * rounds)
    speeds = {name: 2 * len(square) ** 3 / seconds[name] for name in seconds}
    print("Matrix peak:", ", ".join(f"{name} {speeds[name] / 1e9:.0f} GFLOP/s" for name in speeds))
    return max(speeds.values())


def uncompiled(work: Callable[[], object]) -> Callable[[], object]:
    """The same work as `kernels: false` and larger shapes get it."""
    return availability.allowed(False)(lambda: work())


def compiling() -> None:
    """What a job's first steps cost beyond later ones."""
    task, (x, ys) = workloads.iris_task(10, 100), workloads.mine_inputs(10, CPU_CHUNK)
    images = workloads.image_task(workloads.image_models()["Convnet"], 10, 1, 64)
    works = {
        "training": partial(descent.descend, task, descent.Recipe(1, 64, 0.1)),
        "MINE": partial(workloads.run_mine, x, ys, 1),
        "a convnet": partial(descent.descend, images, descent.Recipe(1, 64, 0.1)),
    }
    for name, work in works.items():
        uncompiled(work)()
        started = time.process_time()
        work()
        first = time.process_time() - started
        print(f"Compiling for {name}: {first - interleaved({name: work}, 1)[name]:.1f} s")


def training(d: int, rounds: int) -> Measured:
    """Seconds for one step of one member, and its FLOP: Θ both ways, and 3 passes at 50 points."""
    epochs, task = 25, workloads.iris_task(d, 100)
    build = partial(baselines.Sliced, torch.tensor(task.subspace.factors["theta"]))
    x, y = torch.tensor(task.samples.x).float(), torch.tensor(task.samples.y).long()
    members = {"slicebound": 100, "one at a time": 5, "vmap": 100, "uncompiled": 100}
    rivals = {
        "slicebound": partial(descent.descend, task, descent.Recipe(epochs, 64, 0.1)),
        "one at a time": partial(baselines.train_one_at_a_time, build, x[:5], y[:5], epochs),
        "vmap": partial(baselines.train_with_vmap, build, x, y, epochs),
    }
    rivals["uncompiled"] = uncompiled(rivals["slicebound"])
    seconds = interleaved(rivals, rounds)
    each = {name: seconds[name] / (members[name] * 2 * epochs) for name in seconds}
    return each, 4 * SIZE * d + 6 * SIZE * 50


def sequential(d: int, rounds: int) -> dict[str, float]:
    """Seconds for one step of the Iris network, as a custom model and as an `mlp`.

    These are the paper's 200 epochs, since each run also calls the user's factory once.
    """
    recipe, model = descent.Recipe(200, 64, 0.1), workloads.user_model("iris_network", (4,), 3)
    tasks = {
        "slicebound": workloads.iris_task(d, 20, model=model),
        "mlp": workloads.iris_task(d, 20),
    }
    rivals = {name: partial(descent.descend, task, recipe) for name, task in tasks.items()}
    return {name: took / (20 * 400) for name, took in interleaved(rivals, 2 * rounds).items()}


def image_training(model: Network, d: int, rounds: int) -> Measured:
    """Seconds for one step of one member, and its FLOP. The first layer passes no error back."""
    task = workloads.image_task(model, d, 20)
    theta = torch.tensor(task.subspace.factors["theta"])
    x, y = torch.tensor(task.samples.x).float(), torch.tensor(task.samples.y).long()

    def build() -> torch.nn.Module:
        return baselines.SlicedModule(model.fresh(), theta)

    epochs = {"slicebound": 20 * 4, "one at a time": 2 * 4, "vmap": 5 * 2, "uncompiled": 20}
    rivals = {
        "slicebound": partial(descent.descend, task, descent.Recipe(4, 64, 0.1)),
        "one at a time": partial(baselines.train_one_at_a_time, build, x[:2], y[:2], 4),
        "vmap": partial(baselines.train_with_vmap, build, x[:5], y[:5], 2),
        "uncompiled": uncompiled(partial(descent.descend, task, descent.Recipe(1, 64, 0.1))),
    }
    each = {name: took / (4 * epochs[name]) for name, took in interleaved(rivals, rounds).items()}
    first = model.stack.layers[0]
    products = 3 * model.products - first.terms * math.prod(first.target)
    return each, 4 * model.size * d + 2 * 64 * products


def image_scoring(model: Network, rounds: int) -> Measured:
    """Seconds for one member at one image of a table, and its FLOP."""
    task = workloads.image_task(model, 1, 10)
    table = Points.of(task.samples.pool_x, task.samples.pool_y)
    weights = np.stack([model.initial_weights(rng) for rng in task.generators])
    tensors = torch.tensor(weights), torch.tensor(table.x)
    rivals = {
        "slicebound": partial(model.logits, weights, table),
        "one at a time": partial(baselines.score_one_at_a_time, model.fresh().eval(), *tensors),
    }
    rivals["uncompiled"] = uncompiled(rivals["slicebound"])
    count = len(weights) * table.shape[0]
    each = {name: took / count for name, took in interleaved(rivals, rounds).items()}
    return each, 2 * model.products


def mine(d: int, rounds: int) -> Measured:
    """Seconds for one step of one critic, and its FLOP, with w′ multiplied once for both rows."""
    epochs, (x, ys) = 40, workloads.mine_inputs(d, CPU_CHUNK)
    critics = {"slicebound": CPU_CHUNK, "one at a time": 2, "uncompiled": CPU_CHUNK}
    tensors = torch.tensor(x), torch.tensor(ys[:2])
    rivals = {
        "slicebound": partial(workloads.run_mine, x, ys, epochs),
        "one at a time": partial(baselines.mine_one_at_a_time, *tensors, epochs),
    }
    rivals["uncompiled"] = uncompiled(rivals["slicebound"])
    seconds = interleaved(rivals, rounds)
    each = {name: seconds[name] / (critics[name] * 8 * epochs) for name in seconds}
    return each, 4 * 62.5 * 100 * (d + 2 * 8)


def logistic(rounds: int) -> dict[str, float]:
    """Seconds for one fit."""
    task = workloads.logistic_task(10, 500)
    few = task.samples[:100]
    theta = task.subspace.factors["theta"]
    rivals = {
        "slicebound": partial(newton.train, task),
        "scikit-learn": partial(baselines.logistic_loop, theta, few.x, few.y, workloads.RIDGE),
    }
    seconds = interleaved(rivals, 3 * rounds)
    return {
        "slicebound": seconds["slicebound"] / 500,
        "scikit-learn": seconds["scikit-learn"] / 100,
    }


def show(title: str, seconds: dict[str, float], share_of_peak: float | None = None) -> None:
    ours = seconds["slicebound"]
    parts = [f"{1 / ours:>7,.0f}/s"]
    parts += [f"{seconds[name] / ours:5.2f}× {name}" for name in seconds if name != "slicebound"]
    parts += [f"{share_of_peak:.0%} of the peak"] if share_of_peak else []
    print(f"{title:<28}", ",  ".join(parts), flush=True)


def show_with_peak(title: str, measured: Measured, peak: float) -> None:
    seconds, work = measured
    show(title, seconds, work / seconds["slicebound"] / peak)


def large_projection(rounds: int) -> None:
    size, d = 10**7, 1000
    drawn = kronecker.sample(np.random.default_rng(0), size, d)
    factors = {name: factor.astype(np.float32) for name, factor in drawn.items()}
    theta, start = kronecker.build(factors, size, d), np.ones((1, d), np.float32)
    seconds = interleaved({"both": lambda: theta.reduce(theta.expand(start))}, 3 * rounds)["both"]
    stored = sum(factor.nbytes for factor in drawn.values()) / 1e6
    print(f"Kronecker, D = 1e7, d = {d}: {1000 * seconds:.0f} ms there and back, {stored:.1f} MB")


def over_the_papers_d(title: str, measure: Callable[[int], Measured], peak: float) -> None:
    results = []
    for d in PAPER_D:
        results.append(measure(d))
        show_with_peak(f"{title}, d = {d}", results[-1], peak)
    mean = {name: np.mean([one[name] for one, _ in results]) for name in results[0][0]}
    show_with_peak(f"{title}, all six d", (mean, np.mean([work for _, work in results])), peak)


def images(rounds: int, peak: float) -> None:
    for name, model in workloads.image_models().items():
        for d in (100, 1000) if name == "Convnet" else (100,):
            show_with_peak(f"{name} steps, d = {d}", image_training(model, d, rounds), peak)
        show_with_peak(f"{name} images scored", image_scoring(model, rounds), peak)


def main(rounds: int, only: list[str]) -> None:
    for library in threadpool_info():
        if library["user_api"] == "blas" and "numpy" in library["filepath"]:
            print(f"NumPy's BLAS: {library['internal_api']}, {library.get('architecture')} kernels")
    host = processor.host()
    print(f"Our kernels: {host.name}, {8 * host.register_bytes}-bit registers")
    compiling()
    peak = matrix_peak(rounds)
    parts = {
        "iris": lambda: over_the_papers_d("Iris steps", partial(training, rounds=rounds), peak),
        "sequential": lambda: show("Sequential steps, d = 10", sequential(10, rounds)),
        "images": lambda: images(rounds, peak),
        "mine": lambda: over_the_papers_d("MINE steps", partial(mine, rounds=rounds), peak),
        "logistic": lambda: show("Logistic fits", logistic(rounds)),
        "projection": lambda: large_projection(rounds),
    }
    for name in only:
        parts[name]()
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main(arguments.rounds, arguments.only)
