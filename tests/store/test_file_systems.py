"""File systems that fail for a moment, or that have no flock."""

import errno
import fcntl
import io
import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from slicebound import cli
from slicebound.errors import StoreError
from slicebound.store import artifact, lock

HOLDING = """
import pathlib, sys
from slicebound.store import lock
held = lock.acquire(pathlib.Path("store"))
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture
def ensemble(published_project):
    return next(Path("store/ensemble").iterdir())


def files():
    return {*Path("store").glob("*/*")}


def fail(code):
    raise OSError(code, os.strerror(code))


def break_reads(monkeypatch, target, fault, when):
    """The reads of `target` whose number satisfies `when` give `fault` of the true bytes."""
    real, count = Path.open, itertools.count()

    class Flaky(io.BytesIO):
        def read(self, size=-1):
            data = super().read(size)
            return fault(data) if when(next(count)) else data

        def readinto(self, buffer):
            data = self.read(len(buffer))
            memoryview(buffer)[: len(data)] = data
            return len(data)

    def opened(path, *arguments, **options):
        if path != target:
            return real(path, *arguments, **options)
        with real(path, "rb") as file:
            return Flaky(file.read())

    monkeypatch.setattr(Path, "open", opened)
    return count


def break_call(monkeypatch, method, target, code):
    real = getattr(Path, method)

    def broken(path, *arguments, **options):
        return fail(code) if path == target else real(path, *arguments, **options)

    monkeypatch.setattr(Path, method, broken)


@pytest.mark.parametrize(
    "fault",
    [lambda _: fail(errno.ESTALE), lambda _: fail(errno.EIO), lambda data: data[: len(data) // 2]],
    ids=["stale", "input_output", "short"],
)
def test_repair_keeps_a_file_whose_reads_keep_failing(ensemble, monkeypatch, capsys, fault):
    before = files()
    break_reads(monkeypatch, ensemble, fault, when=lambda number: True)
    assert cli.main(["verify", "--repair"]) == 1
    assert f"Cannot read {ensemble}" in capsys.readouterr().out
    assert files() == before


@pytest.mark.parametrize("method", ["open", "stat"])
@pytest.mark.parametrize("code", [errno.ESTALE, errno.EMFILE, errno.EACCES])
def test_repair_keeps_a_file_that_cannot_be_opened(ensemble, monkeypatch, capsys, method, code):
    before = files()
    with monkeypatch.context() as patch:
        break_call(patch, method, ensemble, code)
        assert cli.main(["verify", "--repair"]) == 1
    assert f"Cannot read {ensemble}: {os.strerror(code)}" in capsys.readouterr().out
    assert files() == before


@pytest.mark.parametrize("fault", [lambda _: fail(errno.ESTALE), lambda data: bytes(len(data))])
def test_one_bad_read_anywhere_is_ridden_out(ensemble, monkeypatch, fault):
    with monkeypatch.context() as patch:
        count = break_reads(patch, ensemble, fault, when=lambda number: False)
        checksum = artifact.read(ensemble)[0].checksum
    reads = next(count)
    assert reads > 10
    for bad in range(reads):
        with monkeypatch.context() as patch:
            break_reads(patch, ensemble, fault, when=bad.__eq__)
            assert artifact.read(ensemble)[0].checksum == checksum


@pytest.mark.parametrize("code", [errno.ESTALE, errno.EACCES])
def test_prune_deletes_nothing_if_it_cannot_see_the_claims(ensemble, monkeypatch, capsys, code):
    before = files()
    with monkeypatch.context() as patch:
        break_call(patch, "iterdir", Path("store/claims"), code)
        with pytest.raises(SystemExit):
            cli.main(["prune", "--delete"])
    assert "Cannot read store/claims" in capsys.readouterr().err
    assert files() == before


def test_prune_spares_results_that_it_cannot_look_at(ensemble, monkeypatch, capsys):
    before = files()
    break_call(monkeypatch, "stat", Path("results/e").resolve(), errno.ESTALE)
    assert cli.main(["prune", "--delete"]) == 0
    assert "cannot be seen" in capsys.readouterr().out
    assert files() == before


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_the_message_gives_a_way_on(project, monkeypatch, code):
    monkeypatch.setattr(fcntl, "flock", lambda *_: fail(code))
    store = Path("store")
    with pytest.raises(StoreError, match=r"cannot lock files.*the empty file store/no-flock"):
        lock.acquire(store)
    Path("store/no-flock").touch()
    held = lock.acquire(store)
    assert f"pid {os.getpid()}" in lock.holder(store)
    held.release()
    assert lock.holder(store) is None


@pytest.mark.parametrize("marker", [False, True])
def test_either_lock_keeps_a_second_process_out_until_the_first_ends(project, marker):
    store = Path("store")
    store.mkdir()
    if marker:
        Path("store/no-flock").touch()
    assert lock.holder(store) is None
    command = [sys.executable, "-c", HOLDING]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        assert f"pid {first.pid}" in lock.holder(store)
        with pytest.raises(StoreError, match=f"in use by .*pid {first.pid}") as refusal:
            lock.acquire(store)
        assert ("has died, delete" in str(refusal.value)) == marker
    assert lock.holder(store) is None
    lock.acquire(store).release()
