"""Each assumption that the adapter makes about Snakemake, on a workflow of three tiny rules.

Those about configs are in test_config_routes.py.
"""

import os
import re
import shutil
import time
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from support import ROOT
from workflow.forking import forked

# The rules `owned` and `other` are the same, but only the first one's output is handed over.
SNAKEFILE = """
from pathlib import Path
from slicebound.pipeline.adapter import Snakemake

ADAPTER = Snakemake(workflow)

class Observer:
    def __getattr__(self, moment):
        return lambda *facts: print("SEEN", moment, *facts)

class Owner:
    def owns(self, path):
        return path.startswith("owned/")

    def without_jobs(self):
        print("WITHOUT")

    def before_jobs(self):
        print(f"BEFORE here={ADAPTER.runs_jobs_here()}")
        Path("owned/outdated").unlink(missing_ok=True)
        print(f"TALKATIVE {ADAPTER.is_talkative()} {ADAPTER.logs}")
        ADAPTER.report_to(Observer())
        ADAPTER.replace_config_files(lambda files: [Path("frozen.yaml").absolute()])

    def before_deleting(self, dry_run):
        print(f"DELETING dry_run={dry_run}")
        return {"owned/a"}

ADAPTER.hand_over(Owner())
ADAPTER.when_ended(lambda wanted: print("FAILED" if wanted else "ENDED", *sorted(wanted)))
print(f"FACTS {ADAPTER.module} {ADAPTER.folder} {ADAPTER.results} job={ADAPTER.is_job}")

def forced(wildcards):
    print("FORCED", *filter(ADAPTER.is_forced(), ["owned/a", "owned/b", "other/a"]), end=".\\n")
    return []

onstart:
    print(f"LIMITED {workflow.scheduler.job_rate_limiter is not None}")

rule all:
    input: forced, "owned/a", "owned/b", "other/a"

for kind in ("owned", "other"):
    rule:
        name: kind
        input: ancient(config.get("source", "first"))
        output: kind + "/{name}"
        params: setting=config.get("setting", 1)
        resources: **{f"got_{name}": f for name, f in ADAPTER.default_resources().items()}
        envmodules: config.get("compiler", "gcc")
        script: "write.sh"
"""
WRITE = """
touch "${snakemake_output[0]}"
case "${snakemake_wildcards[name]}" in
    fails) exit 1 ;;
    kills) [ -e killed ] || { touch killed; kill -9 "$(cat snakemake.pid)"; } ;;
esac
"""
FAST = ("--cores=1", "--scheduler=greedy")


def run(*arguments):
    status, output = forked(*FAST, *arguments)
    assert status == 0, output
    return output


def planned(*arguments):
    return set(re.findall(r"^rule (owned|other):", run("-n", *arguments), re.MULTILINE))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    pid = 'import os; open("snakemake.pid", "w").write(str(os.getpid()))'
    files = {"Snakefile": pid + SNAKEFILE, "write.sh": WRITE, "frozen.yaml": "frozen: 1"}
    for name, text in (files | {"first": "", "second": ""}).items():
        (folder / name).write_text(text)
    return folder, run("-s", folder / "Snakefile", "-d", folder)


@pytest.fixture
def toy(finished, project):
    shutil.copytree(finished[0], project, dirs_exist_ok=True)
    return project


def test_the_installed_snakemake_is_in_the_range_and_only_the_adapter_touches_it():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (wanted,) = (
        one for one in map(Requirement, project["dependencies"]) if one.name == "snakemake"
    )
    assert version("snakemake") in wanted.specifier
    touching = re.compile(r"(from|import) snakemake(?!\.utils)|\bworkflow\.(?!rst)\w")
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("rules/*"), ROOT / "Snakefile"]
    found = {file.name for file in files if touching.search(file.read_text())}
    assert found == {"adapter.py", "listener.py"}


def test_a_run_is_announced_once_and_its_scheduler_is_freed(finished):
    folder, output = finished
    assert output.count("BEFORE here=True") == 1
    assert f"FACTS None {folder} results job=False" in output
    assert "LIMITED False" in output
    assert "FAILED" not in output


@pytest.mark.parametrize(
    "flags",
    [
        "-n",
        "--dry-r",
        "-pn",
        "--summ",
        "--detailed-s",
        "--rulegr",
        "--d3",
        "--list-r",
        "--unl",
        "--touch",
        "--executor dryrun",
        "--list-changes code",
        "--cleanup-metadata owned/a",
        "--delete-temp-output",
    ],
)
def test_no_other_mode_is_taken_for_a_run(toy, flags):
    output = run(*flags.split())
    assert "FACTS" in output
    assert "BEFORE" not in output
    assert "DELETING" not in output
    assert "SEEN" not in output


def test_the_owner_acts_before_files_are_looked_at(toy):
    Path("owned/outdated").write_text("stale")
    run("owned/outdated")
    assert Path("owned/outdated").read_text() == ""


@pytest.mark.parametrize(
    ("flags", "files"),
    [
        ("", ""),
        ("-F", " owned/a owned/b other/a"),
        ("-R owned", " owned/a owned/b"),
        ("--forcer ./owned/b", " owned/b"),
        ("-f all owned/a", " owned/a"),
    ],
)
def test_every_way_of_forcing_is_seen(toy, flags, files):
    assert f"FORCED{files}." in run("-n", *flags.split())


@pytest.mark.parametrize(
    "change",
    ["--config setting=2", "--config source=second", "--config compiler=clang", "script", "code"],
)
def test_snakemakes_records_rerun_only_the_files_of_others(toy, change):
    if change == "script":
        os.utime("write.sh", (time.time() + 9,) * 2)
    if change == "code":
        text = (
            Path("Snakefile").read_text().replace('script: "write.sh"', "shell: 'touch {output}'")
        )
        Path("Snakefile").write_text(text)
        run("-F")
        Path("Snakefile").write_text(text.replace("touch", "touch -m"))
    assert planned(*change.split() * change.startswith("--")) == {"other"}


def test_nothing_is_rerun_without_a_change(toy):
    assert planned() == set()


def test_jobs_under_conda_do_not_count_as_running_here(toy):
    assert "BEFORE here=False" in forked(*FAST, "--sdm", "conda")[1]


def test_a_killed_run_leaves_no_lock_or_mark_unless_there_are_files_of_others(toy):
    assert forked(*FAST, "other/kills")[0] == -9
    assert (
        "Directory cannot be locked" in forked(*FAST, "other/kills", "--ignore-incomplete", "-F")[1]
    )
    Path("killed").unlink()
    Path("Snakefile").write_text(
        Path("Snakefile").read_text().replace('"owned", "other"', '"owned",')
    )
    assert forked(*FAST, "owned/kills")[0] == -9
    assert forked(*FAST, "owned/kills")[0] == 0


def test_a_failure_is_reported_with_all_that_was_wanted(toy):
    status, output = forked(*FAST, "--keep-going", "--no-hooks", "owned/fails", "owned/new")
    assert status == 1
    assert "FAILED owned/fails owned/new" in output
    assert "FAILED" not in forked(*FAST, "unknown")[1]


@pytest.mark.parametrize("quiet", [["all"], []])
def test_jobs_are_observed_however_quiet_snakemake_is(toy, quiet):
    output = forked(*FAST, "owned/fails", "owned/new", "--keep-going", "--quiet", *quiet)[1]
    assert "Finished jobid" not in output
    seen = re.findall(r"SEEN (started|finished|failed) Task\(rule='owned', output='(\S+)'", output)
    assert sorted(seen) == [
        ("failed", "owned/fails"),
        ("finished", "owned/new"),
        ("started", "owned/fails"),
        ("started", "owned/new"),
    ]
    assert re.search(r"SEEN scheduled \[Task.*Task.*\] 1 False", output)
    assert re.search(r"(?s)SEEN failed .*non-zero exit status 1.*FAILED", output)
    assert "TALKATIVE False logs" in output
    assert "TALKATIVE True" in run("-p")
    assert "WITHOUT" in run("-n")


def test_a_python_script_is_offered_unless_something_would_wrap_it(toy):
    Path("write.py").write_text("open(snakemake.output[0], 'w')")
    with Path("Snakefile").open("a") as file:
        file.write("ADAPTER.offer_scripts(lambda file, *more: print('OFFERED', *more))\n")
        for name, extra in (("plain", "threads: 1"), ("timed", "benchmark: 'time.txt'")):
            file.write(f"rule {name}:\n output: '{name}.txt'\n params: name='{name}'\n")
            file.write(f" {extra}\n script: 'write.py'\n")
    assert re.findall(r"OFFERED {'name': '(\w+)'} {'TMPDIR'", run("plain", "timed")) == ["plain"]


def test_deleting_spares_what_the_owner_names(toy):
    assert "DELETING dry_run=True" in run("--delete-all-output", "-n")
    assert Path("owned/b").exists()
    run("--delete-all")
    assert [str(path) for path in Path().glob("o*/*")] == ["owned/a"]


def test_owned_files_are_never_temporary(toy):
    with Path("Snakefile").open("a") as file:
        file.write('rule last:\n input: "owned/c", "other/c"\n')
        file.write(' output: "last.txt"\n shell: "touch last.txt"\n')
    run("--all-temp", "last")
    assert [str(path) for path in Path().glob("o*/c")] == ["owned/c"]


def test_default_resources_are_evaluated_for_each_job(toy):
    assert "got_size=7" in run("-nF", "--default-resources", "size=6 + attempt")


def test_a_cluster_job_knows_that_it_is_one_and_reads_the_replaced_config(toy):
    with Path("Snakefile").open("a") as file:
        file.write('print("CONFIG", config)')
    Path("submit").write_text('#!/bin/sh\nsh "$1" >job.log 2>&1\necho 1')
    Path("submit").chmod(0o755)
    cluster = ["--executor=cluster-generic", f"--cluster-generic-submit-cmd={toy}/submit", "-j1"]
    output = run(*cluster, "--seconds-between-status-checks=1", "owned/new")
    assert "BEFORE here=False" in output
    assert "LIMITED True" in output
    job = Path("job.log").read_text()
    assert "job=True" in job
    assert "CONFIG {'frozen': 1}" in job
    assert "BEFORE" not in job


def test_a_module_knows_its_name_and_its_folders(toy):
    Path("outer").mkdir()
    module = 'module inner:\n snakefile: "../Snakefile"\n pathvars:\n  results="there"\n'
    Path("outer/Snakefile").write_text(f"{module}use rule * from inner as inner_*")
    output = run("-s", "outer/Snakefile", "owned/new")
    name, folder, results = re.search(r"FACTS (\S+) (\S+) (\S+)", output).groups()
    assert (name, Path(folder).resolve(), results) == ("inner", toy, "there")
    assert "BEFORE" in output
