"""Slips on the command line, which Snakemake would answer with a traceback."""

import shlex
import subprocess
import sys

import pytest

from slicebound import cli
from slicebound.cli.messages import in_flags
from slicebound.config.extent import refusal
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


def test_help_loads_no_numerical_library():
    program = (
        "import sys, contextlib, slicebound.cli as cli\n"
        "with contextlib.suppress(SystemExit): cli.main(['certify', '--help'])\n"
        "sys.exit(' '.join({'numpy', 'pydantic', 'snakemake'} & sys.modules.keys()) or None)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "--separator CHAR" in done.stdout


@pytest.mark.parametrize(
    ("setting", "typed"),
    [
        ("group: patient id", ["--group", "patient id"]),
        ("group: it's $5; a: b", ["--group", "it's $5; a: b"]),
        ("group: -x", ["--group=-x"]),
        ("group: [mg]", ["--group", "[mg]"]),
        ('separator: ";"', ["--separator", ";"]),
        ("drop: [a b, '1']", ["--drop", "a b", "--drop", "1"]),
        ("header: false", ["--header", "no"]),
        ("keep", ["--keep"]),
    ],
)
def test_a_key_becomes_what_a_shell_takes(setting, typed):
    assert shlex.split(in_flags(f"`{setting}`")) == typed


def test_a_refusal_keeps_every_problem_and_tells_each_once():
    listed = "rows.csv has 2 problems:\n  - Set `missing: drop`.\n  - Set `separator: tab`."
    problems = [("data", listed), ("features", "is too large.")]
    error = refusal((f"experiments.{one}.{key}", fix) for one in "ab" for key, fix in problems)
    assert in_flags(str(error)).splitlines() == [
        "rows.csv has 2 problems:",
        "  - Set --missing drop.",
        "  - Set --separator tab.",
        "--encoder: is too large.",
    ]
