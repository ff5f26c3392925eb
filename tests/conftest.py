import compileall
import gc
import shutil
import sys
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path

import pytest
from certified import probe_here
from support import ROOT, TINY_GAUSSIAN, config, no_figures, run_here
from threadpoolctl import ThreadpoolController, threadpool_limits

from slicebound.execution import runner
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
def thread_pools_are_found_once():
    """Every job searches all loaded libraries for them, though only an import can add one."""
    pools = lru_cache(1)(lambda modules: ThreadpoolController())

    def limits(threads):
        return pools(len(sys.modules)).limit(limits=threads)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "threadpool_limits", limits)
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
    for name, module in list(sys.modules.items()):
        place = Path(scope._location(module))
        if place.is_relative_to(ROOT / "tests") or place.is_relative_to(ROOT / "bench"):
            scope._library_modules.add(name)


@pytest.fixture(autouse=True)
def users_code_ends_with_its_test():
    """As it would with its job. It would slow every later call of a user's function."""
    newest = next(reversed(sys.modules))
    yield
    if newest != next(reversed(sys.modules)):
        for name in sys.modules.keys() - scope._library_modules:
            if name.startswith("slicebound_user_"):
                del sys.modules[name]


@pytest.fixture
def probe_in_its_own_process(monkeypatch):
    """As in a real run."""
    monkeypatch.setattr(probing, "ask", ASK)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def finished_project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("finished"))
        run_here(config(TINY_GAUSSIAN), patch)
    return folder


@pytest.fixture
def published_project(finished_project, project, monkeypatch):
    """A working directory that has published TINY_GAUSSIAN as `e`, with no pictures."""
    no_figures(monkeypatch)
    shutil.copytree(finished_project, project, dirs_exist_ok=True)
