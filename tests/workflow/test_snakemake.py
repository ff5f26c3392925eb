"""The real workflow, through one sequence of edits."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from support import ROOT, TINY_GAUSSIAN, config, run_here, snakemake, table_bytes, tables
from workflow.forking import workflow

COSTLY = ("sample_projection", "train_ensemble", "estimate_mi")


def ran(output):
    return Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", output))


def test_edits_recompute_only_what_changed_and_equal_a_fresh_run(project, monkeypatch):
    folder = project / "a b"
    output = snakemake(folder, config())
    assert [ran(output)[rule] for rule in COSTLY] == [1, 1, 1]
    assert "summary.txt: results/e/" in output
    assert [path.parent.name for path in folder.glob("results/*/manifest.json")] == ["e"]
    for name in ("bound_vs_d", "bound_vs_n", "accuracy", "information", "all_bounds", "choose_d"):
        assert (folder / f"results/e/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / f"results/e/{name}.pdf").read_bytes().startswith(b"%PDF")
    first = table_bytes(folder / "results/e")

    grown = config(d=[20, 10])
    run_here(grown, monkeypatch)
    jobs = ran(workflow(folder, grown))
    assert [jobs[rule] for rule in COSTLY] == [1, 1, 1]
    assert table_bytes(folder / "results/e") == table_bytes("results/e")

    # Back to the first config, with files touched and a stray file among the results.
    for path in folder.glob("store/projection/*"):
        os.utime(path)
    (folder / "results/e/stale.csv").touch()
    assert ran(workflow(folder, config())) == {"all": 1}
    assert table_bytes(folder / "results/e") == first
    assert not (folder / "results/e/stale.csv").exists()

    workflow(folder, config(), "--report", str(folder / "report.html"))
    page = (folder / "report.html").read_text()
    assert "Which d should I take?" in page
    # Items with the same label would hide each other.
    assert {"information.csv", "information.png"} <= set(re.findall(r'"item": "(.*?)"', page))
    assert "Every estimate in nats" in page

    elsewhere = config(name="renamed", top={"store": str(folder / "store")})
    assert set(ran(workflow(project / "other", elsewhere))) == {"export_report", "all"}
    assert table_bytes(project / "other/results/renamed") == first


def test_a_bad_config_is_refused_without_a_traceback_or_a_store(tmp_path):
    output = workflow(tmp_path, config(TINY_GAUSSIAN, d=6), ok=False)
    assert "experiments.e.d: 6 is above D = 5" in output
    assert "Traceback" not in output
    assert not (tmp_path / "store").exists()


@pytest.mark.slow
def test_the_tutorial_runs_from_its_own_files(tmp_path):
    def run():
        command = [
            Path(sys.executable).with_name("slicebound"),
            "run",
            "--configfile",
            "loaves.yaml",
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return ran((tmp_path / "logs/snakemake.log").read_text())

    shutil.copytree(ROOT / "docs/tutorial", tmp_path, dirs_exist_ok=True)
    page = (ROOT / "docs/tutorial.md").read_text()
    for name in ("model.py", "loaves.yaml", "explore.py"):
        assert (tmp_path / name).read_text() in page
    assert run()["train_ensemble"] == 2
    risks = tables(tmp_path / "results/loaves")["risks"].set_index("d")
    assert risks.loc[20, "test_risk"] < 0.4

    yaml = tmp_path / "loaves.yaml"
    yaml.write_text(yaml.read_text().replace("[5, 20]", "[5, 10, 20]"))
    jobs = run()
    assert [jobs[rule] for rule in COSTLY] == [1, 1, 1]
    printed = subprocess.check_output([sys.executable, "explore.py"], cwd=tmp_path, text=True)
    assert printed == "(200, 20) (200, 60, 6) (200, 60)\nTrue\n"
