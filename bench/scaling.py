"""Time and peak memory of a training job, as the runs, n and projections grow tenfold."""

import io
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from multiprocessing import get_context

from slicebound.config.load import validate
from slicebound.execution.runner import compute
from slicebound.plan.build import build_plan
from slicebound.store import artifact

BASE = {
    "data": "iris",
    "d": 10,
    "n": 128,
    "num_projections": 1,
    "runs_per_projection": 100,
    "train": {"epochs": 20},
    "estimators": [],
}


def measure(experiment: dict[str, object]) -> tuple[float, int]:
    """CPU seconds of all the training jobs, and the peak megabytes of this process."""
    with tempfile.TemporaryDirectory() as store:
        plan = build_plan(validate({"store": store, "experiments": {"scaling": experiment}}))
        used = []
        for name, job in plan.jobs.items():
            if job.stage in ("dataset", "projection", "ensemble"):
                with redirect_stdout(io.StringIO()):
                    compute(job, plan.store)
            if job.stage == "ensemble":
                used.append(artifact.read_header(plan.store / name).provenance)
    return sum(one["cpu_seconds"] for one in used), used[-1]["peak_mb"]


def measure_compiled(experiment: dict[str, object]) -> tuple[float, int]:
    """The same once the kernel is compiled: that fixed cost would flatter the ratios."""
    measure(BASE)
    return measure(experiment)


def main() -> None:
    keys = ("runs_per_projection", "n", "num_projections")
    sizes = [BASE, *(BASE | {key: 10 * BASE[key]} for key in keys)]
    # A process for each size, since peak memory never falls.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        (base, base_mb), *grown = pool.map(measure_compiled, sizes)
    for key, (seconds, megabytes) in zip(keys, grown, strict=True):
        print(f"10× {key}: {seconds / base:.1f}× the time, {megabytes} MB against {base_mb} MB")


if __name__ == "__main__":
    main()
