"""The workflow as a module of another one, with spaces in every path."""

import shutil

from deployment.projects import CHECKOUT, CLOSED_FORM, assert_published, write_config
from workflow.forking import forked

SNAKEFILE = """
configfile: "outer.yaml"

module bounds:
    snakefile: "../slice bound/Snakefile"
    config: config["slicebound"]

use rule * from bounds as bounds_*
"""


def test_a_module_runs_and_can_be_forced_by_its_new_names(tmp_path, monkeypatch):
    copy, outer = tmp_path / "slice bound", tmp_path / "outer project"
    for name in ("envs", "report", "rules", "scripts"):
        shutil.copytree(CHECKOUT / name, copy / name)
    shutil.copy(CHECKOUT / "Snakefile", copy)
    inner = {"store": "my store", "experiments": {"mean": CLOSED_FORM}}
    write_config(outer, {"unrelated": 1, "slicebound": inner}, "outer.yaml")
    (outer / "Snakefile").write_text(SNAKEFILE)
    monkeypatch.chdir(outer)

    status, output = forked("--cores=1", "--scheduler=greedy", with_server=True)
    assert status == 0, output
    assert_published(outer / "results/mean")
    assert list(outer.glob("my store/ensemble/*.h5"))

    status, forced = forked("--cores=1", "--dry-run", "--forcerun", "bounds_train_ensemble")
    assert status == 0, forced
    assert "rule bounds_plot_figures:" in forced
    assert "rule bounds_sample_projection:" not in forced
