"""Concurrent jobs on one machine get distinct GPUs."""

import os
import tempfile

import pytest
from deployment.projects import CHECKOUT, NETWORK, SLICEBOUND, run, write_config

from slicebound.execution import devices

# Each training job signs in with its device, and waits for the other, so they surely overlap.
MEETING = """
import os, pathlib, time
import torch

def build():
    device = os.environ.get("CUDA_VISIBLE_DEVICES")
    if device is not None:
        pathlib.Path(f"met-{os.getpid()}").write_text(device)
        deadline = time.monotonic() + 300
        while len(list(pathlib.Path().glob("met-*"))) < 2:
            assert time.monotonic() < deadline, "the other job never started"
            time.sleep(0.1)
    return torch.nn.Linear(4, 3)
"""


@pytest.fixture(autouse=True)
def own_machine(tmp_path, monkeypatch):
    """The locks on the devices lie in the temporary folder."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.mark.slow
def test_the_profile_gives_concurrent_jobs_distinct_devices(tmp_path, monkeypatch):
    monkeypatch.delenv(devices.VISIBLE, raising=False)
    (tmp_path / "model.py").write_text(MEETING)
    two_jobs = NETWORK | {"d": [2, 3], "model": {"name": "custom", "factory": "model.py:build"}}
    write_config(tmp_path, {"experiments": {"pair": two_jobs}})
    profile = CHECKOUT / "profiles/workstation"
    run([*SLICEBOUND, "run", f"--profile={profile}", "--cores=2", "ensembles"], tmp_path)
    assert sorted(path.read_text() for path in tmp_path.glob("met-*")) == ["0", "1"]


def test_devices_come_from_the_users_list_and_are_given_back(monkeypatch):
    listed = "GPU-b, 7,3"
    for _ in range(2):
        monkeypatch.setenv(devices.VISIBLE, listed)
        with devices.own_gpu(3):
            assert os.environ[devices.VISIBLE] == "GPU-b"
            monkeypatch.setenv(devices.VISIBLE, listed)
            with devices.own_gpu(3):
                assert os.environ[devices.VISIBLE] == "7"


@pytest.mark.parametrize("hidden", ["", "-1"])
def test_hidden_devices_stay_hidden(monkeypatch, hidden):
    monkeypatch.setenv(devices.VISIBLE, hidden)
    with devices.own_gpu(2):
        assert os.environ[devices.VISIBLE] == hidden
