"""Real runs through the launcher."""

import os
import pty
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import yaml
from deployment.projects import SLICEBOUND
from support import TINY_GAUSSIAN, config
from workflow.test_faults import HELD, WAITING

from slicebound import cli
from slicebound.errors import InputError, StoreError
from slicebound.execution.follow.failures import JobError
from slicebound.execution.launch import run_workflow
from slicebound.store import lock

PLAIN = config(TINY_GAUSSIAN)
BROKEN = config(TINY_GAUSSIAN, estimators={"name": "custom", "factory": "bad.py:estimate"})
BAD = "def estimate(weights, points):\n    raise ValueError('no luck today')"
RUN = [*SLICEBOUND, "run", "--configfile", "my.yaml"]


def written(raw):
    Path("my.yaml").write_text(yaml.safe_dump(raw))
    return Path("my.yaml")


def run(raw, *arguments):
    written(raw)
    return subprocess.run([*RUN, *arguments], capture_output=True, text=True, check=False)


@contextmanager
def held_run(**options):
    """A run that is inside its estimate job. Yields it, that job, and all of its processes."""
    written(HELD)
    Path("wait.py").write_text(WAITING)
    Path("hold").touch()
    process = subprocess.Popen(
        RUN,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options,
    )
    try:
        while not (pids := list(Path().glob("*.pid"))):
            assert process.poll() is None, process.communicate()
            time.sleep(0.05)
        pids[0].unlink()
        yield process, int(pids[0].stem), psutil.Process(process.pid).children(recursive=True)
    finally:
        Path("hold").unlink(missing_ok=True)
        process.communicate(timeout=300)


def assert_ended(processes):
    patience = time.monotonic() + 60
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < patience, process.cmdline()
                time.sleep(0.05)


def status(capsys, *arguments):
    assert cli.main(["status", *arguments, "--configfile", "my.yaml"]) == 0
    return " ".join(capsys.readouterr().out.split())


def test_a_failure_is_raised_in_the_jobs_own_words_and_the_caller_is_left_alone(project, capfd):
    Path("there").mkdir()
    Path("there/bad.py").write_text(BAD)
    environment = dict(os.environ)
    with pytest.raises(JobError, match=r"estimate_mi e d=2 .* line 2 of bad.py.*no luck today"):
        run_workflow(written(BROKEN), Path("there"), cores=1, progress=False)
    assert (Path.cwd(), dict(os.environ), *capfd.readouterr()) == (project, environment, "", "")
    assert "Error in rule estimate_mi" in Path("there/logs/snakemake.log").read_text()
    said = status(capfd, "--directory", "there")
    assert "The last one failed" in said
    assert " e 1 0 0 1 0 " in said
    assert "no luck today" in said


@pytest.mark.slow
def test_refusals_keep_their_kind(project):
    with pytest.raises(InputError, match="9 is above D = 5"):
        run_workflow(written(config(TINY_GAUSSIAN, d=9)))
    with lock.acquire(Path("store")), pytest.raises(StoreError, match="is in use"):
        run_workflow(written(PLAIN))


@pytest.mark.slow
def test_a_terminal_gets_a_bar_and_status_sees_the_run(project, capsys):
    ours, theirs = pty.openpty()
    with held_run(stderr=theirs) as (process, *_):
        said = status(capsys, "--publish")
        drawn = b""
        while b"jobs done" not in drawn:
            drawn += os.read(ours, 1000)
        Path("results/e.partial").mkdir(parents=True)
        Path("results/e.partial/PARTIAL.txt").touch()
    assert "A run has been under way" in said
    assert " e 1 0 1 0 0 none yet Running: estimate_mi e d=2" in said
    assert b"\r[" in drawn
    assert process.returncode == 0
    assert " e 1 1 0 0 0 published" in status(capsys)
    assert not Path("results/e.partial").exists()


@pytest.mark.slow
def test_every_way_of_stopping_leaves_no_process_and_the_run_goes_on_later(project, capsys):
    with held_run() as (process, job, _):
        os.kill(job, signal.SIGKILL)
        assert "ended by SIGKILL" in process.communicate()[0]
    assert process.returncode == 1
    for send, number, code, word in (
        (os.kill, signal.SIGINT, 130, "was stopped"),
        (os.killpg, signal.SIGINT, 130, "was stopped"),
        (os.kill, signal.SIGKILL, -9, "was killed"),
    ):
        with held_run() as (process, _, family):
            send(process.pid, number)
            assert process.wait() == code
            assert_ended(family)
        assert word in status(capsys)
    done = run(HELD)
    assert done.returncode == 0
    assert done.stderr.startswith("Running 5 jobs, reusing 2 stored files: about ")
    assert done.stdout.strip().startswith("e: a model trained")
    assert "Finished jobid" in Path("logs/snakemake.log").read_text()


@pytest.mark.slow
def test_output_that_was_asked_for_is_shown(project):
    assert run(PLAIN, "--dag").stdout.startswith("digraph")
    assert "train_ensemble" in run(PLAIN, "--dry-r").stdout
    assert "train_ensemble" in run(PLAIN, "--list-rules").stdout
    refused = run(PLAIN, "--no-such-option")
    assert (refused.returncode, "snakemake: error: unrec" in refused.stderr) == (2, True)
    assert "No rule to produce nothing" in run(PLAIN, "--", "nothing").stderr
    for flag in ("--full-output", "--printshellcmds"):
        assert "Finished jobid" in run(PLAIN, flag, "-F", "--", "ensembles").stderr


@pytest.mark.slow
def test_a_failure_on_a_cluster_shows_the_jobs_own_error(project):
    Path("bad.py").write_text(BAD)
    Path("submit").write_text('#!/bin/sh\nsh "$1" >>jobs.log 2>&1\necho 1')
    Path("submit").chmod(0o755)
    cluster = [
        "--executor=cluster-generic",
        f"--cluster-generic-submit-cmd={project}/submit",
        "-j1",
    ]
    done = run(BROKEN, *cluster, "--seconds-between-status-checks=1")
    assert done.returncode == 1
    assert "plus the time in the queue" in done.stderr
    assert "no luck today" in done.stderr
    assert len(done.stderr.splitlines()) < 20
