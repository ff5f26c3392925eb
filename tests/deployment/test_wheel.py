"""The wheel, in a clean environment far from the checkout."""

import shutil
import sys

import pytest
import yaml
from deployment.projects import CHECKOUT, assert_published, run, write_config

pytestmark = pytest.mark.wheel


@pytest.fixture
def environment(tmp_path):
    """Its path has a space, which Snakemake does not quote when it calls Python."""
    folder = tmp_path / "clean env"
    run([sys.executable, "-m", "venv", folder], tmp_path)
    yield folder
    # Over a gigabyte, and pytest keeps its temporary folders.
    shutil.rmtree(folder)


def test_init_and_run_draw_the_figures(environment, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    pip = [environment / "bin/python", "-m", "pip"]
    run([*pip, "wheel", "--no-deps", "--wheel-dir=dist", CHECKOUT], tmp_path)
    (wheel,) = tmp_path.glob("dist/slicebound-*.whl")
    run([*pip, "install", "--no-compile", "-c", CHECKOUT / "constraints.txt", wheel], tmp_path)

    slicebound, project = environment / "bin/slicebound", tmp_path / "my project"
    run([slicebound, "init", project], tmp_path)
    profiles = {path.parent.name for path in project.glob("profiles/*/profile.yaml")}
    assert profiles == {"default", "slurm", "cluster-generic", "workstation"}

    config = yaml.safe_load((project / "config/config.yaml").read_text())
    assert config["experiments"]
    for experiment in config["experiments"].values():
        experiment |= {"d": 2, "n": 20, "num_projections": 1, "runs_per_projection": 40}
        if "train" in experiment:
            experiment["train"]["epochs"] = 2
    write_config(project, config)
    run([slicebound, "run"], project)
    for name in config["experiments"]:
        assert_published(project / "results" / name)
    run([slicebound, "run", "--report", "report.html"], project)
    assert "bounds.csv" in (project / "report.html").read_text()
