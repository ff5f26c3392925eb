"""Every way of importing the user's own code, and that an edit to it is never missed."""

import compileall
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from support import TINY_GAUSSIAN, compute_missing, config, plan_of, run_here

from slicebound.errors import InputError, SliceboundError
from slicebound.plan import probing
from slicebound.reader import read_ensemble
from slicebound.usercode import functions, libraries

ON_PATH = "import sys; sys.path.insert(0, 'lib')\n"
BY_PATH = (
    "import importlib.util as u\nspec = u.spec_from_file_location('h', 'lib/knob.py')\n"
    "knob = u.module_from_spec(spec); spec.loader.exec_module(knob)\n"
)


def write(**files):
    """`a__b="text"` writes a/b.py."""
    for name, text in files.items():
        path = Path(name.replace("__", "/") + ".py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def estimator(top, value):
    write(own__entry=f"{top}\ndef f(weights, points):\n    return {value}\n")
    return config(TINY_GAUSSIAN, estimators={"name": "custom", "factory": "own/entry.py:f"})


def reported(raw, monkeypatch):
    return set(run_here(raw, monkeypatch)["information"]["mi"])


@pytest.mark.parametrize(
    ("place", "top", "value"),
    [
        ("lib__knob", ON_PATH + "import knob", "knob.VALUE"),
        ("knob", "import knob", "knob.VALUE"),
        ("../outside__kit__knob", "from kit import knob", "knob.VALUE"),
        ("lib__knob", BY_PATH, "knob.VALUE"),
        ("lib__knob", "exec(open('lib/knob.py').read())", "VALUE"),
        ("own__knob", "import importlib", "importlib.import_module('kn' + 'ob').VALUE"),
        ("lib__knob", "import runpy", "runpy.run_path('lib/knob.py')['VALUE']"),
    ],
    ids=["sys.path", "project", "PYTHONPATH", "by path", "exec", "late importlib", "late runpy"],
)
def test_an_edit_recomputes_in_the_same_process(project, monkeypatch, request, place, top, value):
    if not place.startswith(("lib", "own")):
        # These are found by the folder and the environment that the probe is started with.
        request.getfixturevalue("probe_in_its_own_process")
    (project / "work").mkdir()
    monkeypatch.chdir(project / "work")
    monkeypatch.setenv("PYTHONPATH", str(project / "outside"))
    monkeypatch.syspath_prepend(project / "outside")
    raw, path = estimator(top, value), Path(place.replace("__", "/") + ".py")
    write(**{place: "VALUE = 1\n"})
    assert reported(raw, monkeypatch) == {1}

    # The same size and time, with bytecode left by another program.
    compileall.compile_file(path, quiet=1)
    status = path.stat()
    write(**{place: "VALUE = 2\n"})
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert reported(raw, monkeypatch) == {2}

    monkeypatch.setattr(probing, "ask", lambda _: pytest.fail("nothing changed"))
    write(**{place: "VALUE = 2  # Reworded.\n"})
    assert compute_missing(plan_of(raw)) == []


def test_a_new_file_that_takes_an_imports_place_recomputes(project, monkeypatch):
    raw = estimator(ON_PATH + "import knob", "knob.VALUE")
    write(knob="VALUE = 1\n", lib__other="")
    assert reported(raw, monkeypatch) == {1}
    write(lib__knob="VALUE = 2\n")
    assert reported(raw, monkeypatch) == {2}


def test_a_helper_edited_after_planning_stores_nothing(project):
    write(lib__knob="VALUE = 1\n")
    plan = plan_of(estimator(ON_PATH + "import knob", "knob.VALUE"))
    write(lib__knob="VALUE = 2\n")
    with pytest.raises(SliceboundError, match=r"lib/knob\.py changed during the run"):
        compute_missing(plan)
    assert not Path("store/information").exists()


def test_a_model_and_a_sampler_keep_their_own_modules_of_one_name(project, monkeypatch):
    write(
        data__params="VALUE = 0.25\n",
        data__draw="def f(rng, n):\n    import params\n"
        "    return params.VALUE + rng.random((n, 2)), rng.integers(2, size=n)\n",
        lib__params="VALUE = 0.0\n",
        net__model=ON_PATH + "import torch\nclass Net(torch.nn.Linear):\n"
        "    def forward(self, x):\n        import params\n"
        "        return params.VALUE * super().forward(x)\n"
        "def f():\n    return Net(2, 2)\n",
    )
    data, model = ({"name": "custom", "factory": f"{f}.py:f"} for f in ("data/draw", "net/model"))
    run_here(config(data=data, model=model, d=2, runs_per_projection=2, estimators=[]), monkeypatch)
    monkeypatch.chdir(project / "results")
    stored = read_ensemble("e", 2, 30)
    assert 0.25 <= stored.samples.x.min() < 0.5
    assert not stored.member(0)(torch.ones(3, 2)).any()
    (project / "lib/params.py").write_text("VALUE = 1.0\n")
    with pytest.raises(InputError, match=r"lib/params\.py has changed since training"):
        read_ensemble("e", 2, 30)


def test_the_callers_own_module_of_that_name_is_left_alone(project, monkeypatch):
    write(
        host__knob="VALUE = 1\n",
        own__knob="VALUE = 2\n",
        own__entry="from knob import VALUE\nf = lambda: VALUE",
    )
    monkeypatch.syspath_prepend(project / "host")
    monkeypatch.delitem(sys.modules, "knob", raising=False)
    theirs, search_path = __import__("knob"), sys.path[:]
    assert functions.load_function("own/entry.py:f")() == 2
    assert (sys.modules.pop("knob"), sys.path) == (theirs, search_path)


def test_libraries_are_recorded_and_an_unlisted_data_file_is_pointed_out(project, monkeypatch):
    Path("level.txt").write_text("3")
    raw = estimator("import humanfriendly.tables\nV = int(open('level.txt').read())", "V")
    assert reported(raw, monkeypatch) == {3}
    manifest = json.loads(Path("results/e/manifest.json").read_text())
    assert [list(files) for files in manifest["loaded_code"].values()] == [["own/entry.py"]]
    assert "humanfriendly" in manifest["versions"]
    assert "reads level.txt, which its `files` does not list" in manifest["warnings"][0]


def test_a_package_installed_from_a_folder_here_is_the_users_own(project):
    for name, origin in (("mine", {"url": project.as_uri(), "dir_info": {}}), ("theirs", {})):
        record = project / f"site-packages/{name}-1.dist-info"
        write(**{f"site-packages__{name}__core": ""})
        record.mkdir()
        (record / "RECORD").write_text(f"{name}/core.py,,\n")
        (record / "direct_url.json").write_text(json.dumps(origin))
    script = (
        f"from {libraries.__name__} import is_library\n"
        "print([is_library(f'site-packages/{name}/core.py') for name in ('mine', 'theirs')])"
    )
    environment = os.environ | {"PYTHONPATH": str(project / "site-packages")}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed == "[False, True]\n"
    assert libraries.is_library(np.__file__)
