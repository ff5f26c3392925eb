"""On laws whose risk is known, a certificate is wrong no more often than δ allows.

Each law is uniform on a finite population, so a model's true risk is its mean loss there.
"""

import io
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from support import compute_missing, config, plan_of

from slicebound.certificates.model import load_model
from slicebound.cli.certify import candidates
from slicebound.cli.certify.run import choose, config_for
from slicebound.execution.recipes import read_spec
from slicebound.records import Points
from slicebound.results.folders import replace_folder
from slicebound.stages.context import Context
from slicebound.stages.problem import Problem
from slicebound.stages.train_ensemble import Spec
from slicebound.store.layout import of_projection
from slicebound.training.quantizer import Grid

DELTA = 0.2
ARRAYS = {"name": "arrays", "path": "rows.npz", "sampling": "all"}


def population(signal, features=4, size=4000):
    rng = np.random.default_rng(0)
    y = np.arange(size) % 2
    return rng.standard_normal((size, features)) + signal * y[:, None], y


def save_samples(x, y, rows, count):
    """Each time that it is iterated, rows.npz holds a new sample."""
    for number in range(count):
        drawn = np.random.default_rng([1, number]).integers(len(y), size=rows)
        np.savez("rows.npz", x=x[drawn], y=y[drawn])
        yield number


def rarely(failures):
    """A valid certificate fails this test once in 1,000 times at most."""
    print(f"{sum(failures)} failures in {len(failures)}")
    return sum(failures) <= binom.isf(1e-3, len(failures), DELTA)


def certificates(plan, x, y):
    """The plan's stages, run in memory on rows.npz: each certified row with its true risk."""
    store, found = {}, []
    for name, job in plan.jobs.items():
        if job.stage != "figures":
            stage = import_module(job.modules[0])
            spec = read_spec(stage.Spec, job.recipe["settings"], job.user_files)
            store[name] = stage.run(spec, Context(store.__getitem__))
    for experiment in plan.experiments.values():
        bounds = pd.read_csv(io.BytesIO(store[experiment.tables]["bounds.csv"].tobytes()))
        for row in bounds[bounds["guarantee"] == "certified"].itertuples():
            job = plan.jobs[next(one for one in experiment.cells if one.d == row.d).ensembles[0]]
            spec = read_spec(Spec, job.recipe["settings"], job.user_files).problem
            problem, stored = Problem(spec, store.__getitem__), of_projection(store[job.name], 0)
            coordinates, table = stored["weights"], store[spec.dataset]
            if row.predictor == "quantized":
                named_range = experiment.variants[0].settings["quantize"]["range"]
                coordinates = Grid(int(row.levels), named_range).rounded(coordinates)
            points = Points.of((x - table["center"]) / table["scale"], y)
            weights = problem.subspace(stored).weights(coordinates)
            risk = problem.loss.values(problem.model, weights, points).mean()
            found.append((row.bound, row.value, risk))
    return pd.DataFrame(found, columns=["bound", "value", "risk"])


def trials(raw, x, y, rows, count):
    plan = None
    for _ in save_samples(x, y, rows, count):
        plan = plan or plan_of(raw)
        yield certificates(plan, x, y)


def fails(found):
    """Whether the lowest certificate, which is the one that gets quoted, is below its risk."""
    best = found.loc[found["value"].idxmin()]
    return best["value"] < best["risk"]


LOGISTIC = {"data": ARRAYS | {"standardize": True}, "model": "logistic", "d": "full"}
BOTH = {"data": LOGISTIC["data"] | {"reserve": 0.1}, "quantize": {"levels": 3, "range": 2}}


@pytest.mark.parametrize("count", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_occam_and_holdout_alone_and_together(project, count):
    asked = {"delta": DELTA, "options": 1, "holdout": 0.4}
    found = [*trials(config(LOGISTIC | BOTH, certificate=asked), *population(1.5), 200, count)]
    assert rarely([*map(fails, found)])
    for bound, rows in pd.concat(found).groupby("bound"):
        # Each has half of δ, and neither holds merely by being vacuous.
        assert (rows["value"] < rows["risk"]).sum() <= binom.isf(1e-3, count, DELTA / 2), bound
        assert rows["value"].median() < 0.35


@pytest.mark.parametrize("count", [20, pytest.param(1000, marks=pytest.mark.slow)])
def test_occam_with_a_fitted_range(project, count):
    experiment = LOGISTIC | {"data": ARRAYS, "quantize": {"levels": 3, "range": "auto"}}
    raw = config(experiment, certificate={"delta": DELTA, "options": 1})
    found = [*trials(raw, *population(1.5), 200, count)]
    assert rarely([*map(fails, found)])
    assert pd.concat(found)["value"].median() < 0.35


@pytest.mark.slow
@pytest.mark.parametrize("regression", [False, True])
def test_holdout_alone(project, regression):
    (x, y), experiment = population(0.7), LOGISTIC
    if regression:
        x, y = x[:, 1:], x[:, 0]
        data = LOGISTIC["data"] | {"task": "regression", "error_scale": 0.5}
        experiment = {"data": data, "model": {"name": "mlp", "hidden": []}, "d": "full"}
        experiment |= {"train": {"epochs": 5}}
    raw = config(experiment, certificate={"delta": DELTA, "options": 1, "holdout": 0.5})
    failures = [*map(fails, trials(raw, x, y, 400, 1000))]
    assert rarely(failures)
    # The exact binomial bound wastes little, so a count of the wrong rows would show either way.
    assert regression or sum(failures) > binom.ppf(1e-3, 1000, DELTA * 0.7)


@pytest.mark.parametrize("count", [60, pytest.param(1000, marks=pytest.mark.slow)])
def test_the_best_of_the_candidates(project, monkeypatch, count):
    """With random labels every candidate is as good, so the choice gains most by luck."""
    monkeypatch.setattr(candidates, "EPOCHS", 2)
    monkeypatch.setattr(candidates, "FEWEST_STEPS", 2)
    raw = candidates.config(candidates.Task({"data": LOGISTIC["data"]}, delta=DELTA), 120, False)
    assert rarely([*map(fails, trials(raw, *population(0, size=1000), 120, count))])


@pytest.mark.slow
def test_pac_bayes(project):
    train = {"posterior": {"covariance": "principal"}, "epochs": 20}
    experiment = {
        "data": ARRAYS,
        "model": {"name": "mlp", "hidden": []},
        "d": "full",
        "train": train,
    }
    raw = config(experiment, certificate={"delta": DELTA, "options": 1})
    found = [*trials(raw, *population(1.5), 128, 200)]
    assert rarely([*map(fails, found)])
    assert pd.concat(found)["value"].median() < 0.35


@pytest.mark.slow
def test_the_folder_that_certify_keeps(project, monkeypatch):
    monkeypatch.setattr(candidates, "FEWEST_STEPS", 60)
    (x, y), failures = population(0.7), []
    np.savez("population.npz", x=x)
    for seed in save_samples(x, y, 200, 200):
        task = candidates.Task({"data": LOGISTIC["data"]}, seed, DELTA)
        replace_folder(Path("best"), choose(config_for(task), compute_missing).files)
        model = load_model("best")
        risk = (np.array(model.predict("population.npz"), int) != y).mean()
        failures.append(model.certificate.value < risk)
    assert rarely(failures)
