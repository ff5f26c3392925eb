"""Which GPU a job takes, on a machine whose cards are made up, and what it asks a scheduler for."""

import tempfile
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import torch
from support import TINY_GAUSSIAN, config, plan_of

from slicebound.errors import SliceboundError
from slicebound.execution import devices
from slicebound.pipeline import resources

NO_CODE = "CUDA error: no kernel image is available for execution on the device\nMore advice."


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Append (name, gigabytes) to `cards`. One named "old" fails as soon as it computes."""
    state = SimpleNamespace(cards=[], current=0)

    def properties(index):
        name, gigabytes = state.cards[index]
        return SimpleNamespace(name=name, uuid=f"uuid-{name}", total_memory=gigabytes * 1e9)

    def try_out(device):
        if state.cards[state.current][0] == "old":
            raise RuntimeError(NO_CODE)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.delenv(devices.VISIBLE, raising=False)
    monkeypatch.setattr(devices, "DRIVER", tmp_path / "driver")
    monkeypatch.setattr(devices, "_try_out", try_out)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(state.cards))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(state.cards))
    monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
    monkeypatch.setattr(torch.cuda, "set_device", lambda index: setattr(state, "current", index))
    return state


def test_the_trial_of_a_card_is_valid_torch():
    devices._try_out("cpu")


def test_jobs_fill_the_cards_evenly_and_a_small_card_takes_fewer(machine):
    machine.cards += [("large", 80), ("small", 8), ("middle", 16)]
    with ExitStack() as jobs:
        taken = []
        for _ in range(7):
            assert jobs.enter_context(devices.held("auto")) == ("cuda", [])
            taken.append(machine.current)
    assert taken == [0, 1, 2, 0, 2, 0, 0]


def test_a_job_waits_while_every_card_is_full(machine):
    machine.cards.append(("small", 8))
    entered = threading.Event()

    def second():
        with devices.held("cuda"):
            entered.set()

    thread = threading.Thread(target=second)
    with devices.held("cuda"):
        thread.start()
        assert not entered.wait(0.3)
    thread.join(60)
    assert entered.is_set()


def test_parts_of_a_divided_card_do_not_wait_for_each_other(machine, monkeypatch):
    machine.cards.append(("divided", 5))
    monkeypatch.setattr(devices.time, "sleep", lambda _: pytest.fail("it waited"))
    with ExitStack() as jobs:
        for part in ("MIG-a", "MIG-b"):
            monkeypatch.setenv(devices.VISIBLE, part)
            assert jobs.enter_context(devices.held("cuda"))[0] == "cuda"


def test_a_card_that_torch_has_no_code_for_is_passed_over(machine):
    machine.cards += [("old", 8), ("new", 8)]
    assert devices.obstacle() == ""
    with devices.held("cuda") as chosen:
        assert (chosen, machine.current) == (("cuda", []), 1)


def test_with_only_such_a_card_auto_takes_the_cpu_and_cuda_stops(machine):
    machine.cards.append(("old", 8))
    cause = (
        "cannot use the old (CUDA error: no kernel image is available for execution on the device)"
    )
    assert devices.obstacle().endswith(cause)
    with devices.held("auto") as (device, (warning,)):
        assert device == "cpu"
        assert cause in warning
    with pytest.raises(SliceboundError, match="no kernel image"), devices.held("cuda"):
        pass


def test_an_error_of_the_job_is_not_blamed_on_the_card(machine):
    machine.cards.append(("new", 8))
    with pytest.raises(ZeroDivisionError), devices.held("auto"):
        raise ZeroDivisionError


def test_a_driver_that_torch_cannot_use_is_mentioned_unless_the_gpus_are_hidden(
    machine, monkeypatch
):
    def warnings():
        with devices.held("auto") as (_, found):
            return found

    assert warnings() == []
    devices.DRIVER.touch()
    assert "machine has a GPU that torch" in warnings()[0]
    monkeypatch.setenv(devices.VISIBLE, "")
    assert warnings() == []


def requests(stage, *base, **changes):
    """Megabytes and minutes under cpu, auto and cuda."""
    found = []
    for device in ("cpu", "auto", "cuda"):
        jobs = plan_of(config(*base, top={"device": device}, **changes)).jobs.values()
        job = next(job for job in jobs if job.stage == stage)
        found.append((resources.memory_mb(job, 1), resources.minutes(job, 1)))
    return found


def test_a_gpu_job_asks_for_cudas_host_memory_and_a_closed_form_does_not():
    cpu, auto, cuda = requests("ensemble")
    assert auto[0] == cuda[0] > cpu[0] + 2000
    assert len(set(requests("ensemble", TINY_GAUSSIAN))) == 1


def test_many_tiny_steps_get_more_time_on_a_gpu():
    steps = {"epochs": 10_000, "batch_size": 1}
    cpu, auto, cuda = requests("ensemble", train=steps, runs_per_projection=1, estimators=[])
    assert auto[1] == cuda[1] > 5 * cpu[1]


def test_heavy_arithmetic_gets_less_time_only_where_a_gpu_is_certain():
    wide = {"name": "mlp", "hidden": [500, 500]}
    cpu, auto, cuda = requests(
        "ensemble", model=wide, runs_per_projection=500, train={"epochs": 2000}
    )
    assert auto[1] == cpu[1] > 2 * cuda[1]


def test_only_long_scoring_asks_for_a_gpu():
    grids = {"quantize": {"levels": [4]}}
    assert len(set(requests("evaluation", **grids))) == 1
    wide = {"name": "mlp", "hidden": [500, 500]}
    cpu, auto, _ = requests("evaluation", model=wide, runs_per_projection=500, **grids)
    assert auto[0] > cpu[0]
