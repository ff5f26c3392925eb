"""A sweep is its combinations run one by one, and the files across experiments stay fresh."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import TABLES, TINY_IRIS, compute_missing, config, plan_of, run_here

from slicebound.errors import InputError
from slicebound.reader import read_ensemble
from slicebound.results.publish import publish, publish_plan
from slicebound.store import maintenance

SMALL = TINY_IRIS | {"num_projections": 1, "runs_per_projection": 8, "estimators": []}
SWEEP = {"model.hidden": [[4], [8]], "train.learning_rate": [0.01, 0.1]}
CERTIFIED = {
    "data": {"name": "iris", "sampling": "all"},
    "model": {"name": "mlp", "hidden": [8]},
    "d": 10,
    "train": {"epochs": 30},
    "certificate": {"options": 2, "holdout": 0.4},
}
MODEL = """
from torch import nn

def build(input_shape, classes, widths):
    width = widths.pop()
    return nn.Sequential(nn.Linear(input_shape[0], width), nn.Tanh(), nn.Linear(width, classes))
"""


@pytest.fixture(autouse=True)
def without_figures(project, monkeypatch):
    monkeypatch.setattr("slicebound.stages.plot_figures.run", lambda *_: {})


def whole_run(raw):
    plan = plan_of(raw)
    compute_missing(plan, figures=True)
    return publish_plan(plan, Path("results"))


def test_each_combination_has_the_rows_of_an_experiment_of_its_own():
    base = SMALL | {"estimators": ["crossfit"], "runs_per_projection": 32}
    swept = run_here(config(base, sweep=SWEEP))
    alone = config(base, model={"name": "mlp", "hidden": [4]}, train={"epochs": 10})
    alone["experiments"]["e"]["train"]["learning_rate"] = 0.01
    assert compute_missing(plan_of(alone)) == []
    plain = run_here(alone)
    for name in TABLES:
        assert list(swept[name]) == [*plain[name], *SWEEP]
        rows = swept[name].query("`model.hidden` == '[4]' and `train.learning_rate` == 0.01")
        pd.testing.assert_frame_equal(rows.drop(columns=list(SWEEP)), plain[name])
    risks = swept["risks"].query("loss == 'zero_one'")
    assert risks["test_risk"].nunique() == len(risks) == 4


def test_adding_a_value_computes_only_its_cells_wherever_it_is_listed():
    before = plan_of(config(SMALL, sweep={"train.learning_rate": [0.01, 0.1]})).jobs
    after = plan_of(config(SMALL, sweep={"train.learning_rate": [0.03, 1e-1, "1e-2"]})).jobs
    added = [job.stage for name, job in after.items() if name not in before]
    assert sorted(set(added) - {"figures", "evaluation"}) == ["ensemble", "tables"]
    assert added.count("ensemble") == added.count("tables") == 1


def test_certificates_pay_for_the_whole_sweep_and_the_best_is_exported():
    with pytest.raises(InputError, match=r"certificate\.options: .*\b3\b"):
        plan_of(config(CERTIFIED, sweep={"train.epochs": [1, 30, 40]}))
    bounds = run_here(config(CERTIFIED, sweep={"train.learning_rate": [1e-9, 0.1]}))["bounds"]
    untrained, trained = bounds.query("bound == 'holdout'")["value"]
    assert trained < 0.4 < untrained
    record = json.loads(Path("results/e/certificate/certificate.json").read_text())
    assert (record["value"], record["options"]) == (pytest.approx(trained), 2)
    assert record["experiment"]["train"]["learning_rate"] == 0.1
    summary = " ".join(Path("results/e/summary.txt").read_text().split())
    assert "the model at train.learning_rate = 0.1, d = 10" in summary


@pytest.mark.slow
def test_a_factory_is_swept_over_its_arguments_and_read_back():
    Path("model.py").write_text(MODEL)
    model = {"name": "custom", "factory": "model.py:build"}
    raw = config(SMALL, model=model, d=[5, "full"], sweep={"model.arguments.widths": [[2], [3]]})
    run_here(raw)
    for width in (2, 3):
        chosen = {"model.arguments.widths": [width]}
        assert read_ensemble("results/e", "full", 30, sweep=chosen).model.size == 8 * width + 3
    assert list(pd.read_csv("results/e/d90.csv")["full_d"]) == [19, 27]
    with pytest.raises(InputError, match=r"model\.arguments\.widths from \[2\], \[3\]"):
        read_ensemble("results/e", 5, 30)
    with pytest.raises(InputError, match="unexpected keyword argument 'widht'"):
        plan_of(config(SMALL, model=model | {"arguments": {"widths": [2], "widht": 1}}))


def test_a_sampler_and_an_encoder_take_arguments_too():
    Path("own.py").write_text(
        "def draw(rng, n, dim):\n    x = rng.normal(size=(n, dim))\n    return x, x[:, 0] > 0\n"
        "def first(rows, count):\n    return rows[:, :count]\n"
    )
    data = {"name": "custom", "factory": "own.py:draw"}
    plan = plan_of(config(SMALL, data=data, sweep={"data.arguments.dim": [2, 5]}))
    assert [one.input_shape for one in plan.experiments["e"].variants] == [[2], [5]]
    features = {"name": "custom", "factory": "own.py:first", "arguments": {"count": 3}}
    assert plan_of(config(SMALL, features=features)).experiments["e"].only.input_shape == [3]


@pytest.mark.parametrize(
    ("sweep", "cause"),
    [
        ({"d": [1, 2]}, "move d out of the sweep"),
        ({"learning_rate": [1, 2]}, "write train.learning_rate"),
        ({"train.learning_rat": [1, 2]}, "learning_rate"),
        ({"train.epochs": []}, "is empty"),
        ({"train.epochs": [10, "1e1"]}, "one value twice"),
        ({"model.arguments.act": [None, "none"]}, "both show as none"),
        (
            {"model": [{"name": "mlp", "hidden": [4]}], "model.hidden": [[8], [16]]},
            r"sweep\.model\.hidden: is also set by a value of the swept model",
        ),
        ({"train.epochs": [10, -1]}, r"sweep\.train\.epochs: must be"),
        ({"model.hidden": [[8], [1]], "train.epochs": 1}, r"with model.hidden = \[1\]"),
        ({"data": ["iris", "diabetes"]}, "mixes the losses"),
        ({"train.epochs": [*range(1, 40)], "train.batch_size": [*range(1, 40)]}, "1,521 combin"),
    ],
)
def test_a_sweep_that_cannot_run_is_refused_by_its_key(sweep, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(config(SMALL, d=20, sweep=sweep))


def test_swept_text_is_no_formula():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=40), "=1+1": [0, 1] * 20, "b": [0, 0, 1, 1] * 10})
    table.to_csv("t.csv", index=False)
    data = {"name": "table", "path": "t.csv"}
    risks = run_here(config(SMALL, data=data, sweep={"data.target": ["=1+1", "b"]}))["risks"]
    assert set(risks["data.target"]) == {"'=1+1", "b"}


def test_the_tables_across_experiments_hold_this_config_and_are_never_stale():
    Path("results").mkdir()
    Path("results/risks.csv").write_text("my own")
    raw = {"experiments": {"a": SMALL | {"sweep": {"train.epochs": [1, 2]}}, "b": SMALL}}
    assert "was not written by slicebound" in whole_run(raw)
    assert [path.read_text() for path in Path("results").glob("risks.kept-*")] == ["my own"]
    for table in ("risks", "bounds"):
        across, own = (pd.read_csv(f"results/{at}{table}.csv") for at in ("", "b/"))
        assert list(across) == ["experiment", *own, "train.epochs"]
        rows = across.query("experiment == 'b'").reset_index(drop=True)
        pd.testing.assert_frame_equal(rows[list(own)], own, check_dtype=False)
        assert rows["train.epochs"].isna().all()
    assert "Warning" not in whole_run(raw)
    publish(plan_of(raw), "b", Path("results/b"))
    assert Path("results/risks.csv").exists()
    assert maintenance.usage(Path("store")).unused == []

    raw["experiments"]["b"] = SMALL | {"n": 20}
    compute_missing(plan := plan_of(raw), figures=True)
    publish(plan, "b", Path("results/b"))
    assert not Path("results/risks.csv").exists()
    whole_run({"experiments": {"b": SMALL}})
    assert set(pd.read_csv("results/bounds.csv")["experiment"]) == {"b"}


def test_a_moved_results_folder_says_that_it_reads_the_original_store():
    run_here(config(SMALL))
    Path("else/where").mkdir(parents=True)
    moved = Path("results/e").rename("else/where/e")
    with pytest.warns(UserWarning, match="Reading the original store"):
        weights = read_ensemble(moved, 10, 30).weights
    Path("store").rename("else/store")
    assert np.array_equal(read_ensemble(moved, 10, 30).weights, weights)
