"""slicebound beside the baselines, on one core in fp32."""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import baselines
import numpy as np
import torch
import workloads
from threadpoolctl import threadpool_info, threadpool_limits
from timing import interleaved

from slicebound.information.mine import CPU_CHUNK
from slicebound.kernels import limits, processor
from slicebound.projections import kronecker
from slicebound.training import descent, newton

PAPER_D = (5, 10, 15, 20, 50, 100)
SIZE = 10_903


def matrix_peak(rounds: int) -> float:
    """FLOP/s of a large product, by the faster of NumPy's and torch's libraries."""
    square = torch.randn(1536, 1536)
    rivals = {"NumPy": lambda: square.numpy() @ square.numpy(), "torch": lambda: square @ square}
    seconds = interleaved(rivals, 2 * rounds)
    speeds = {name: 2 * len(square) ** 3 / seconds[name] for name in seconds}
    print("Matrix peak:", ", ".join(f"{name} {speeds[name] / 1e9:.0f} GFLOP/s" for name in speeds))
    return max(speeds.values())


def uncompiled(work: Callable[[], object]) -> Callable[[], object]:
    """The same work by batched matrix products, as larger shapes get it."""
    return patch.object(limits, "LARGEST_SIDE", 0)(lambda: work())


def compiling() -> None:
    """What a job's first steps cost beyond later ones."""
    task, (x, ys) = workloads.iris_task(10, 100), workloads.mine_inputs(10, CPU_CHUNK)
    works = {
        "training": partial(descent.descend, task, descent.Recipe(1, 64, 0.1)),
        "MINE": partial(workloads.run_mine, x, ys, 1),
    }
    for name, work in works.items():
        uncompiled(work)()
        started = time.process_time()
        work()
        first = time.process_time() - started
        print(f"Compiling for {name}: {first - interleaved({name: work}, 1)[name]:.1f} s")


def training(d: int, rounds: int) -> tuple[dict[str, float], float]:
    """Seconds for one step of one member, and its FLOP: Θ both ways, and 3 passes at 50 points."""
    epochs, task = 25, workloads.iris_task(d, 100)
    theta = torch.tensor(task.subspace.factors["theta"])
    x, y = torch.tensor(task.samples.x).float(), torch.tensor(task.samples.y).long()
    members = {"slicebound": 100, "one at a time": 5, "vmap": 100, "uncompiled": 100}
    rivals = {
        "slicebound": partial(descent.descend, task, descent.Recipe(epochs, 64, 0.1)),
        "one at a time": partial(baselines.train_one_at_a_time, theta, x[:5], y[:5], epochs),
        "vmap": partial(baselines.train_with_vmap, theta, x, y, epochs),
    }
    rivals["uncompiled"] = uncompiled(rivals["slicebound"])
    seconds = interleaved(rivals, rounds)
    each = {name: seconds[name] / (members[name] * 2 * epochs) for name in seconds}
    return each, 4 * SIZE * d + 6 * SIZE * 50


def mine(d: int, rounds: int) -> tuple[dict[str, float], float]:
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
    parts += [f"{seconds[name] / ours:4.1f}× {name}" for name in seconds if name != "slicebound"]
    parts += [f"{share_of_peak:.0%} of the peak"] if share_of_peak else []
    print(f"{title:<28}", ",  ".join(parts), flush=True)


def large_projection(rounds: int) -> None:
    size, d = 10**7, 1000
    drawn = kronecker.sample(np.random.default_rng(0), size, d)
    factors = {name: factor.astype(np.float32) for name, factor in drawn.items()}
    theta, start = kronecker.build(factors, size, d), np.ones((1, d), np.float32)
    seconds = interleaved({"both": lambda: theta.reduce(theta.expand(start))}, 3 * rounds)["both"]
    stored = sum(factor.nbytes for factor in drawn.values()) / 1e6
    print(f"Kronecker, D = 1e7, d = {d}: {1000 * seconds:.0f} ms there and back, {stored:.1f} MB")


def main(rounds: int) -> None:
    for library in threadpool_info():
        if library["user_api"] == "blas" and "numpy" in library["filepath"]:
            print(f"NumPy's BLAS: {library['internal_api']}, {library.get('architecture')} kernels")
    host = processor.host()
    print(f"Our kernels: {host.name}, {8 * host.register_bytes}-bit registers")
    compiling()
    peak = matrix_peak(rounds)
    for title, measure in (("Iris steps", training), ("MINE steps", mine)):
        results = []
        for d in PAPER_D:
            seconds, work = measure(d, rounds)
            show(f"{title}, d = {d}", seconds, work / seconds["slicebound"] / peak)
            results.append((seconds, work))
        mean = {name: np.mean([one[name] for one, _ in results]) for name in seconds}
        work = np.mean([work for _, work in results])
        show(f"{title}, all six d", mean, work / mean["slicebound"] / peak)
    show("Logistic fits", logistic(rounds))
    large_projection(rounds)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main(parser.parse_args().rounds)
