"""Damaged, replaced and unused artifacts."""

import errno
import os
import shutil
from pathlib import Path

import h5py
import pytest
import torch
from support import TINY_GAUSSIAN, compute_missing, config, plan_of, run_here, table_bytes

from slicebound import cli
from slicebound.errors import SliceboundError, StoreError
from slicebound.results.publish import publish
from slicebound.store import artifact, claims, fingerprint, lock

RAW = config(TINY_GAUSSIAN)


@pytest.fixture
def ensemble(published_project):
    return next(Path("store/ensemble").iterdir())


def names(store="store"):
    return {f"{path.parent.name}/{path.name}" for path in Path(store).glob("*/*.h5")}


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def flip_a_byte(path):
    with h5py.File(path) as file:
        offset = file["weights"].id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


def rewrite(path):
    with h5py.File(path, "r+") as file:
        file["weights"][0, 0, 0] = 7


def swap(path):
    shutil.copy(next(Path("store/projection").iterdir()), path)


@pytest.mark.parametrize("damage", [truncate, flip_a_byte, rewrite, swap])
def test_damage_stops_its_reader_and_repair_removes_what_followed(ensemble, damage, monkeypatch):
    before = table_bytes("results/e")
    assert cli.main(["verify"]) == 0
    damage(ensemble)
    with pytest.raises(StoreError, match=f"{ensemble} is damaged.*verify --repair"):
        compute_missing(plan_of(config(TINY_GAUSSIAN, estimators="ksg")))
    assert cli.main(["verify"]) == 1
    assert cli.main(["verify", "--repair"]) == 0
    assert {name.split("/")[0] for name in names()} == {"projection"}
    run_here(RAW, monkeypatch)
    assert table_bytes("results/e") == before


def test_a_newer_format_is_refused_by_name_and_never_removed(ensemble):
    with h5py.File(ensemble, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(StoreError, match=f"{ensemble} has format version 2.*Upgrade"):
        publish(plan_of(RAW), "e", Path("results/e"))
    assert cli.main(["verify", "--repair"]) == 1
    assert ensemble.exists()


def test_estimates_of_replaced_weights_are_not_published(ensemble):
    header, arrays = artifact.read(ensemble)
    ensemble.unlink()
    arrays["weights"] += 1
    artifact.write(Path("store"), header.recipe, arrays, header.inputs, header.provenance)
    with pytest.raises(StoreError, match="since been replaced"):
        publish(plan_of(RAW), "e", Path("results/e"))
    assert cli.main(["verify", "--repair"]) == 0
    assert {name.split("/")[0] for name in names()} == {"projection", "ensemble"}


def test_samples_that_cannot_be_drawn_again_are_noticed(ensemble, monkeypatch):
    monkeypatch.setattr("slicebound.seeding.zlib.crc32", lambda *_: 1)
    with pytest.raises(StoreError, match="cannot be drawn again"):
        compute_missing(plan_of(config(TINY_GAUSSIAN, estimators="ksg")))


def test_code_edited_after_planning_stores_nothing(project, monkeypatch):
    plan = plan_of(RAW)
    copy = shutil.copytree(fingerprint.PACKAGE, project / "slicebound")
    monkeypatch.setattr(fingerprint, "PACKAGE", copy)
    (copy / "training/learners/mean.py").write_text("EDITED = 1\n")
    with pytest.raises(SliceboundError, match="code changed during the run"):
        compute_missing(plan)
    assert {name.split("/")[0] for name in names()} == {"projection"}


def test_a_read_only_store_is_a_clear_error(ensemble, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(os, "open", refuse)
    with pytest.raises(StoreError, match="Cannot write store: Read-only file system"):
        lock.acquire(Path("store"))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_an_unusable_gpu_is_an_error_under_cuda_and_a_warning_under_auto(
    project, monkeypatch, capsys
):
    with pytest.raises(SliceboundError, match="no CUDA device on this node"):
        compute_missing(plan_of(config(top={"device": "cuda"})))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    run_here(config(estimators=[]), monkeypatch)
    assert "given a GPU that torch" in capsys.readouterr().out
    assert "given a GPU that torch" in Path("results/e/summary.txt").read_text()


def test_a_results_folder_that_is_not_ours_is_kept(project, monkeypatch):
    Path("results/e").mkdir(parents=True)
    Path("results/e/thesis.tex").write_text("years of work")
    run_here(RAW, monkeypatch)
    assert [path.read_text() for path in Path("results").glob("*/thesis.tex")] == ["years of work"]


def test_prune_lists_then_deletes_and_spares_other_projects(project, monkeypatch, capsys):
    store = project / "shared"

    def use(folder, d):
        (project / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(project / folder)
        raw = config(TINY_GAUSSIAN, d=d, top={"store": str(store)})
        run_here(raw, monkeypatch)
        return set(plan_of(raw).jobs)

    def prune(*arguments):
        assert cli.main(["prune", "--store", str(store), *arguments]) == 0
        return names(store)

    theirs, old, ours = use("theirs", 1), use("ours", 2), use("ours", 3)
    capsys.readouterr()
    assert prune() == theirs | old | ours
    listed = capsys.readouterr().out
    assert {name for name in theirs | old | ours if name in listed} == old
    claims.record(store, Path("results/e"), old, finished=False)
    assert prune("--delete") == theirs | old | ours
    use("ours", 3)
    assert prune("--delete") == theirs | ours
    (project / "theirs").rename(project / "unmounted")
    assert prune("--delete") == theirs | ours
    assert prune("--delete", "--forget", str(project / "theirs/results/e")) == ours
    shutil.rmtree("results/e")
    assert prune("--delete") == set()
