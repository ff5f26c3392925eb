"""An archive is enough on its own, and holds nothing more."""

import json
import os
import shutil
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import yaml
from support import compute_missing, plan_of

from slicebound import cli
from slicebound.config.load import read_file
from slicebound.reader import read_ensemble
from slicebound.results.publish import publish_plan
from slicebound.store import maintenance

SMALL = {"d": [2, 3], "n": 10, "num_projections": 1, "runs_per_projection": 8}
MEAN = SMALL | {"data": {"name": "gaussian_mean", "dim": 4}, "estimators": ["exact"]}


def published(raw):
    Path("my.yaml").write_text("# My study.\n" + yaml.safe_dump(raw))
    compute_missing(plan := plan_of(raw), figures=True)
    publish_plan(plan, Path(raw.get("pathvars", {}).get("results", "results")))
    return plan


def archive(out="study.zip"):
    return cli.main(["archive", "--configfile", "my.yaml", "--out", str(out)])


def unpack_elsewhere(tmp_path_factory, *originals):
    """Go to the unzipped archive, once the project and the `originals` are gone."""
    archive()
    there, here = tmp_path_factory.mktemp("their project"), Path.cwd()
    with ZipFile("study.zip") as file:
        file.extractall(there)
        names = file.namelist()
    os.chdir(there)
    for folder in (here, *originals):
        shutil.rmtree(folder)
    return names


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("slicebound.stages.plot_figures.run", lambda *_: {})


@pytest.mark.slow
def test_a_stranger_has_nothing_to_train_and_reads_the_weights(
    project, tmp_path_factory, no_figures
):
    outside = tmp_path_factory.mktemp("shared disk")
    rng = np.random.default_rng(0)
    np.savez(outside / "rows.npz", x=rng.normal(size=(30, 2)), y=np.arange(30) % 2)
    (outside / "secret.txt").write_text("not ours")
    Path("nets").mkdir()
    Path("nets/sizes.py").write_text("import pathlib\nK = int(pathlib.Path('k.txt').read_text())")
    Path("k.txt").write_text("2")
    Path("nets/unused.py").write_text("")
    Path("nets/model.py").write_text(
        "import importlib\nfrom torch import nn\n"
        "def build():\n    return nn.Linear(importlib.import_module('sizes').K, 2)\n"
    )
    model = {"name": "custom", "factory": f"{Path.cwd()}/nets/model.py:build", "files": "k.txt"}
    data = {"name": "arrays", "path": str(outside / "rows.npz")}
    own = SMALL | {"data": data, "model": model, "estimators": [], "train": {"epochs": 2}}
    places = {"store": str(outside / "store"), "pathvars": {"results": "deep/out"}}
    published({"experiments": {"old": MEAN}} | places)
    plan = published({"experiments": {"e": own | {"sweep": {"train.epochs": [1, 2]}}}} | places)
    read = {"d": 2, "n": 10, "sweep": {"train.epochs": 2}}
    weights, here = read_ensemble("deep/out/e", **read).weights, Path.cwd()

    names = unpack_elsewhere(tmp_path_factory, outside)
    assert {name for name in names if name.endswith(".h5")} == {f"store/{job}" for job in plan.jobs}
    assert sorted(name for name in names if not name.startswith(("store", "results"))) == [
        *("README.txt", "config.yaml", "k.txt", "nets/model.py", "nets/sizes.py"),
        "outside/rows.npz",
    ]
    assert {name.split("/")[1] for name in names if name.count("results/")} >= {"e", "risks.csv"}
    for text in (Path("config.yaml").read_text(), Path("results/e/manifest.json").read_text()):
        assert str(here) not in text
        assert str(outside) not in text
    assert compute_missing(plan_of(read_file(Path("config.yaml"))), figures=True) == []
    assert np.array_equal(read_ensemble("results/e", **read).weights, weights)
    assert maintenance.usage(Path("store")).unused == []


def test_every_figure_is_redrawn_as_it_was_without_a_store(project, tmp_path_factory, capsys):
    Path("mine.mplstyle").write_text("axes.facecolor: 0.9\n")
    published(
        {
            "experiments": {"e": MEAN | {"sweep": {"data.sigma": [1, 2]}}},
            "figures": {"together": {"kind": "bound"}},
            "style": {"matplotlib": "mine.mplstyle", "dpi": 50},
        }
    )
    unpack_elsewhere(tmp_path_factory)
    assert Path("config.yaml").read_text().startswith("# My study.")
    shutil.rmtree("store")
    redraw = ["redraw", "--configfile", "config.yaml", "--out", "again"]
    cli.main(redraw)
    drawn = [path for path in Path("results").rglob("*") if path.suffix in (".png", ".tex")]
    assert {Path("results/together.png"), Path("results/e/bounds.tex")} <= set(drawn)
    for path in drawn:
        assert Path("again", *path.parts[1:]).read_bytes() == path.read_bytes(), path
    Path("config.yaml").write_text(Path("config.yaml").read_text().replace("dim: 4", "dim: 5"))
    with pytest.raises(SystemExit):
        cli.main(redraw)
    assert "another `data`" in capsys.readouterr().err


def test_a_config_in_json_is_archived_as_yaml_that_can_be_added_to(project, no_figures):
    raw = {"experiments": {"e": MEAN}}
    published(raw)
    Path("my.json").write_text(json.dumps(raw))
    cli.main(["archive", "--out", "study.zip", "--configfile", "my.json"])
    text = ZipFile("study.zip").read("config.yaml").decode()
    assert yaml.safe_load(text + "seed: 3") == raw | {"seed": 3}


def test_stale_results_damage_and_other_files_stop_an_archive(project, no_figures, capsys):
    def refusal(out="study.zip"):
        with pytest.raises(SystemExit):
            archive(out)
        return capsys.readouterr().err

    plan = published({"experiments": {"e": MEAN}})
    assert archive() == archive() == 0
    good = Path("study.zip").read_bytes()
    assert "no archive of ours" in refusal("my.yaml")
    (plan.store / next(iter(plan.jobs))).write_bytes(b"")
    assert "damaged" in refusal()
    Path("my.yaml").write_text(yaml.safe_dump({"experiments": {"e": MEAN}, "seed": 1}))
    assert "was made from another config" in refusal()
    assert Path("study.zip").read_bytes() == good


def test_results_of_the_same_files_but_another_config_stop_an_archive(project, no_figures, capsys):
    def refused(**experiments):
        Path("my.yaml").write_text(yaml.safe_dump({"experiments": experiments}))
        with pytest.raises(SystemExit):
            archive()
        return "was made from another config" in capsys.readouterr().err

    alone = SMALL | {"data": "iris", "model": {"name": "mlp", "hidden": [2]}, "estimators": []}
    alone |= {"train": {"epochs": 1}, "quantize": {"levels": 4}, "certificate": {"options": 2}}
    published({"experiments": {"b": alone}})
    published({"experiments": {"a": alone}})
    assert archive() == 0
    # Neither summary warns that the better of the two certificates has not been paid for.
    assert refused(a=alone, b=alone)
    # This changes no stored file, and `redraw` would refuse the archive.
    assert refused(a=alone | {"train": {"epochs": 1, "threads": 2}})
    Path("results/a").rename("results/c")
    assert refused(c=alone)


@pytest.mark.parametrize("swept", [False, True])
@pytest.mark.slow
def test_an_added_setting_stops_a_redraw(project, no_figures, capsys, swept):
    def raw(**arguments):
        model = {"name": "custom", "factory": "net.py:build", "arguments": arguments}
        own = {"sweep": {"model": [model]}} if swept else {"model": model}
        usual = {"data": "iris", "train": {"epochs": 1}, "estimators": []}
        return {"experiments": {"e": SMALL | usual | own}}

    Path("net.py").write_text(
        "from torch import nn\ndef build(bias=True):\n    return nn.Linear(4, 3, bias)\n"
    )
    published(raw())
    redraw = ["redraw", "--configfile", "my.yaml", "--out", "again"]
    assert cli.main(redraw) == 0
    Path("my.yaml").write_text(yaml.safe_dump(raw(bias=False)))
    with pytest.raises(SystemExit):
        cli.main(redraw)
    assert "was made with another" in capsys.readouterr().err
