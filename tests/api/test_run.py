"""`slicebound.run` and `slicebound.load`."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from support import ROOT, compute_missing, plan_of, run_here
from torch import nn

import slicebound
from slicebound.config.load import read_file
from slicebound.results.publish import publish_plan

X, Y = load_iris(return_X_y=True)
FRAME = pd.DataFrame(X, columns=[*"abcd"], index=np.arange(150)[::-1])
NAMES = pd.Series(np.array(["ash", "elm", "007"])[Y], FRAME.index, name="kind")
SMALL = {
    "model": {"name": "mlp", "hidden": [4]},
    "d": 5,
    "n": 20,
    "num_projections": 1,
    "runs_per_projection": 8,
    "train": {"epochs": 3},
    "estimators": [],
}
WIDTH = 3


def build(classes, depth=1):
    layers = [one for _ in range(depth) for one in (nn.Tanh(), nn.Linear(WIDTH, WIDTH))]
    return nn.Sequential(nn.Linear(X.shape[1], WIDTH), *layers, nn.Linear(WIDTH, classes))


def peeking():
    return nn.Linear(4, len(set(Y.tolist())))


@pytest.fixture
def computed(project, monkeypatch):
    """Runs the jobs in this process, without figures, and lists the stages of the latest run."""
    stages = []

    def workflow(configfile, directory, *_, **__):
        with monkeypatch.context() as patch:
            patch.chdir(directory)
            patch.setattr("slicebound.stages.plot_figures.run", lambda *_: {})
            plan = plan_of(read_file(configfile))
            stages[:] = compute_missing(plan, figures=True)
            publish_plan(plan, Path("results"))

    monkeypatch.setattr("slicebound.api.running.run_workflow", workflow)
    return stages


def run(directory=None, **changes):
    return slicebound.run({"e": SMALL | changes}, directory)


def test_arrays_give_the_numbers_of_the_same_table_however_they_are_held(computed, monkeypatch):
    risks = run(data=(X, Y), d=np.array([5]), n=np.int64(20)).risks
    for same in [(np.asfortranarray(X), Y.tolist()), [torch.tensor(X), pd.Series(Y)]]:
        assert run(data=same).risks.equals(risks)
        assert computed == []
    expected = run_here({"experiments": {"e": SMALL | {"data": "iris"}}}, monkeypatch)["risks"]
    assert list(risks) == ["experiment", *expected]
    np.testing.assert_allclose(risks["test_risk"], expected["test_risk"], rtol=1e-12)
    changed = X.copy()
    changed[7, 1] += 1
    run(data=(changed, Y))
    assert "ensemble" in computed


def test_a_frame_gives_the_numbers_of_its_csv_file_found_from_here(computed):
    table = FRAME.assign(soil=pd.Categorical([3, 1, 20] * 50), wet=X[:, 0] > 5)
    table.assign(kind=NAMES).to_csv("trees.csv", index=False)
    file = {"name": "table", "path": "trees.csv", "target": "kind", "categorical": ["soil", "kind"]}
    expected = run("study", data=file).risks
    for data in [(table, NAMES), {"frame": table.assign(kind=NAMES), "target": "kind"}]:
        assert run("study", data=data).risks.equals(expected)
    assert sorted(path.name for path in Path().iterdir()) == ["study", "trees.csv"]


@pytest.mark.slow
def test_a_function_is_recomputed_when_a_constant_that_it_reads_changes(computed, monkeypatch):
    models = [build, partial(build, depth=2)]
    first = run(data=(X, Y), model="mlp", d="full", sweep={"model": models})
    sizes = first.risks.groupby("model")["d"].first().to_dict()
    assert sizes == {"build": 15 + 12 + 12, "build(depth=2)": 15 + 24 + 12}
    assert run(data=(X, Y), model=build, d="full").risks["d"].iloc[0] == 39
    assert "ensemble" not in computed
    monkeypatch.setattr(sys.modules[__name__], "WIDTH", 2)
    assert run(data=(X, Y), model=build, d="full").risks["d"].iloc[0] == 10 + 6 + 9
    assert first.bounds["d"].max() == 51


CERTIFIED = {"n": None, "certificate": {"options": 1, "holdout": 0.3}}
CERTIFIED |= {"runs_per_projection": 1, "data": {"x": X, "y": Y, "sampling": "all"}}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": FRAME}, '"target": "column"'),
        ({"data": {"x": X}}, "has x; give x and y"),
        ({"data": (FRAME, NAMES.sort_index())}, "same index in different orders"),
        ({"data": (FRAME.assign(kind=NAMES), NAMES)}, "still holds the target column 'kind'"),
        ({"data": (FRAME, Y[:9])}, r"150 rows, and y the shape \(9,\)"),
        ({"data": (FRAME.assign(e=[1, "a"] * 75), Y)}, "column 'e' of x does not hold one"),
        ({"data": (X, [None, *NAMES[1:]])}, "y has a missing value in row 0"),
        ({"data": ([[1], [1, 2]], [0, 1])}, "x cannot be made an array"),
        (
            {"data": "iris", "features": nn.Linear(4, 3)},
            r"e\.features: is a Linear that is already",
        ),
        ({"data": "iris", "model": lambda: FRAME.a}, r"e\.model: `build` reads `FRAME`, a DataF"),
        ({"data": "iris", "d": {1, 2}}, r"e\.d: is a set"),
        ({"data": "iris", "train": {"epoch": 1}}, "epochs"),
        (CERTIFIED | {"model": peeking}, "`peeking` reads `Y`, which holds the training rows"),
    ],
)
def test_a_slip_is_an_exception_that_names_it(computed, changes, cause):
    with pytest.raises(slicebound.InputError, match=cause):
        run(**changes)
    assert not Path("store").exists()


def test_results_load_and_plot_without_their_store(computed):
    sweep = {"model.hidden": [[2], [4]], "train.learning_rate": np.array([0.01, 0.1])}
    experiments = {"007": SMALL | {"data": "iris", "sweep": sweep}, "b": SMALL | {"data": "wine"}}
    made = slicebound.run(experiments, seed=1)
    shutil.rmtree("store")
    loaded = slicebound.load(Path("results").rename("moved"))
    for name in ("risks", "information", "bounds", "projections"):
        assert getattr(loaded, name).equals(getattr(made, name))
    assert list(loaded.folders) == ["007", "b"]
    assert slicebound.load("moved/b").risks["experiment"].unique().tolist() == ["b"]
    rows = loaded.risks.query("experiment == '007' and `model.hidden` == '[2]'")
    assert rows["train.learning_rate"].tolist() == [0.01, 0.1]
    other = loaded.risks.query("experiment == 'b'")
    assert (set(other["model.hidden"]), other["train.learning_rate"].count()) == ({""}, 0)
    ax = Figure().subplots()
    only = {"experiment": "007", "model.hidden": [2]}
    assert loaded.plot("risk", ax, x="train.learning_rate", only=only) is ax
    drawn = [np.asarray(line.get_ydata(), float) for line in ax.lines]
    assert any(len(one) == 2 and np.allclose(one, rows["test_risk"]) for one in drawn)
    with pytest.raises(slicebound.InputError, match="no results in"):
        slicebound.load("nowhere")
    Path("moved/c.partial").mkdir()
    with pytest.raises(slicebound.InputError, match="unfinished run"):
        slicebound.load("moved/c.partial")


def test_earlier_results_are_never_loaded_as_the_latest(computed):
    x = X.copy()
    before = run(data=(x, Y)).risks["test_risk"].tolist()
    shutil.copytree("results/e", "results/e_before")
    x[:] = x[::-1].copy()
    after = run(data=(x, Y)).risks["test_risk"].tolist()
    with pytest.warns(UserWarning, match="also holds e_before, which the last"):
        loaded = slicebound.load()
    by_name = loaded.risks.groupby("experiment")["test_risk"].agg(list).to_dict()
    assert by_name == {"e": after, "e_before": before}
    assert before != after
    assert loaded.folders["e"] == Path("results/e").resolve()
    assert loaded.summary.count("e: a model") - 1 == loaded.summary.count("e_before: a model") == 1


def test_released_results_load(project):
    loaded = slicebound.load(ROOT / "tests/store/version_1")
    expected = pd.read_csv(ROOT / "tests/store/version_1/results/network/bounds.csv")
    rows = loaded.bounds.query("experiment == 'network'")
    np.testing.assert_allclose(rows["value"], expected["value"], rtol=1e-12)
    assert loaded.plot("bound", Figure().subplots(), only={"experiment": "mean"}).lines


@pytest.mark.slow
def test_a_failed_job_raises_its_own_error(project):
    def failing(weights, points):
        raise ValueError(f"no estimate from {len(weights)} runs")

    with pytest.raises(slicebound.SliceboundError, match="no estimate from 8 runs"):
        run(data=(X, Y), estimators=[failing])


@pytest.mark.slow
def test_the_example_notebook_runs_in_a_kernel_and_follows_an_edited_cell(project):
    notebook = nbformat.read(ROOT / "examples/compare.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    defining = next(cell for cell in cells if "class Net" in cell.source)
    running = next(cell for cell in cells if '"model": Net' in cell.source)
    edited = defining.source.replace("DEPTH = 1", "DEPTH = 2")
    show = "print(own.risks.to_json())"
    notebook.cells += map(nbformat.v4.new_code_cell, [show, edited, running.source, show])
    nbclient.NotebookClient(notebook, timeout=600, kernel_name="python3").execute()
    pictures = [one for cell in cells for one in cell.outputs if "image/png" in one.get("data", ())]
    assert len(pictures) == 2
    before, after = (json.loads(notebook.cells[at].outputs[0].text) for at in (-4, -1))
    assert before["d"].keys() == after["d"].keys()
    assert max(before["d"].values()) < max(after["d"].values())


def test_a_built_model_is_taken_for_its_layers_whatever_its_weights(computed):
    def risks(model):
        return slicebound.run({"e": SMALL | {"data": "iris", "model": model}}).risks["test_risk"]

    with pytest.warns(UserWarning, match="each run draws new weights"):
        first, second = risks(build(3)), risks(build(3))
    assert not computed
    assert first.tolist() == second.tolist()
