"""The real workflow under a Snakemake that has moved what slicebound reaches for.

Snakemake itself still needs its methods, so they are hidden from slicebound's code alone.
"""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import snakemake.cli
import snakemake.script
from snakemake.persistence import PersistenceBase
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.workflow import DAG, Workflow
from support import table_bytes
from workflow.test_invocations import PLAIN, files, invoke

from slicebound.pipeline import slurm_arrays


def hide(monkeypatch, kind, *names):
    def find(instance, name):
        if name in names and str(sys._getframe(1).f_globals.get("__name__")).startswith(
            "slicebound."
        ):
            raise AttributeError(f"no {name}")
        return object.__getattribute__(instance, name)

    monkeypatch.setattr(kind, "__getattribute__", find)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (Workflow, "_prepare_dag"),
        (Workflow, "is_main_process"),
        (Workflow, "config_settings"),
        (Workflow, "dryrun"),
        (DAG, "clean"),
        (DAG, "forcefiles"),
    ],
)
def test_without_what_results_depend_on_one_sentence_stops_the_run(
    project, monkeypatch, kind, name
):
    hide(monkeypatch, kind, name)
    output = invoke(PLAIN, status=1)
    assert output.count(f"keeps results valid (no {name}), so install Snakemake 9.27") == 1
    assert "Traceback" not in output
    assert not files()


def test_a_hook_that_is_never_called_stops_the_run_too(project, monkeypatch):
    monkeypatch.setattr(Workflow, "__setattr__", _set_unless_hook)
    assert "does not call _prepare_dag" in invoke(PLAIN, status=1)
    assert not files()


def _set_unless_hook(workflow, name, value):
    if name != "_prepare_dag":
        object.__setattr__(workflow, name, value)


def test_without_all_the_rest_the_tables_are_the_same(published_project, monkeypatch):
    expected = table_bytes("results/e")
    for path in (*files("tables"), *Path("results/e").glob("*.csv")):
        Path(path).unlink()
    settings = ("output_settings", "resource_settings", "group_settings", "deployment_settings")
    hide(
        monkeypatch,
        Workflow,
        "execute",
        "scheduler",
        "persistence",
        "overwrite_configfiles",
        *settings,
    )
    output = invoke(PLAIN)
    assert output.count("goes on without showing progress") == 1
    assert table_bytes("results/e") == expected


def test_hooks_that_are_missed_late_are_done_without_too(project, monkeypatch):
    hide(monkeypatch, snakemake.script.PythonScript, "bench_record")
    hide(monkeypatch, JobScheduler, "_handle_error")
    hide(monkeypatch, PersistenceBase, "code_changed")
    monkeypatch.setenv("SLICEBOUND_WARM", "0")
    output = invoke(PLAIN, "ensembles")
    for benefit in ("quick starts", "naming the job", "keeping Snakemake from redoing"):
        assert output.count(f"goes on without {benefit}") == 1
    assert files("ensemble")


def test_a_slurm_plugin_without_its_hooks_makes_no_arrays():
    executor = SimpleNamespace(array_jobs={"all"}, run_jobs=print, format_job_exec=str)
    with pytest.raises(AttributeError, match="_submit_array_jobs"):
        slurm_arrays.mend(executor)
    assert (executor.array_jobs, executor.run_jobs) == (set(), print)
