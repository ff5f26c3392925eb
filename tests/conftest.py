import compileall
import gc
import sys
from functools import cache
from importlib import metadata

import pytest
from certified import probe_here
from threadpoolctl import threadpool_limits

from slicebound.plan import probing
from slicebound.store import fingerprint
from slicebound.usercode import scope

ASK = probing.ask


def pytest_configure():
    """Each process that a test starts would compile the package, where bytecode is not written."""
    compileall.compile_dir(fingerprint.PACKAGE, quiet=2)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The garbage collector would search the libraries' objects again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """Tests run side by side, and small products only lose from threads."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True, scope="session")
def probe_in_this_process():
    with pytest.MonkeyPatch.context() as patch:
        probe_here(patch)
        yield


@pytest.fixture(autouse=True, scope="session")
def installed_code_is_read_once():
    """Every plan and job reads it again. A test that edits the package does so in a copy."""
    installed, read = fingerprint.PACKAGE, fingerprint._package_closure
    once = cache(read)

    def closure(modules, unhashed):
        return (once if installed == fingerprint.PACKAGE else read)(tuple(modules), tuple(unhashed))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fingerprint, "_package_closure", closure)
        for name in ("version", "packages_distributions"):
            patch.setattr(metadata, name, cache(getattr(metadata, name)))
        yield


@pytest.fixture(autouse=True, scope="session")
def collected_files_are_no_users_code():
    """Or each call of a user's function would look up and hide every one of them."""
    tests = [name for name in sys.modules if name.rpartition(".")[2].startswith("test_")]
    scope._library_modules.update(tests)


@pytest.fixture
def probe_in_its_own_process(monkeypatch):
    """As in a real run."""
    monkeypatch.setattr(probing, "ask", ASK)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
