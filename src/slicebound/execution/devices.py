"""Choose the device for a job, and spread the concurrent jobs of one machine over its GPUs."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from slicebound.errors import RAN_ON_CPU, SliceboundError

VISIBLE = "CUDA_VISIBLE_DEVICES"
NO_GPU = ("", "-1", "NoDevFiles")
# It exists wherever NVIDIA's driver is loaded on Linux.
DRIVER = Path("/dev/nvidiactl")
# A job spends much of its time on the host, so a large card serves several. Training sizes its
# chunks for a quarter of the card.
MOST_JOBS_ON_A_GPU, BYTES_FOR_A_JOB = 4, 6e9

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Card:
    """`index` is torch's, and `key` is the same in every process of the machine."""

    index: int
    name: str
    key: str
    jobs: int


@contextmanager
def held(wanted: str) -> Iterator[tuple[str, list[str]]]:
    """The torch device for auto, cpu or cuda, and any warning that the user should see.

    It waits for a place on the least busy GPU that works, and makes that one torch's "cuda".
    """
    if wanted == "cpu":
        yield "cpu", []
        return
    cards, faults = _cards()
    while cards:
        turns = range(MOST_JOBS_ON_A_GPU)
        places = {f"{one.key}-{turn}": one for turn in turns for one in cards if turn < one.jobs}
        with _first_free(places) as card:
            if not (fault := _fault(card)):
                print(f"GPU {card.index}: {card.name}")
                yield "cuda", []
                return
        print(fault)
        faults.append(fault)
        cards.remove(card)
    yield "cpu", _without_gpu(wanted, faults)


@contextmanager
def own_gpu(count: int) -> Iterator[None]:
    """Hold one of the machine's first `count` GPUs alone, and hide the others from this process."""
    visible = os.environ.get(VISIBLE, ",".join(map(str, range(count))))
    if visible in NO_GPU:
        yield
        return
    with _first_free({name: name for name in _entries(visible)[:count]}) as device:
        os.environ[VISIBLE] = device
        yield


def obstacle() -> str:
    """Why no job here could use a GPU, as the end of a sentence, or "" if one could."""
    cards, faults = _cards()
    for card in cards:
        if not (fault := _fault(card)):
            return ""
        faults.append(fault)
    return faults[0] if faults else "torch finds no CUDA device here"


def _cards() -> tuple[list[Card], list[str]]:
    """The GPUs that torch lists, or what went wrong in listing them."""
    import torch

    if not torch.cuda.is_available():
        return [], []
    cards, entries = [], dict(enumerate(_entries(os.environ.get(VISIBLE, ""))))
    try:
        for index in range(torch.cuda.device_count()):
            facts, entry = torch.cuda.get_device_properties(index), entries.get(index, "")
            # The parts of a divided card have names of their own, and may share its UUID.
            key = entry if entry.startswith("MIG-") else str(facts.uuid)
            jobs = min(MOST_JOBS_ON_A_GPU, max(1, int(facts.total_memory / BYTES_FOR_A_JOB)))
            cards.append(Card(index, facts.name, key, jobs))
    except Exception as error:
        return [], [f"torch {torch.__version__} cannot start CUDA ({_first_line(error)})"]
    return cards, []


def _fault(card: Card) -> str:
    """torch lists a card that its build has no code for, and fails only at the first operation."""
    import torch

    try:
        torch.cuda.set_device(card.index)
        _try_out("cuda")
    except Exception as error:
        return f"torch {torch.__version__} cannot use the {card.name} ({_first_line(error)})"
    return ""


def _try_out(device: str) -> None:
    """torch's own kernels, cuBLAS and cuDNN each support their own range of cards."""
    import torch

    ones = torch.ones(2, 2, 4, 4, device=device)
    torch.conv2d(ones @ ones, ones).sum().item()


def _without_gpu(wanted: str, faults: list[str]) -> list[str]:
    import torch

    advice = "Install a build of torch that suits the card and its driver"
    if wanted == "cuda":
        cause = faults[0] if faults else "torch finds no CUDA device on this node"
        raise SliceboundError(
            f"device is cuda, and {cause}. Check the job's GPU request. {advice}, or set "
            "device: auto."
        )
    if faults:
        return [f"{RAN_ON_CPU}, since {faults[0]}. {advice}, or set device: cpu."]
    if VISIBLE in os.environ and os.environ[VISIBLE] not in NO_GPU:
        subject = "A job was given a GPU"
    elif VISIBLE not in os.environ and DRIVER.exists():
        subject = "A job's machine has a GPU"
    else:
        return []
    return [
        f"{subject} that torch {torch.__version__} cannot use; it ran on the CPU. {advice} "
        "(with conda, set device: cuda), or set device: cpu."
    ]


@contextmanager
def _first_free(places: Mapping[str, Choice]) -> Iterator[Choice]:
    """Hold the first place that no other process of this user holds, once there is one.

    The locks lie on the machine's own disk: a project may be shared between machines, or lie where
    there is no flock.
    """
    folder = Path(tempfile.gettempdir(), f"slicebound-gpus-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    has_waited = False
    while True:
        for name, choice in places.items():
            try:
                holding = FileLock(folder / f"{name.replace('/', '_')}.lock").acquire(timeout=0)
            except Timeout:
                continue
            with holding:
                yield choice
            return
        if not has_waited:
            print("Waiting for other jobs to leave a GPU.", flush=True)
        has_waited = True
        time.sleep(0.2)


def _entries(visible: str) -> list[str]:
    return [name.strip() for name in visible.split(",") if name.strip()]


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
