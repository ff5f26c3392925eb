"""Build small problems, and run plans in this process or through Snakemake."""

import copy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from slicebound.config.load import validate
from slicebound.data import bundled, finite
from slicebound.execution.runner import compute
from slicebound.plan.build import build_plan
from slicebound.projections import haar
from slicebound.projections.subspace import Subspace
from slicebound.results.publish import publish

ROOT = Path(__file__).parents[1]
TABLES = ("risks", "projections", "information", "bounds")
TINY_IRIS = {
    "data": "iris",
    "model": {"name": "mlp", "hidden": [8]},
    "d": [10],
    "n": [30],
    "num_projections": 2,
    "runs_per_projection": 32,
    "train": {"epochs": 10},
    "estimators": ["crossfit"],
}
TINY_GAUSSIAN = {
    "data": {"name": "gaussian_mean", "dim": 5},
    "d": [2],
    "n": [10],
    "num_projections": 2,
    "runs_per_projection": 40,
    "estimators": ["exact"],
}


def config(base=TINY_IRIS, name="e", top=None, **changes):
    return {"experiments": {name: copy.deepcopy(base) | changes}} | (top or {})


def plan_of(raw):
    return build_plan(validate(raw))


def compute_missing(plan, figures=False):
    """Run the jobs whose artifacts are missing, in this process, and return their stages."""
    ran = []
    for name, job in plan.jobs.items():
        if not (plan.store / name).exists() and (figures or job.stage != "figures"):
            compute(job, plan.store)
            ran.append(job.stage)
    return ran


def no_figures(monkeypatch):
    monkeypatch.setattr("slicebound.figures.catalog.render", lambda *_: {})


def run_here(raw, monkeypatch=None):
    """Compute and publish experiment `e`. With `monkeypatch`, drawing is skipped as it is slow."""
    if monkeypatch:
        no_figures(monkeypatch)
    plan = plan_of(raw)
    compute_missing(plan, figures=True)
    publish(plan, "e", Path("results/e"))
    return tables("results/e")


def tables(folder):
    return {
        name: pd.read_csv(Path(folder, f"{name}.csv"), dtype={"flag": str}).fillna({"flag": ""})
        for name in TABLES
    }


def table_bytes(folder):
    return {name: Path(folder, f"{name}.csv").read_bytes() for name in TABLES}


def arguments_for(folder, raw, *arguments, root=ROOT):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "my.yaml").write_text(yaml.safe_dump(raw))
    start = ["-s", root / "Snakefile", "-d", folder, "-c", "2"]
    return [*map(str, start), *arguments, "--configfile", str(folder / "my.yaml")]


def command(folder, raw, *arguments, root=ROOT):
    return [sys.executable, "-m", "snakemake", *arguments_for(folder, raw, *arguments, root=root)]


def snakemake(folder, raw, *arguments, ok=True, root=ROOT, **options):
    """Run the real workflow in a new interpreter, and return all that it printed."""
    process = subprocess.run(
        command(folder, raw, *arguments, root=root),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        **options,
    )
    assert (process.returncode == 0) == ok, process.stdout
    return process.stdout


def in_new_interpreter(code, **options):
    """What the code prints. Collecting garbage would take a third of the time of its imports."""
    quick = f"import atexit, gc; gc.disable(); atexit.register(gc.freeze)\n{code}"
    return subprocess.check_output([sys.executable, "-c", quick], text=True, **options)


def iris_table():
    data = bundled.load(table="iris")
    return finite.Table({"x": data.x, "y": data.y, "class_names": np.array(data.class_names)})


def random_subspace(size, d, seed=0, offset=None):
    return Subspace("haar", haar.sample(np.random.default_rng(seed), size, d), size, d, offset)


def generators(count, seed=0):
    return [np.random.default_rng([seed, run]) for run in range(count)]
