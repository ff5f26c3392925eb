"""Slips on the command line, which Snakemake would answer with a traceback."""

import shlex

import pytest

from slicebound import cli
from slicebound.execution.launch import Outcome


@pytest.fixture
def started(monkeypatch):
    """The arguments that Snakemake would be given."""
    given = []
    monkeypatch.setenv("SLICEBOUND_WARM", "0")
    monkeypatch.setattr("slicebound.pipeline.adapter.run_snakemake", given.extend)
    monkeypatch.setattr(
        "slicebound.cli.run.launch", lambda words, *_, **__: given.extend(words) or Outcome(0)
    )
    return given


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ("--configfile other.yaml", b"", "Cannot read the config other.yaml: No such file"),
        ("--configfile my.yaml", b"seed: 0\nd: [8}", "line 2, column 6"),
        ("--configfile=my.yaml", "seed: 0\n# Größe".encode("cp1252"), "line 2 of the config"),
        ("--configfile my.yaml", "seed: 0".encode("utf-16"), "Save it as UTF-8"),
        ("--configfile my.yaml", b"seed:\t0", "line 1, column 6. Use spaces"),
        ("--configfile my.yaml", b"store: 2024-13-01", "month must be in 1..12. Use"),
        ("-n my.yaml", b"", "use --configfile my.yaml"),
        ("--config my.yaml", b"", "name it with --configfile"),
        ("--config 'limits=&a [*a]'", b"", "contains itself"),
        ("--config seed=1 d=10", b"", "not d=10"),
    ],
)
def test_a_slip_is_explained(project, started, capsys, arguments, content, message):
    (project / "my.yaml").write_bytes(content)
    with pytest.raises(SystemExit, match="1"):
        cli.main(["run", "--full-output", *shlex.split(arguments)])
    assert not started
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "takes_all"),
    [("--jobscript job.sh", True), ("--workflow-prof p.yaml", True), ("--core 2", False)],
)
def test_all_cores_are_used_unless_an_option_says_otherwise(started, arguments, takes_all):
    cli.main(["run", *shlex.split(arguments)])
    assert ("--cores=all" in started) == takes_all


def test_other_arguments_reach_snakemake_unchanged(project, started):
    (project / "my.yaml").write_text("seed: 0", encoding="utf-8-sig")
    arguments = ["-c2", "--profile", "site.yaml", "--config", "seed=1", "--configfile", "my.yaml"]
    cli.main(["run", *arguments])
    assert started[-len(arguments) :] == arguments
    assert "--cores=all" not in started
