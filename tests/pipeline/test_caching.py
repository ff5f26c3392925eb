"""What each kind of change recomputes, read off the plan's digests."""

import shutil
from collections import Counter
from pathlib import Path

import pytest
from support import ROOT, config, in_new_interpreter, plan_of

from slicebound.config.load import read_file
from slicebound.execution.loaded_code import Trace
from slicebound.plan.build import Plan
from slicebound.plan.request import Answer
from slicebound.store import fingerprint

BASE = {
    "data": "iris",
    "d": [10, 50],
    "n": [100],
    "num_projections": 9,
    "runs_per_projection": 700,
    "estimators": ["crossfit", {"name": "mine", "indices": 2}],
}
SUMMARIES = {"tables", "figures"}
FROM_TRAINING = {"ensemble", "information"} | SUMMARIES


def new_jobs(after, before=None):
    old = plan_of(before or config(BASE)).jobs
    return [job for name, job in plan_of(after).jobs.items() if name not in old]


def stages(jobs):
    return {job.stage for job in jobs}


def settings(jobs, stage):
    return [job.recipe["settings"] for job in jobs if job.stage == stage]


def test_adding_a_d_computes_that_d():
    jobs = new_jobs(config(BASE, d=[10, 20, 50]))
    assert stages(jobs) == FROM_TRAINING | {"projection"}
    assert {one["d"] for one in settings(jobs, "projection")} == {20}
    for stage in ("ensemble", "information"):
        assert {one["problem"]["d"] for one in settings(jobs, stage)} == {20}


def test_adding_an_n_reuses_the_projections():
    jobs = new_jobs(config(BASE, n=[50, 100]))
    assert stages(jobs) == FROM_TRAINING
    for stage in ("ensemble", "information"):
        assert {one["problem"]["n"] for one in settings(jobs, stage)} == {50}


def test_more_projections_redo_at_most_the_last_block():
    old = settings(plan_of(config(BASE)).jobs.values(), "ensemble")
    new = settings(new_jobs(config(BASE, num_projections=20)), "ensemble")
    for d in BASE["d"]:
        old_starts, new_starts = (
            {one["projections"][0] for one in side if one["problem"]["d"] == d}
            for side in (old, new)
        )
        assert len(old_starts) > 1
        assert min(new_starts) >= max(old_starts)


def test_more_runs_keep_the_full_shards():
    jobs = new_jobs(config(BASE, runs_per_projection=1200))
    assert stages(jobs) == FROM_TRAINING
    assert {tuple(one["runs"]) for one in settings(jobs, "ensemble")} == {(500, 1000), (1000, 1200)}


@pytest.mark.parametrize(
    ("estimators", "name"),
    [
        ([*BASE["estimators"], "ksg"], "ksg"),
        (["crossfit", {"name": "mine", "indices": 2, "epochs": 9}], "mine"),
    ],
)
def test_an_estimator_change_computes_its_estimates(estimators, name):
    jobs = new_jobs(config(BASE, estimators=estimators))
    assert stages(jobs) == {"information"} | SUMMARIES
    assert {one["estimator"]["name"] for one in settings(jobs, "information")} == {name}


def test_quantizing_and_certifying_train_nothing():
    quantized = config(BASE, quantize={"levels": [4, 8]})
    assert stages(new_jobs(quantized)) == {"evaluation"} | SUMMARIES
    certified = config(BASE, quantize={"levels": [4, 8]}, certificate={"options": 9})
    assert stages(new_jobs(certified, quantized)) == SUMMARIES


@pytest.mark.parametrize(
    "after",
    [
        config(BASE, d=[50, 10], estimators=BASE["estimators"][::-1]),
        config(BASE, name="renamed"),
        config(BASE, top={"device": "cuda", "kernels": False, "store": "elsewhere"}),
        config(BASE, train={"epochs": 200, "momentum": 0.5}),
        config(BASE, estimators=["crossfit", {"name": "mine", "indices": 2, "gpu": True}]),
    ],
)
def test_changes_without_effect_compute_nothing(after):
    assert new_jobs(after) == []


@pytest.mark.parametrize(
    "changes", [{"d": 10}, {"estimators": [{"name": "crossfit", "label": "mine"}]}]
)
def test_removing_or_relabeling_only_rebuilds_the_summaries(changes):
    assert stages(new_jobs(config(BASE, **changes))) == SUMMARIES


@pytest.mark.parametrize(
    "after",
    [
        config(BASE, top={"seed": 1}),
        config(BASE, train={"learning_rate": 0.2}),
        config(BASE, train={"threads": 2}),
        config(BASE, projection={"offset": True}),
        config(BASE, projection="kronecker"),
        config(BASE, data={"name": "iris", "sampling": "split"}),
        config(BASE, data={"name": "iris", "standardize": True}),
    ],
)
def test_changes_with_effect_retrain_everything(after):
    trained = settings(plan_of(after).jobs.values(), "ensemble")
    assert settings(new_jobs(after), "ensemble") == trained


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("training/descent.py", FROM_TRAINING),
        ("training/gradients.py", FROM_TRAINING),
        ("models/classifier.py", FROM_TRAINING),
        ("training/optimizers.py", FROM_TRAINING),
        ("projections/haar.py", FROM_TRAINING | {"projection"}),
        ("data/dataset.py", FROM_TRAINING | {"dataset"}),
        ("data/bundled.py", FROM_TRAINING | {"dataset"}),
        ("information/mine/critics.py", {"mine"} | SUMMARIES),
        ("information/crossfit/features.py", {"crossfit"} | SUMMARIES),
        ("bounds/mutual_information.py", SUMMARIES),
        ("tables/supersample_bounds.py", SUMMARIES),
        ("losses/zero_one.py", FROM_TRAINING),
        ("sampling/iid.py", FROM_TRAINING),
        ("figures/panels.py", {"figures"}),
        *[
            (file, set())
            for file in (
                "information/ksg.py",
                "training/learners/newton.py",
                "models/convnet.py",
                "losses/squared.py",
                "sampling/split.py",
                "tables/regression_bounds.py",
                "execution/jobs.py",
                "plan/costs.py",
                "registry.py",
                "config/schema.py",
                "cli/entry.py",
                "store/artifact.py",
            )
        ],
    ],
)
def test_editing_code_recomputes_what_uses_it(tmp_path, monkeypatch, file, expected):
    before = plan_of(config(BASE)).jobs
    bytecode = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(fingerprint.PACKAGE, tmp_path / "slicebound", ignore=bytecode)
    monkeypatch.setattr(fingerprint, "PACKAGE", copy)
    with (copy / file).open("a") as source:
        source.write("EDITED = 1\n")
    jobs = [job for name, job in plan_of(config(BASE)).jobs.items() if name not in before]
    if "information" not in expected:
        names = {one["estimator"]["name"] for one in settings(jobs, "information")}
        assert (stages(jobs) - {"information"}) | names == expected
    else:
        assert stages(jobs) == expected


def test_editing_a_users_file_retrains_and_moving_it_does_not(project, monkeypatch):
    def ask(request):
        if request.kind == "dataset":
            return Answer({"rows": 9, "input_shape": [2], "classes": 2}, {})
        return Answer(
            {"size": 99, "activations": 9}, {request.part.options["factory"]: Trace({}, {}, [])}
        )

    monkeypatch.setattr("slicebound.plan.probing.ask", ask)

    def names(table="a.csv", model="m.py"):
        data = {"name": "table", "path": table, "target": "y"}
        custom = {"name": "custom", "factory": f"{model}:f", "files": "extra.txt"}
        return plan_of(config(BASE, data=data, model=custom)).jobs

    for file in ("a.csv", "b.csv", "m.py", "n.py", "extra.txt"):
        Path(file).write_text("1\n")
    before = names()
    assert names("b.csv", "n.py").keys() == before.keys()
    for file, also in (("m.py", set()), ("extra.txt", set()), ("a.csv", {"dataset"})):
        Path(file).write_text("2\n")
        after = names()
        assert {after[name].stage for name in after.keys() - before.keys()} == FROM_TRAINING | also
        before = after


def test_only_network_training_and_mine_on_request_ask_for_a_gpu():
    raw = config(BASE, estimators=["crossfit", {"name": "mine", "gpu": True}])
    raw["experiments"]["fit"] = {"data": "two_gaussians", "d": 2, "n": 9}
    asking = [job.title.split() for job in plan_of(raw).jobs.values() if job.device != "cpu"]
    assert {(title[0], title[-1] == "mine") for title in asking} == {("e", True), ("e", False)}
    assert not any(title[-1] == "crossfit" for title in asking)


def test_the_papers_plan_survives_json_and_keeps_jobs_small():
    plan = plan_of(read_file(ROOT / "config/paper.yaml"))
    assert Plan.from_json(plan.to_json()).jobs == plan.jobs
    assert max(job.memory_mb for job in plan.jobs.values()) < 2000
    assert Counter(job.stage for job in plan.jobs.values())["tables"] == 3


def test_planning_projecting_and_plotting_do_not_import_torch():
    script = (
        "import sys, slicebound.bounds, slicebound.cli.entry, slicebound.results.publish\n"
        "from slicebound.stages import aggregate_bounds, plot_figures, sample_projection\n"
        "from slicebound.config.load import validate\n"
        "from slicebound.plan.build import build_plan\n"
        "from slicebound.execution.runner import compute\n"
        f"build_plan(validate({config(BASE)!r}))\n"
        "import slicebound.figures.catalog, slicebound.tables.build\n"
        "print('torch' in sys.modules)"
    )
    assert in_new_interpreter(script) == "False\n"
