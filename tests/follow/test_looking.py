"""`plan` and `status`, on stores that are filled in this process."""

import json
import os
import re
import shutil
import socket
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import yaml
from PIL import Image
from support import ROOT, TINY_GAUSSIAN, TINY_IRIS, compute_missing, config, plan_of, run_here

from slicebound import cli
from slicebound.execution.follow import events, pace
from slicebound.execution.runner import compute
from slicebound.pipeline import journal
from slicebound.results import partial
from slicebound.results.publish import publish, withdraw_partial
from slicebound.store import artifact, lock

THREE = config(TINY_GAUSSIAN, d=[1, 2, 3])


@pytest.fixture
def look(project, capsys):
    """Runs a command on a config, and gives what it printed, with single spaces."""

    def command(name, raw, *arguments):
        Path("my.yaml").write_text(yaml.safe_dump(raw))
        capsys.readouterr()
        assert cli.main([name, *arguments, "--configfile", "my.yaml"]) == 0
        return " ".join(capsys.readouterr().out.split())

    return command


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def compute_cells(plan, wanted):
    """The cells for which `wanted(variant, cell)` holds, and no tables."""
    files = [
        name
        for variant in plan.experiments["e"].variants
        for cell in variant.cells
        if wanted(variant, cell)
        for name in cell.names
    ]
    for name, job in plan.jobs.items():
        if name in plan.behind(files):
            compute(job, plan.store)


def test_plan_counts_cells_and_writes_nothing(look):
    assert " e 3 0 3 3 " in look("plan", THREE)
    assert [*Path().iterdir()] == [Path("my.yaml")]
    compute_missing(plan_of(config(TINY_GAUSSIAN, d=[1, 2])))
    before = contents("store")
    with lock.acquire(Path("store")):
        held = contents("store")
        said = look("plan", THREE, "--cores", "1")
        assert contents("store") == held
    assert before.items() <= held.items()
    assert " e 3 2 1 1 " in said
    assert "on 1 core, to compute 5 files and reuse 6." in said
    assert "upgrade" not in said
    retuned = config(TINY_GAUSSIAN, d=[1, 2], estimators=["exact", "ksg"])
    assert " e 2 0 2 0 " in look("plan", retuned)
    assert " e 3 0 3 3 " in look("plan", THREE, "--config", "seed=1")


def test_plan_tells_the_size_of_the_files(project):
    plan = plan_of(config(TINY_GAUSSIAN, n=200, runs_per_projection=400))
    compute_missing(plan)
    size = sum(path.stat().st_size for path in Path("store").glob("*/*.h5")) / 1e6
    planned = sum(job.stored_mb for job in plan.jobs.values() if job.stage != "figures")
    assert size / 2 < planned < 2 * size


@pytest.mark.parametrize("fixture", ["version_1", "version_1_own_code"])
def test_plan_blames_an_upgrade_only_for_what_the_release_had_stored(look, monkeypatch, fixture):
    monkeypatch.setattr("slicebound.models.custom.twin.check_builds", lambda *_: None)
    shutil.copytree(ROOT / "tests/store" / fixture, ".", dirs_exist_ok=True)
    manifests = [json.loads(path.read_bytes()) for path in Path().glob("results/*/manifest.json")]
    experiments = {one["experiment"]: one["config"]["experiments"] for one in manifests}
    raw = {"experiments": {name: one[name] for name, one in experiments.items()}}
    cells = sum(len(one["cells"]) for one in manifests)
    assert f"An upgrade of slicebound is why {cells} cells cannot" in look("plan", raw)
    assert not re.search(r"why \d+ cells?", look("plan", raw | {"seed": 5}))


def test_plan_says_that_a_new_library_recomputes_nothing(look, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("slicebound.execution.runner.versions", lambda: {"numpy": "1.0"})
        compute_missing(plan_of(THREE))
    said = look("plan", THREE)
    assert " e 3 3 0 0 " in said
    assert "computed with numpy 1.0 (now 2." in said


def test_the_stores_timings_correct_the_forecast_of_their_own_kind(project, monkeypatch):
    monkeypatch.setattr(pace, "slowness", lambda: 2.0)
    jobs = {job.stage: replace(job, expected_seconds=100) for job in plan_of(THREE).jobs.values()}
    timings = {"expected_seconds": 1000, "seconds": 9000, "cpu_seconds": 5000}
    measured = pace.Pace.measured([artifact.Header(jobs["ensemble"].recipe, {}, "", timings)])
    seconds = {stage: measured.expected(job, True).seconds for stage, job in jobs.items()}
    assert seconds["ensemble"] == pytest.approx(500, rel=0.01)
    assert seconds["information"] == pytest.approx(200, rel=0.01)


def test_status_follows_a_run_on_another_machine(look):
    plan = plan_of(config(TINY_GAUSSIAN, d=[1, 2, 3, 4, 5]))
    raw = config(TINY_GAUSSIAN, d=[1, 2, 3, 4, 5])
    assert "No run is under way. " in look("status", raw)
    compute_cells(plan, lambda _, cell: cell.d == 1)
    begun, queued, broken = (cell.ensembles[0] for cell in plan.experiments["e"].cells[1:4])
    Path("begun.log").write_text("train: 40%, about 600 s left\n")
    happened = [
        events.Opened(f"not-{socket.gethostname()}", 1, "snakemake.log"),
        *(events.Expected(name, job.title, 1) for name, job in plan.jobs.items()),
        events.Scheduled(100, True, 0),
        events.Started(begun, "begun.log"),
        events.Started(queued, "queued.log"),
        events.Failed(broken, "the node is on fire"),
    ]
    file = Path("store", journal.FOLDER, "run.jsonl")
    file.parent.mkdir()
    file.write_bytes(b"".join(map(events.encoded, happened)) + b'["Fini')
    said = look("status", raw)
    assert "A run has been under way on not-" in said
    assert " e 5 1 2 1 1 none yet " in said
    assert re.search(
        r"Running: e d=2 .* 40%, about 10 min left\) Waiting in the queue: 1 job", said
    )
    assert "d=4 n=10 projections 0-1 failed: the node is on fire" in said
    os.utime(file, (time.time() - 600,) * 2)
    said = look("status", raw)
    assert "The last one was killed 10 min ago" in said
    assert " e 5 1 0 1 3 " in said


def test_partial_results_are_marked_and_harm_nothing(look, monkeypatch):
    raw = config(TINY_GAUSSIAN, d=[1, 2], sweep={"data.sigma": [1.0, 2.0, 3.0]})
    run_here(config(TINY_GAUSSIAN, d=4), monkeypatch)
    Image.new("RGB", (400, 300), "white").save("figure.png")
    drawn = {"a.png": Path("figure.png").read_bytes(), "a.pdf": b""}
    monkeypatch.setattr("slicebound.figures.catalog.render", lambda *_: drawn)
    plan = plan_of(raw)
    assert "e has no finished cell yet" in look("status", raw, "--publish")
    done = {("2.0", 1), ("2.0", 2), ("3.0", 2)}
    compute_cells(plan, lambda one, cell: (str(float(one.values["data.sigma"])), cell.d) in done)
    with lock.acquire(plan.store):
        before = contents("store"), contents("results/e")
        said = look("status", raw, "--publish")
        assert (contents("store"), contents("results/e")) == before
    assert " e 6 3 0 0 3 out of date " in said

    folder = Path("results/e.partial")
    assert {path.suffix for path in folder.iterdir()} == {".csv", ".png", ".txt"}
    assert (folder / "summary.txt").read_text().startswith("PARTIAL RESULTS: 3 of 6 cells.")
    assert "slicebound-" not in (folder / "summary.txt").read_text()
    with Image.open(folder / "a.png") as figure:
        assert (figure.height, figure.getpixel((0, 0))) == (324, (139, 0, 0))
    bounds = pd.read_csv(folder / "bounds.csv")
    assert set(bounds.pop(partial.COLUMN)) == {"3 of 6 cells"}
    assert set(zip(bounds["data.sigma"].astype(float).map(str), bounds["d"], strict=True)) == done
    compute_missing(plan, figures=True)
    publish(plan, "e", Path("results/e"))
    assert len(bounds.merge(pd.read_csv("results/e/bounds.csv"))) == len(bounds)
    assert "e is whole" in look("status", raw, "--publish")


def test_a_partial_certificate_pays_for_the_whole_sweep(look, monkeypatch):
    monkeypatch.setattr("slicebound.figures.catalog.render", lambda *_: {})
    one_run = {"num_projections": 1, "runs_per_projection": 1, "estimators": []}
    raw = config(
        {key: value for key, value in TINY_IRIS.items() if key != "n"} | one_run,
        data={"name": "iris", "sampling": "all"},
        d=[5, 10],
        sweep={"train.epochs": [2, 3]},
        certificate={"holdout": 0.4, "options": 4},
    )
    plan = plan_of(raw)
    compute_cells(plan, lambda one, cell: (one.values["train.epochs"], cell.d) == ("3", 10))
    look("status", raw, "--publish")
    whole = run_here(raw)["bounds"].query("bound == 'holdout' and d == 10 and `train.epochs` == 3")
    early = pd.read_csv("results/e.partial/bounds.csv").query("bound == 'holdout'")
    assert list(early["value"]) == list(whole["value"])
    assert len(early) == 1


def test_a_folder_of_the_users_is_not_replaced(look, capsys):
    compute_cells(plan_of(THREE), lambda _, cell: cell.d == 1)
    Path("results/e.partial").mkdir(parents=True)
    with pytest.raises(SystemExit):
        look("status", THREE, "--publish")
    assert "results/e.partial is taken" in capsys.readouterr().err
    withdraw_partial(Path("results"), "e")
    assert Path("results/e.partial").exists()
