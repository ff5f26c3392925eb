"""Faults during real runs. None may give a wrong number or lose finished work."""

import os
import resource
import shutil
import signal
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest
import torch
from support import TINY_GAUSSIAN, arguments_for, config, no_figures, plan_of, run_here, table_bytes
from workflow.forking import started, workflow

from slicebound import cli
from slicebound.plan import facts, probing
from slicebound.store import artifact

# An estimator that waits while a file exists, so that a test can act in mid-job.
WAITING = """
import os, pathlib, time

def estimate(weights, points):
    if os.path.exists("hold"):
        pathlib.Path(f"{os.getpid()}.pid").touch()
    while os.path.exists("hold"):
        time.sleep(0.05)
    return abs(weights[0, 0])
"""
HELD = config(TINY_GAUSSIAN, estimators={"name": "custom", "factory": "wait.py:estimate"})
PLAIN = config(TINY_GAUSSIAN)


def as_in_a_terminal():
    os.setsid()
    # A test runner in the background passes on an ignored Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def held_run(folder):
    """A run that is inside its estimate job. Yields it, and that job's pid."""
    for stale in folder.glob("*.pid"):
        stale.unlink()
    (folder / "hold").touch()
    with (folder / "out.txt").open("w") as out:
        process = started(arguments_for(folder, HELD), out, as_in_a_terminal)
    try:
        while not (pids := list(folder.glob("*.pid"))):
            assert process.is_alive(), (folder / "out.txt").read_text()
            time.sleep(0.05)
        yield process, int(pids[0].stem)
    finally:
        (folder / "hold").unlink(missing_ok=True)
        process.join(timeout=300)
        assert not process.is_alive()


def stored(folder, stage):
    return {path: path.stat().st_ino for path in folder.glob(f"store/{stage}/*")}


def test_every_kind_of_kill_is_recovered_by_the_same_command(project, monkeypatch):
    no_figures(monkeypatch)
    folder = project / "run"
    folder.mkdir()
    for place in (project, folder):
        (place / "wait.py").write_text(WAITING)

    with held_run(folder) as (process, job):
        trained = stored(folder, "ensemble")
        refusal = workflow(project / "b", PLAIN | {"store": str(folder / "store")}, ok=False)
        assert f"pid {process.pid}, in {folder}" in refusal
        os.kill(job, signal.SIGKILL)
        process.join()
        assert process.exitcode != 0
    for number in (signal.SIGINT, signal.SIGKILL):
        with held_run(folder) as (process, _):
            os.killpg(process.pid, number)
            process.join()
        assert not stored(folder, "information")
    with held_run(folder) as (process, job):
        process.kill()
        process.join()
        assert psutil.pid_exists(job)
    # The orphaned job now races the new run for the same artifact.
    workflow(folder, HELD)
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(job).status() == psutil.STATUS_ZOMBIE

    run_here(HELD, monkeypatch)
    assert table_bytes(folder / "results/e") == table_bytes("results/e")
    assert stored(folder, "ensemble") == trained
    assert cli.main(["verify", "--store", str(folder / "store")]) == 0


def test_a_file_edited_during_a_job_stores_nothing(project):
    (project / "wait.py").write_text(WAITING)
    with held_run(project) as (process, _):
        (project / "wait.py").write_text(WAITING.replace("abs(", "2 * abs("))
    assert process.exitcode != 0
    assert "wait.py:estimate changed during the run" in (project / "out.txt").read_text()
    assert not stored(project, "information")
    (log,) = project.glob("logs/estimate_mi/*")
    assert "Traceback" in log.read_text()


def test_a_forced_retrain_that_differs_never_meets_old_estimates(project, monkeypatch):
    raw = config(TINY_GAUSSIAN, estimators={"name": "ksg", "indices": 1})
    run_here(raw, monkeypatch)
    clean, plan = table_bytes("results/e"), plan_of(raw)

    # As if a GPU had given other weights, and everything after had been computed from them.
    (path,) = stored(project, "ensemble")
    header, arrays = artifact.read(path)
    for stage in ("ensemble", "information", "tables", "figures"):
        shutil.rmtree(f"store/{stage}")
    arrays["weights"] = np.roll(arrays["weights"], 1, axis=1)
    artifact.write(plan.store, header.recipe, arrays, header.inputs, header.provenance)
    run_here(raw, monkeypatch)
    assert table_bytes("results/e") != clean

    workflow(project, raw, "--forcerun", "train_ensemble")
    assert table_bytes("results/e") == clean


def test_a_full_disk_leaves_no_partial_artifact(published_project, project):
    before, trained = table_bytes("results/e"), stored(project, "ensemble")

    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    larger = config(TINY_GAUSSIAN, n=2000)
    output = workflow(project, larger, ok=False, before=small_files_only)
    assert "Cannot write store/ensemble/" in output
    assert (table_bytes("results/e"), stored(project, "ensemble")) == (before, trained)
    assert not stored(project, "tmp")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_cuda_without_a_gpu_is_refused_before_any_work(project, monkeypatch):
    monkeypatch.setattr(facts, "ask", probing.ask)
    output = workflow(project, config(top={"device": "cuda"}), ok=False)
    assert "device: is cuda, and torch finds no CUDA device" in output
    assert not list(project.glob("store/*/*.h5"))
