"""`slicebound certify` when a write fails, when it is stopped, and in awkward surroundings."""

import errno
import os
import signal
import subprocess
import time
import warnings
from contextlib import suppress
from pathlib import Path

import pytest
from certified import table
from deployment.projects import SLICEBOUND
from support import TINY_GAUSSIAN, compute_missing, config

import slicebound
from slicebound.cli import main
from slicebound.cli.certify import candidates
from slicebound.cli.stopping import REPEAT_SECONDS, stoppable
from slicebound.errors import JobWarning, StoreError
from slicebound.results.folders import replace_folder
from slicebound.stages import train_ensemble

CERTIFY = ["certify", "rows.csv", "--target", "kind", "--out", "out"]


@pytest.fixture
def rows(project):
    table().to_csv("rows.csv", index=False)
    Path("tmp").mkdir()


@pytest.mark.parametrize("kept", [None, Path("out [1].kept")])
@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space"), StoreError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
@pytest.mark.parametrize(("step", "call"), [("write_bytes", 1), ("rename", 1), ("rename", 2)])
def test_the_old_folder_stays_in_place(project, monkeypatch, kept, fault, raised, step, call):
    replace_folder(out := Path("out [1]"), {"a": b"old"})
    original, calls = getattr(Path, step), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == call:
            raise fault
        return original(*arguments)

    monkeypatch.setattr(Path, step, failing)
    with pytest.raises(raised):
        replace_folder(out, {"a": b"new"}, kept)
    assert [*Path().iterdir()] == [out]
    assert (out / "a").read_bytes() == b"old"


@pytest.mark.filterwarnings("ignore:Mind the gap")
def test_a_jobs_warning_is_told_once_and_a_failed_write_loses_nothing(rows, monkeypatch, capsys):
    def warning(*arguments, run=train_ensemble.run):
        for _ in range(2):
            warnings.warn("Mind the gap.", JobWarning, stacklevel=1)
        return run(*arguments)

    monkeypatch.setattr(candidates, "FEWEST_STEPS", 100)
    monkeypatch.setattr("slicebound.cli.certify.run._compute", lambda p, *_: compute_missing(p))
    monkeypatch.setattr(train_ensemble, "run", warning)
    assert main([*CERTIFY, "--work", "tmp"]) == 0
    assert capsys.readouterr().out.count("Warning: Mind the gap.") == 1
    Path("out/notes.txt").write_text("mine")
    monkeypatch.setattr(
        "slicebound.cli.certify.run.certificate_files", lambda *_: {"a": Path("no")}
    )
    with pytest.raises(SystemExit):
        main([*CERTIFY, "--work", "tmp"])
    assert sorted(path.name for path in Path().iterdir()) == ["out", "rows.csv", "tmp"]
    assert Path("out/notes.txt").read_text() == "mine"


def started(*arguments, **environment):
    return subprocess.Popen(
        [*SLICEBOUND, *CERTIFY, *arguments],
        env=os.environ | {"TMPDIR": str(Path("tmp").absolute())} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.killpg, signal.SIGTERM)],
)
def test_a_stop_leaves_nothing_and_promises_nothing(rows, send, number):
    process = started()
    while not any(Path("tmp").glob("*/store/dataset/*.h5")):
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    send(process.pid, number)
    said = process.communicate()[0]
    assert process.returncode == 128 + number
    assert "Nothing was certified" in said
    assert "are kept" not in said
    assert ".log" not in said
    assert sorted(map(str, Path().rglob("*"))) == ["rows.csv", "tmp"]


@pytest.mark.slow
def test_braces_in_the_folder_and_a_home_that_cannot_be_written(rows, monkeypatch):
    Path("home").touch()
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    table().replace({"color": {"green": "red."}}).to_csv("rows.csv", index=False)
    process = started("--work", "run {2024}")
    said = process.communicate()[0]
    assert "Log: run {2024}/logs/snakemake.log" in said
    # The two candidates share the warning about two categories that look alike.
    assert (said.count("Warning: "), said.count("Warning for")) == (1, 0)
    assert process.returncode == 0
    results = slicebound.run(**config(TINY_GAUSSIAN), directory="{1} {a,b} {", progress=False)
    assert len(results.risks) == 1
    for flags in (["--dry-run"], []):
        command = ["run", "--directory", "{1} {a,b} {", "--configfile", str(results.configfile)]
        assert main([*command, *flags]) == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stop_that_is_swallowed_comes_again_but_spares_the_cleaning_up(number, capsys):
    cleaned = []

    def swallowing():
        try:
            with suppress(KeyboardInterrupt):
                signal.raise_signal(number)
            time.sleep(30)
        finally:
            try:
                raise OSError
            except OSError:
                time.sleep(3 * REPEAT_SECONDS)
            cleaned.append(True)

    before = signal.signal(number, signal.SIG_DFL)
    with pytest.raises(SystemExit) as stopped, stoppable("Gone."):
        swallowing()
    assert signal.signal(number, before) is signal.SIG_DFL
    assert (stopped.value.code, cleaned) == (128 + number, [True])
    assert capsys.readouterr().err == "Gone.\n"
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)
