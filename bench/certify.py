"""What each kind of certificate proves of two bundled tables, over many seeds in one process."""

import argparse
import io
from collections import Counter
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from tempfile import TemporaryDirectory

import numpy as np
from sklearn import datasets

from slicebound.cli.certify.candidates import Task
from slicebound.cli.certify.run import choose, config_for
from slicebound.execution.runner import compute
from slicebound.plan.build import Plan
from slicebound.records import Settings

# A scaling that certificates on the training rows allow. Pixels are known to run from 0 to 16.
SCALINGS = {"breast_cancer": {"reserve": 0.05}, "digits": {"center": 5, "scale": 8}}
LINEAR = {"model": {"name": "mlp", "hidden": []}}


def certify(name: str) -> Settings:
    """The config that the command writes for this table as a CSV file."""
    getattr(datasets, f"load_{name}")(as_frame=True).frame.to_csv("rows.csv", index=False)
    data = {"name": "table", "path": "rows.csv", "target": "target", "sampling": "all"}
    return config_for(Task({"data": data | {"standardize": True}}))


def occam(name: str) -> Settings:
    sizes = {"breast_cancer": (5, 10, 20, 40), "digits": (50, 100, 200, 400)}[name]
    train = {"epochs": 60, "schedule": "cosine", "quantizer": {"levels": 5, "range": 5}}
    shared = LINEAR | {"data": _data(name), "train": train, "certificate": {"options": len(sizes)}}
    return {"experiments": {f"d{d}": shared | {"d": d} for d in sizes}}


def pac_bayes(name: str) -> Settings:
    train = {"posterior": {"covariance": "principal"}}
    one = LINEAR | {"data": _data(name), "d": "full", "train": train, "certificate": {"options": 1}}
    return {"experiments": {"principal": one}}


def _data(name: str) -> Settings:
    return {"name": name, "sampling": "all"} | SCALINGS[name]


def in_this_process(plan: Plan) -> None:
    with redirect_stdout(io.StringIO()):
        for name, job in plan.jobs.items():
            if job.stage != "figures" and not (plan.store / name).exists():
                compute(job, plan.store)


def measure(make: Callable[[str], Settings], name: str, seeds: range) -> str:
    with TemporaryDirectory() as work, chdir(work):
        config = make(name)
        chosen = [choose(config | {"seed": seed}, in_this_process) for seed in seeds]
    low, median, high = np.percentile([one.row["value"] for one in chosen], [0, 50, 100])
    winners = dict(Counter(one.name for one in chosen))
    return f"{make.__name__} {name}: median {median:.2%}, from {low:.2%} to {high:.2%}; {winners}"


def main() -> None:
    kinds = {make.__name__: make for make in (certify, occam, pac_bayes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=[*kinds])
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 20), metavar=("FIRST", "END"))
    options = parser.parse_args()
    for kind in options.kinds:
        for name in SCALINGS:
            print(measure(kinds[kind], name, range(*options.seeds)), flush=True)


if __name__ == "__main__":
    main()
