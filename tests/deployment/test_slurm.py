"""The shipped Slurm profile, against a real one-node Slurm."""

import os
import re
import shutil
import subprocess
import time
import zipfile
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from deployment.projects import (
    CHECKOUT,
    CLOSED_FORM,
    NETWORK,
    PATIENCE,
    SLICEBOUND,
    run,
    write_config,
    write_table,
)
from support import plan_of

from slicebound.config.load import read_file
from slicebound.execution.runner import compute
from slicebound.pipeline import resources

pytestmark = pytest.mark.slurm

PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
NO_ACCOUNTING = ("slurm-no-account", "slurm-status-command")
ON_SLURM = [
    *SLICEBOUND,
    "run",
    "--profile=site",
    "--slurm-init-seconds-before-status-checks=2",
    "--seconds-between-status-checks=2",
]
MINE = {"name": "mine", "indices": 1, "epochs": 2, "gpu": True}
CERTIFIED = {
    "data": {"name": "table", "path": "rows.csv", "target": "kind", "sampling": "all"},
    "model": {"name": "mlp", "hidden": []},
    "d": 4,
    "train": {"epochs": 20, "posterior": {}},
    "certificate": {"options": 1},
}
CONFIG = {
    "experiments": {
        "network": NETWORK | {"sweep": {"train.learning_rate": [0.01, 0.1]}},
        "certified": CERTIFIED,
        "mean": CLOSED_FORM | {"runs_per_projection": 20, "estimators": ["exact", MINE]},
    }
}
GREEDY_ONCE = """
import os, pathlib, time
import torch

def build():
    marker = pathlib.Path("tried")
    if "SLURM_JOB_ID" in os.environ and not marker.exists():
        marker.touch()
        ballast = b"x" * 1_500_000_000
        time.sleep(200)
    return torch.nn.Linear(4, 3)
"""


@dataclass
class Cluster:
    enter: list[str]

    def command(self, command, folder):
        return [*self.enter, f"--wd={folder}", *command]

    def run(self, command, folder=Path("/")):
        return run(self.command(command, folder), folder)

    def jobs(self, folder):
        """Slurm's own records of the jobs submitted from a folder, oldest first."""
        lines = self.run(["scontrol", "--oneliner", "show", "job"]).splitlines()
        ours = [line for line in lines if f" WorkDir={folder} " in line]
        jobs = [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in ours]
        return sorted(jobs, key=lambda job: int(job["JobId"]))

    def set_partitions(self, state):
        for name in ("cpu", "gpu"):
            self.run(["scontrol", "update", f"PartitionName={name}", f"State={state}"])


def obstacle():
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=path)]:
        return f"{', '.join(missing)} not installed"
    if subprocess.run(["unshare", "--net", "--mount", "--uts", "true"], check=False).returncode:
        return "cannot make namespaces, which needs root"
    return None


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if reason := obstacle():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"No Slurm: {reason}.")
    folder = tmp_path_factory.mktemp("slurm")
    command = ["bash", Path(__file__).with_name("one_node_slurm.sh"), folder]
    # Leaving the block closes the script's input, which stops the cluster.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as script:
        ready = script.stdout.readline().decode()
        assert ready.startswith("ready"), [log.read_text() for log in folder.glob("*.log")]
        yield Cluster(["nsenter", f"--target={ready.split()[1]}", "--net", "--mount", "--uts"])


def write_profile(folder, *keys):
    """The shipped profile, with the commented lines for these keys switched on."""
    text = (CHECKOUT / "profiles/slurm/profile.yaml").read_text()
    for key in (*NO_ACCOUNTING, *keys):
        text, count = re.subn(rf"^( *)# ({key}:)", r"\1\2", text, flags=re.MULTILINE)
        assert count == 1
    (folder / "site").mkdir()
    (folder / "site/profile.yaml").write_text(text)


def rule_and_digest(job):
    return re.fullmatch(r"rule_(\w+)_wildcards_(\w+)", job["Comment"]).groups()


def log_of(job, folder):
    rule, digest = rule_and_digest(job)
    return (folder / "logs" / rule / f"{digest}.log").read_text()


def tables(folder):
    return {path.relative_to(folder): path.read_text() for path in folder.glob("results/*/*.csv")}


def prepare_inputs(folder):
    """Compute the data and the projections here, and return the jobs that are left to Slurm."""
    with chdir(folder):
        plan = plan_of(read_file(Path("config/config.yaml")))
        for job in plan.jobs.values():
            if job.stage in ("dataset", "projection"):
                compute(job, plan.store)
    return [job for job in plan.jobs.values() if job.stage == "ensemble"]


def request(job):
    """Megabytes, minutes and the partition, from Slurm's record."""
    hours, minutes, _ = map(int, job["TimeLimit"].split(":"))
    return int(job["MinMemoryNode"][:-1]), 60 * hours + minutes, job["Partition"]


def planned(job):
    partition = "cpu" if job.device == "cpu" else "gpu"
    return resources.memory_mb(job, 1), resources.minutes(job, 1), partition


@pytest.fixture(scope="module")
def finished(cluster, tmp_path_factory):
    """A project run on Slurm, whose config was broken before any queued job could start."""
    folder = tmp_path_factory.mktemp("a project ")
    config = write_config(folder, CONFIG)
    write_table(folder / "rows.csv")
    write_profile(folder)
    cluster.set_partitions("DOWN")
    output = folder / "output.txt"
    with output.open("w") as file:
        process = subprocess.Popen(
            cluster.command(ON_SLURM, folder), stdin=subprocess.DEVNULL, stdout=file, stderr=file
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while not (queued := cluster.jobs(folder)):
            assert process.poll() is None, output.read_text()
            assert time.monotonic() < deadline, output.read_text()
            time.sleep(0.5)
        assert {job["JobState"] for job in queued} == {"PENDING"}
        (folder / "status.txt").write_text(run([*SLICEBOUND, "status"], folder))
        config.write_text("experiments: {half an edit")
        cluster.set_partitions("UP")
        assert process.wait(PATIENCE) == 0, output.read_text()
    finally:
        process.kill()
        process.wait()
        cluster.set_partitions("UP")
    write_config(folder, CONFIG)
    return folder


def test_no_job_fails_for_the_edited_config_or_for_memory(cluster, finished):
    states = [job["JobState"] for job in cluster.jobs(finished)]
    assert states == ["COMPLETED"] * len(list(finished.glob("store/*/*.h5")))


def test_only_the_networks_and_mine_get_a_gpu(cluster, finished):
    on_gpu, on_cpu = [], []
    for job in cluster.jobs(finished):
        log = log_of(job, finished)
        asked = job.get("TresPerJob", "") + job.get("TresPerNode", "")
        given = re.search(r"CUDA_VISIBLE_DEVICES=[01]\n", log)
        assert ("gpu" in asked) == bool(given) == (job["Partition"] == "gpu"), job
        (on_gpu if given else on_cpu).append(log.splitlines()[0])
    mine, certified, *swept = sorted(on_gpu)
    assert re.match(r"estimate_mi mean\b.*\bmine\b", mine)
    assert certified.startswith("train_ensemble certified")
    assert [title.split()[:2] for title in swept] == [["train_ensemble", "network"]] * 2
    assert any(title.startswith("train_ensemble mean") for title in on_cpu)
    assert any(title.startswith("estimate_mi mean") for title in on_cpu)


def test_the_tables_equal_a_local_runs(finished, tmp_path):
    write_config(tmp_path, CONFIG)
    write_table(tmp_path / "rows.csv")
    run([*SLICEBOUND, "run", "--cores=2"], tmp_path)
    assert {path.parent.name for path in tables(tmp_path)} == CONFIG["experiments"].keys()
    assert tables(finished) == tables(tmp_path)


def test_status_follows_the_queue(finished):
    during = " ".join((finished / "status.txt").read_text().split())
    assert re.search(r"A run has been under way.*0 of \d+ jobs done.*Waiting in the queue", during)
    assert run([*SLICEBOUND, "status"], finished).count("published") == len(CONFIG["experiments"])


def test_the_sweep_and_the_certificate_are_published_and_can_be_packed(finished):
    risks = pd.read_csv(finished / "results/network/risks.csv")
    assert set(risks["train.learning_rate"]) == {0.01, 0.1}
    run([*SLICEBOUND, "check", "results/certified/certificate", "--data=rows.csv"], finished)
    run([*SLICEBOUND, "archive", "--out=study.zip"], finished)
    packed = {name for name in zipfile.ZipFile(finished / "study.zip").namelist() if ".h5" in name}
    assert packed == {str(path.relative_to(finished)) for path in finished.glob("store/*/*.h5")}


def test_a_rerun_submits_nothing(cluster, finished):
    before, published = len(cluster.jobs(finished)), tables(finished)
    shutil.rmtree(finished / "results")
    cluster.run(ON_SLURM, finished)
    assert len(cluster.jobs(finished)) == before
    assert tables(finished) == published


def test_a_gres_job_killed_for_memory_is_retried_with_more(cluster, tmp_path):
    (tmp_path / "model.py").write_text(GREEDY_ONCE)
    greedy = NETWORK | {"model": {"name": "custom", "factory": "model.py:build"}}
    write_config(tmp_path, {"experiments": {"greedy": greedy}})
    write_profile(tmp_path, "gpu_job_gpu", "gpu_job_gres")
    prepare_inputs(tmp_path)
    # Without the gigabytes for CUDA, which the job would otherwise have to fill.
    smaller = "--set-resources=train_ensemble:mem_mb=1200*attempt"
    cluster.run([*ON_SLURM, smaller, "--", "ensembles"], tmp_path)

    killed, retried = [job for job in cluster.jobs(tmp_path) if job["Partition"] == "gpu"]
    assert killed["Comment"] == retried["Comment"]
    assert "exceeded memory limit" in Path(killed["StdOut"]).read_text().lower()
    assert retried["JobState"] == "COMPLETED"
    assert request(retried)[0] == 2 * request(killed)[0]
    assert request(retried)[1] == 2 * request(killed)[1]
    assert "gpu" in retried["TresPerNode"]
    assert "TresPerJob" not in retried
    assert re.search(r"CUDA_VISIBLE_DEVICES=[01]\n", log_of(retried, tmp_path))


def test_an_array_holds_only_jobs_with_one_request(cluster, tmp_path):
    sizes = CLOSED_FORM | {"n": [20, 21, 20_000], "runs_per_projection": 100}
    write_config(tmp_path, {"experiments": {"mean": sizes, "network": NETWORK | {"d": [2, 3]}}})
    write_profile(tmp_path)
    jobs = prepare_inputs(tmp_path)
    arrays = [
        "--slurm-array-jobs=all",
        "--slurm-disable-memory-fudge",
        "--slurm-keep-successful-logs",
    ]
    cluster.run([*ON_SLURM, "ensembles", *arrays], tmp_path)

    submitted = cluster.jobs(tmp_path)
    assert {job["JobState"] for job in submitted} == {"COMPLETED"}
    assert sorted(map(request, submitted)) == sorted(map(planned, jobs))
    assert len(set(map(planned, jobs))) == 3
    assert sorted(job.get("ArrayTaskId", "") for job in submitted) == ["", "1", "1", "2", "2"]
    # A task that ran inside another's command would name that one's file too.
    logs = [log.read_text() for log in tmp_path.glob(".snakemake/slurm_logs/**/*.log")]
    named = [set(re.findall(r"ensemble/\w+\.h5", log)) for log in logs]
    assert sorted(map(sorted, named)) == sorted([job.name] for job in jobs)


def test_a_group_adds_up_its_jobs_and_goes_where_the_gpus_are(cluster, tmp_path):
    write_config(tmp_path, {"experiments": {"mean": CLOSED_FORM, "network": NETWORK}})
    write_profile(tmp_path)
    jobs = prepare_inputs(tmp_path)
    groups = ["--groups=train_ensemble=both", "--group-components=both=2"]
    cluster.run([*ON_SLURM, "ensembles", *groups], tmp_path)

    (group,) = cluster.jobs(tmp_path)
    megabytes, minutes, _ = zip(*map(planned, jobs), strict=True)
    assert request(group) == (sum(megabytes), max(minutes), "gpu")
    assert (group["JobState"], group["NumCPUs"]) == ("COMPLETED", "2")
    assert all((tmp_path / "store" / job.name).exists() for job in jobs)
