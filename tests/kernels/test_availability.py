"""Jobs do without kernels when told to, and with a warning when the machine cannot run one."""

import sys
from pathlib import Path

import numpy as np
import pytest
from llvmlite import binding
from support import compute_missing, config, plan_of, run_here

from slicebound.errors import JobWarning
from slicebound.execution import typed_json
from slicebound.execution.jobs import Job
from slicebound.kernels import availability, trial
from slicebound.kernels.compiler import processor, program
from slicebound.store import artifact

SMALL = {"num_projections": 1, "estimators": [{"name": "mine", "epochs": 2, "indices": 1}]}


def refuse(*_, **__):
    raise OSError(13, "cannot allocate executable memory.")


def without_llvmlite(monkeypatch):
    monkeypatch.delitem(sys.modules, trial.__name__)
    monkeypatch.setitem(sys.modules, "llvmlite", None)


def without_executable_memory(monkeypatch):
    monkeypatch.setattr(binding, "check_jit_execution", refuse)


def on_an_unknown_processor(monkeypatch):
    monkeypatch.setattr(binding, "get_process_triple", lambda: "novel-unknown-linux")
    monkeypatch.setattr(processor, "host", lambda: processor.Processor("generic", ""))


def with_unreadable_features(monkeypatch):
    def fail():
        raise RuntimeError("failed to get host cpu features.")

    monkeypatch.setattr(binding, "get_host_cpu_features", fail)
    monkeypatch.setattr(processor, "host", processor.host.__wrapped__)


def with_wrong_arithmetic(monkeypatch):
    monkeypatch.setattr(trial, "run", lambda *_: None)


@pytest.fixture(autouse=True)
def _untried():
    availability._fault.cache_clear()
    yield
    availability._fault.cache_clear()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (without_llvmlite, "ModuleNotFoundError"),
        (without_executable_memory, "executable memory"),
        (on_an_unknown_processor, "novel-unknown-linux"),
        (with_unreadable_features, "host cpu features"),
        (with_wrong_arithmetic, "wrong numbers"),
    ],
)
def test_every_job_is_told_the_cause_once(damage, cause, monkeypatch):
    damage(monkeypatch)
    for _ in range(2):
        with availability.allowed(True), pytest.warns(JobWarning, match=cause) as caught:
            assert [availability.usable(), availability.usable()] == [False, False]
        assert len(caught) == 1


@pytest.mark.usefixtures("project")
@pytest.mark.filterwarnings("ignore:A job could not compile")
def test_training_and_mine_go_on_and_the_summary_says_why(monkeypatch):
    compiled = run_here(config(top={"store": "other"}, **SMALL), monkeypatch)
    assert "kernels" not in Path("results/e/summary.txt").read_text()
    availability._fault.cache_clear()
    without_executable_memory(monkeypatch)
    with_unreadable_features(monkeypatch)
    monkeypatch.setattr(program, "run", refuse)
    uncompiled = run_here(config(**SMALL), monkeypatch)
    assert Path("results/e/summary.txt").read_text().count("executable memory") == 1
    for table, column in (("risks", "test_risk"), ("information", "mi")):
        np.testing.assert_allclose(uncompiled[table][column], compiled[table][column], atol=1e-3)


@pytest.mark.usefixtures("project")
def test_the_switch_travels_with_each_job_and_leaves_the_compiler_alone(monkeypatch):
    monkeypatch.setattr(binding, "check_jit_execution", refuse)
    monkeypatch.setattr(program, "run", refuse)
    plan = plan_of(config(top={"kernels": False}, **SMALL))
    assert not any(typed_json.decode(Job, typed_json.encode(j)).kernels for j in plan.jobs.values())
    assert {"ensemble", "information"} <= set(compute_missing(plan))
    for file in plan.store.glob("*/*.h5"):
        assert artifact.read(file)[0].provenance["warnings"] == []
