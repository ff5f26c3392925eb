"""Remembered hashes are those that parsing gives, and never outlive their source."""

import shutil

import pytest

from slicebound.execution import hashed_code
from slicebound.store import fingerprint

MODULES = ["slicebound.stages.sample_projection"]


def test_a_new_process_parses_only_what_has_changed(project, monkeypatch):
    copy = shutil.copytree(fingerprint.PACKAGE, project / "slicebound")
    monkeypatch.setattr(fingerprint, "PACKAGE", copy)
    monkeypatch.setattr(fingerprint, "PARSED", {})
    parsed = fingerprint.package_code(MODULES)
    hashed_code.remember()

    fingerprint.PARSED.clear()
    hashed_code.recall()
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "_parse", lambda _: pytest.fail("parsed again"))
        assert fingerprint.package_code(MODULES) == parsed
    with (copy / "seeding.py").open("a") as file:
        file.write("EDITED = 1\n")
    assert fingerprint.package_code(MODULES) != parsed
