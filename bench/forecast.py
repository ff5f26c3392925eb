"""Hold the forecast of `slicebound plan` against the time that jobs take.

    python bench/forecast.py [CONFIG ...]

Without a config, it surveys each kind of job at two sizes, in about three minutes. A ratio is the
time taken over the time forecast, so the constants in plan/costs.py should bring it near 1.
"""

import io
import sys
import tempfile
from contextlib import redirect_stdout
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

from slicebound.config.load import read_file, validate
from slicebound.execution.follow.pace import slowness
from slicebound.execution.jobs import Job
from slicebound.execution.runner import compute
from slicebound.execution.warm.jobs import imported_ahead
from slicebound.plan.build import build_plan
from slicebound.registry import STAGES
from slicebound.store import artifact

BASE = {"data": "iris", "d": 10, "n": 100, "num_projections": 1, "runs_per_projection": 100}
TRAINED = BASE | {"train": {"epochs": 40}, "estimators": []}
SMALL = TRAINED | {"model": {"name": "mlp", "hidden": [16]}}
DIGITS = TRAINED | {"data": "digits", "d": 50, "runs_per_projection": 50}
GENERATED = BASE | {"num_projections": 4, "runs_per_projection": 500, "n": [20, 200]}
MINE, KSG = ({"name": name, "indices": 4} for name in ("mine", "ksg"))
SURVEY = {
    "small": SMALL | {"runs_per_projection": 500, "n": [30, 300], "estimators": ["crossfit"]},
    "estimators": SMALL | {"runs_per_projection": 200, "d": [5, 50], "estimators": [MINE, KSG]},
    "wide": TRAINED | {"d": [5, 200], "estimators": ["crossfit"]},
    "kronecker": TRAINED | {"d": 200, "projection": {"kind": "kronecker"}},
    "penalty": TRAINED | {"train": {"epochs": 40, "penalty": 10}},
    "quantized": TRAINED | {"quantize": {"levels": [4, 8, 16], "range": 8}},
    "posterior": SMALL
    | {"d": [10, 60], "train": {"epochs": 60, "posterior": {}}, "estimators": ["variational"]},
    "digits": DIGITS | {"n": 300, "estimators": ["crossfit"]},
    "convnet": DIGITS | {"model": "convnet", "n": [50, 300], "train": {"epochs": 10}},
    "logistic": GENERATED
    | {"data": {"name": "two_gaussians", "dim": 20}, "num_projections": 1, "model": "logistic"},
    "mean": GENERATED | {"data": {"name": "gaussian_mean", "dim": 20}, "estimators": ["exact"]},
    "regression": GENERATED
    | {"data": {"name": "linear_regression", "dim": 20}, "estimators": ["exact"]},
}


def quietly(job: Job, store: Path) -> None:
    with redirect_stdout(io.StringIO()):
        compute(job, store)


def compare(config: dict[str, object]) -> None:
    with tempfile.TemporaryDirectory() as store:
        plan = build_plan(validate(config | {"store": store, "device": "cpu"}))
        for module in imported_ahead(plan.jobs.values()):
            import_module(module)
        machine, took, forecast = slowness(), 0.0, 0.0
        for job in plan.jobs.values():
            # As in a run, each job has to compile its kernels.
            process = get_context("fork").Process(target=quietly, args=(job, plan.store))
            process.start()
            process.join()
            seconds = artifact.read_header(plan.store / job.name).provenance["cpu_seconds"]
            expected = machine * job.expected_seconds
            took, forecast = took + seconds, forecast + expected
            if max(seconds, expected) > 0.2:
                title = f"{STAGES[job.stage]} {job.title}"
                print(f"{seconds:7.2f} s, ratio {seconds / expected:5.2f}  {title}", flush=True)
    print(f"{took:7.2f} s, ratio {took / forecast:5.2f}  in all, at a slowness of {machine:.2f}")


if __name__ == "__main__":
    for config in [read_file(Path(file)) for file in sys.argv[1:]] or [{"experiments": SURVEY}]:
        compare(config)
