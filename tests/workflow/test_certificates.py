"""Setups that void a certificate: each is refused, flagged or warned of."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import config, plan_of, run_here

from slicebound.certificates.conditions import rounded_up
from slicebound.errors import InputError

CERTIFIED = {
    "data": {"name": "arrays", "path": "rows.npz", "sampling": "all"},
    "model": {"name": "mlp", "hidden": []},
    "d": "full",
    "train": {"epochs": 20},
    "quantize": {"levels": 5, "range": 2},
    "certificate": {"options": 1},
}


def summary():
    return " ".join(Path("results/e/summary.txt").read_text().split())


def save(copies, with_test):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((210, 40)), np.arange(210) % 2
    test = {"x_test": x[10:], "y_test": y[10:]} if with_test else {}
    np.savez("rows.npz", x=x[:10].repeat(copies, axis=0), y=y[:10].repeat(copies), **test)


@pytest.mark.parametrize(
    ("with_test", "flag"), [(False, "repeated_rows"), (True, "refuted;repeated_rows")]
)
def test_copied_rows_are_flagged_and_never_called_the_best(project, monkeypatch, with_test, flag):
    save(200, with_test)
    bounds = run_here(config(CERTIFIED), monkeypatch)["bounds"].set_index("bound")
    assert bounds.loc["occam", "value"] < 0.2
    assert bounds.loc["occam", "flag"] == flag
    assert "No certificate stands" in summary()
    assert "[repeated_rows] codebook, occam" in summary()
    assert "With probability" not in summary()
    assert "is at most" not in summary()


def test_each_kind_of_certificate_is_printed_with_its_own_value(project, monkeypatch):
    x = np.random.default_rng(0).standard_normal((1200, 2))
    y = (x[:, 0] > 0).astype(int)
    np.savez("rows.npz", x=x[:400], y=y[:400], x_test=x[400:], y_test=y[400:])
    bounds = run_here(config(CERTIFIED), monkeypatch)["bounds"]
    certified = bounds[bounds["guarantee"] == "certified"].set_index("bound")["value"]
    (best, lower), (other, higher) = certified.sort_values().items()
    assert {best, other} == {"occam", "holdout"}
    assert f"at most {float(rounded_up(lower)):.2%}. That" in summary().split(f"the {best} cert")[0]
    assert f"{float(rounded_up(higher)):.2%}. That" in summary().split(f"the {best} cert")[1]
    assert f"This is the {other} certificate" in summary()


def test_label_noise_does_not_hide_copies(project, monkeypatch):
    x = np.random.default_rng(0).standard_normal((100, 2))
    np.savez("rows.npz", x=np.concatenate([x, x[:15]]), y=np.arange(115) % 10)
    data = CERTIFIED["data"] | {"label_noise": 0.9}
    bounds = run_here(config(CERTIFIED, data=data), monkeypatch)["bounds"]
    assert bounds["flag"].str.contains("repeated_rows").all()


def test_copies_do_not_matter_where_the_table_is_the_population(project, monkeypatch):
    save(200, False)
    data = CERTIFIED["data"] | {"sampling": "iid"}
    sizes = {"n": 400, "num_projections": 1, "runs_per_projection": 2, "estimators": []}
    bounds = run_here(config(CERTIFIED | sizes, data=data), monkeypatch)["bounds"]
    assert bounds.set_index("bound").loc["occam", "flag"] == ""
    assert "says nothing of other data. It pays for 1 try" in summary()


def test_a_sampler_that_draws_a_new_problem_is_refused(project):
    Path("s.py").write_text(
        "def f(rng, n):\n    x = rng.standard_normal((n, 4))\n"
        "    return x, x @ rng.standard_normal(4) > 0\n"
    )
    with pytest.raises(InputError, match="not independent of one another"):
        plan_of(config(data={"name": "custom", "factory": "s.py:f"}))


@pytest.mark.parametrize(("reads", "files"), [("None", "copy.npz"), ("open('rows.npz')", [])])
def test_a_model_that_reads_the_training_rows_gets_no_certificate(project, reads, files):
    save(1, False)
    shutil.copy("rows.npz", "copy.npz")
    Path("m.py").write_text(f"import torch\n{reads}\nf = lambda: torch.nn.Linear(40, 2)\n")
    model = {"name": "custom", "factory": "m.py:f", "files": files}
    with pytest.raises(InputError, match=r"model: reads \w+\.npz, which holds the training rows"):
        plan_of(config(CERTIFIED, model=model))


@pytest.mark.parametrize(("options", "warned"), [(1, True), (2, True), (3, False)])
def test_experiments_on_one_table_must_count_one_another(options, warned):
    def experiment(table, d):
        data = {"name": table, "sampling": "all", "scale": d}
        return CERTIFIED | {"data": data, "d": d, "certificate": {"options": options}}

    experiments = {f"e{d}": experiment("iris", d) for d in (1, 2, 3)}
    planned = plan_of({"experiments": experiments | {"alone": experiment("wine", 1)}}).experiments
    assert ("the best of them is not" in "".join(planned["e2"].warnings)) == warned
    assert planned["alone"].warnings == []
