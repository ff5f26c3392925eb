"""The real workflow does the right thing however Snakemake is started, and with no profile."""

import re
import shutil
from pathlib import Path

import yaml
from support import ROOT, TINY_GAUSSIAN, TINY_IRIS, config, plan_of, run_here, table_bytes
from workflow.forking import forked

from slicebound.registry import STAGES
from slicebound.store import lock

PLAIN = config(TINY_GAUSSIAN)
EVERY_STAGE = config(TINY_IRIS, quantize={"levels": 4})
AFTER_TRAINING = {"estimate_mi", "aggregate_bounds", "plot_figures", "export_report", "all"}


def invoke(raw, *arguments, status=0, root=ROOT):
    Path("my.yaml").write_text(yaml.safe_dump(raw))
    start = ["-s", root / "Snakefile", "--cores=1", "--workflow-profile=none"]
    code, output = forked(
        *start, *arguments, "--configfile", "my.yaml", with_server="-n" not in arguments
    )
    assert code == status, output
    return output


def rules(output):
    return set(re.findall(r"^rule (\w+):", output, re.MULTILINE))


def files(stage="*"):
    return {str(path) for path in Path().glob(f"store/{stage}/*.h5")}


def test_the_rule_graph_is_the_flow_of_data(project):
    graph = invoke(EVERY_STAGE, "--rulegraph")
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[one], names[other]) for one, other in re.findall(r"(\d+) -> (\d+)", graph)}
    jobs = plan_of(EVERY_STAGE).jobs
    flow = {
        (STAGES[jobs[source].stage], STAGES[job.stage])
        for job in jobs.values()
        for source in job.inputs
    }
    assert edges == flow | {
        ("aggregate_bounds", "export_report"),
        ("plot_figures", "export_report"),
        ("plot_figures", "all"),
        ("export_report", "all"),
    }


def test_a_rule_that_leaves_out_an_input_is_refused(project):
    for folder in ("rules", "scripts"):
        shutil.copytree(ROOT / folder, folder)
    shutil.copy(ROOT / "Snakefile", project)
    file = Path("rules/analyze.smk")
    file.write_text(file.read_text().replace('estimates=stored("information"),', ""))
    output = invoke(PLAIN, "-n", status=1, root=project)
    assert "one input stored(STAGE) for each of ['ensemble', 'information']" in output


def test_each_job_says_in_words_what_it_does(project):
    output = invoke(EVERY_STAGE, "--dry-run")
    messages = re.findall(r"^Job \d+: (.*)\nrule (\w+): ", output, re.MULTILINE)
    assert {rule for _, rule in messages} >= {"prepare_data", "evaluate_ensemble", *AFTER_TRAINING}
    for message, rule in messages:
        assert "experiment e" in message or rule == "all"
        assert ("d=10 n=30" in message) == ("ensemble" in rule or rule == "estimate_mi")


def test_a_renamed_experiment_is_published_with_no_work(published_project):
    (projection,) = files("projection")
    assert rules(invoke(PLAIN, "-f", projection)) == {"sample_projection"}
    # Snakemake has now recorded that job's parameters, in which the experiment has its old name.
    assert rules(invoke(config(TINY_GAUSSIAN, name="new"))) == {"export_report", "all"}
    assert table_bytes("results/new") == table_bytes("results/e")


def test_all_that_follows_a_forced_file_is_recomputed(published_project):
    (ensemble,) = files("ensemble")
    for flags in (["-R", ensemble], ["-R", "train_ensemble"], ["-f", "all", ensemble]):
        assert rules(invoke(PLAIN, "-n", *flags)) == {"train_ensemble", *AFTER_TRAINING}
    assert rules(invoke(PLAIN, "-nF")) == {"sample_projection", "train_ensemble", *AFTER_TRAINING}


def test_forcing_one_cell_leaves_the_others(project, monkeypatch):
    raw = config(TINY_GAUSSIAN, d=[2, 3])
    run_here(raw, monkeypatch)
    output = invoke(raw, "-n", "-R", min(files("projection")))
    assert output.count("rule train_ensemble:") == output.count("rule estimate_mi:") == 1


def test_a_deleted_file_is_noticed_at_every_stage(published_project):
    order = [stage for stage in STAGES if files(stage)]
    for place, stage in enumerate(order):
        (path,) = files(stage)
        Path(path).rename("aside")
        following = {STAGES[later] for later in order[place:]}
        assert rules(invoke(PLAIN, "-n")) == {*following, "export_report", "all"}
        Path("aside").rename(path)


def test_looking_needs_no_lock_but_running_and_deleting_do(published_project):
    # A forked copy would share a lock that this process held under the same name.
    held = lock.FileLock("store/lock")
    with held:
        for flag in ("--summ", "--rulegr", "--dry-r"):
            invoke(PLAIN, flag)
        for flag in ("--keep-going", "--delete-all-output"):
            assert "is in use by" in invoke(PLAIN, flag, status=1)


def test_deleting_all_output_spares_what_another_project_uses(
    published_project, project, monkeypatch
):
    theirs = files()
    Path("mine").mkdir()
    monkeypatch.chdir("mine")
    Path("store").symlink_to(project / "store")
    raw = config(TINY_GAUSSIAN, d=[2, 3])
    run_here(raw, monkeypatch)
    assert files() > theirs
    assert "Keeping 3 files" in invoke(raw, "--delete-all-output")
    assert files() == theirs

    shutil.rmtree(project / "results/e")
    invoke(raw, "--delete-all-output")
    assert {Path(path).parent.name for path in files()} == {"tables", "figures"}


def test_finished_experiments_are_published_though_another_fails(published_project):
    # It passes the trial that planning makes, and fails in its job.
    Path("bad.py").write_text(
        "import os\ndef estimate(weights, points):\n"
        "    assert not os.environ.get('SLICEBOUND_PLAN'), 'broken'\n    return 0.0"
    )
    broken = TINY_GAUSSIAN | {"estimators": {"name": "custom", "factory": "bad.py:estimate"}}
    raw = {"experiments": {"good": TINY_GAUSSIAN, "bad": broken}}
    # The second time, no job of the good experiment is left to run.
    for own_job in (True, False):
        output = invoke(raw, "--keep-going", status=1)
        assert ("export_report" in rules(output)) == own_job
        assert table_bytes("results/good") == table_bytes("results/e")
        assert "good: a model trained" in output
        assert "The experiment bad did not finish." in output
        assert not Path("results/bad").exists()
        shutil.rmtree("results/good")
