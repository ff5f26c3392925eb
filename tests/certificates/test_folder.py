"""A certificate's folder, away from its store: it predicts, is confirmed, and shows any change."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from certified import FOLDER, OCCAM, forge, record, run, table
from support import config, in_new_interpreter, run_here

import slicebound
from slicebound.bounds import clopper_pearson
from slicebound.cli import main
from slicebound.errors import InputError
from slicebound.reader import read_ensemble

NAMES = ("007", 'a, "b"', "=1+1", "-1", "né")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A `holdout` and an `occam` folder beside their data. The store is gone."""
    place = tmp_path_factory.mktemp("made")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(place)
        table(600, names=NAMES).to_csv("rows.csv", index=False)
        run(patch, {"categorical": "kind"}, train={"epochs": 40})
        FOLDER.rename("holdout")
        changes = OCCAM | {"d": 20, "projection": {"offset": True}, "certificate": {"options": 7}}
        run(patch, {"categorical": "kind", "reserve": 0.1}, **changes)
        member = read_ensemble("results/e", 20, 540).certified()
        torch.save(member.state_dict(), "member.pt")
        FOLDER.rename("occam")
        shutil.rmtree("store")
    return place


@pytest.fixture
def copy(made, project):
    shutil.copytree(made, project, dirs_exist_ok=True)


def predicted(capsys, *arguments):
    assert main(["predict", *arguments]) == 0
    return [row["prediction"] for row in csv.DictReader(io.StringIO(capsys.readouterr().out))]


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit) as exit:
        main(arguments)
    assert exit.value.code == 1
    return capsys.readouterr().err


@pytest.mark.parametrize("name", ["holdout", "occam"])
def test_check_confirms_and_says_what_it_trusts(copy, capsys, name):
    assert main(["check", name, "--data", "rows.csv"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert f"the {name} certificate, from {record(name)['errors']} errors" in printed
    assert "Taken on trust: - It bounds the true error, if the rows are independent" in printed
    assert str(Path.cwd().parent) not in Path(name, "certificate.json").read_text()


def test_the_reader_gives_the_certified_network(copy):
    saved, loaded = torch.load("member.pt"), slicebound.load_model("occam").state_dict()
    assert saved.keys() == loaded.keys()
    assert all(torch.equal(saved[key], loaded[key]) for key in saved)


def test_predictions_are_the_users_names_whatever_the_files_form(copy, capsys):
    frame = table(200, seed=5, names=NAMES)
    frame.to_csv("same.csv", index=False)
    other = frame[["width", "color", "mass"]].rename(columns=str.upper).assign(note="x")
    other.to_csv("other.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    names = predicted(capsys, "holdout", "same.csv", "--verbatim")
    assert set(names) == set(NAMES)
    assert (frame["kind"] == names).mean() > 0.7
    assert predicted(capsys, "holdout", "other.csv") == [
        "'=1+1" if name == "=1+1" else name for name in names
    ]
    frame[:1].to_csv("one.csv", index=False)
    assert predicted(capsys, "holdout", "one.csv", "--verbatim") == names[:1]
    model = slicebound.load_model("holdout")
    x = [
        [row.mass, *(row.color == one for one in ("blue", "green", "red")), row.width]
        for row in frame.itertuples()
    ]
    assert [model.class_names[at] for at in model(torch.tensor(x)).argmax(dim=1)] == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mass,width\n500,0\n", "no column 'color' (an input of the model)"),
        ("color,width\nred,0\n", "no column 'mass' (an input of the model)"),
        ("mass,color,width\n500,red,0\n,red,0\n", "row 3, column 'mass': the value is missing"),
    ],
)
def test_rows_that_the_model_cannot_take(copy, capsys, text, message):
    Path("new.csv").write_text(text)
    assert message in refusal(capsys, "predict", "holdout", "new.csv")


@pytest.mark.parametrize("name", ["holdout", "occam"])
def test_any_edit_fails(copy, capsys, name):
    for file in (Path("rows.csv"), Path(name, "model.npz")):
        original = file.read_bytes()
        at = len(original) // 2
        file.write_bytes(original[:at] + bytes([original[at] ^ 1]) + original[at + 1 :])
        assert "SHA-256" in refusal(capsys, "check", name, "--data", "rows.csv")
        file.write_bytes(original)
    Path(name, "certificate.json").write_text(json.dumps(record(name) | {"seed": 1}))
    assert "was edited" in refusal(capsys, "check", name, "--data", "rows.csv")


@pytest.mark.parametrize("name", ["holdout", "occam"])
def test_a_forged_figure_fails_though_its_hashes_match(copy, name):
    fields, arrays = record(name), dict(np.load(f"{name}/model.npz"))
    data = fields["experiment"]["data"]
    fewer = fields["errors"] - 1

    def times(factor):
        return {name: factor * arrays[name] for name in ("weights", "probe_outputs")}

    forgeries = [
        ({"value": fields["value"] - 1e-6}, "`value`"),
        ({"errors": fewer, "value": clopper_pearson(fewer, fields["n"], 0.05)}, "`errors`"),
        ({"n": fields["n"] + 1}, "`n`"),
        ({"nats": fields["nats"] - 0.01}, "`nats`"),
        ({"delta": 0.01}, "`delta`"),
        ({"options": 100}, "`options`"),
        ({"seed": 1}, "do not give the split"),
        ({"training_rows": 600}, "training rows"),
        ({"class_names": fields["class_names"][::-1]}, "class names"),
        ({"arrays": {"weights": -arrays["weights"]}}, "The model has changed"),
        ({"arrays": times(-1)}, "`errors`"),
        ({"flags": ["repeated_rows"]}, "`flags`"),
        ({"arrays": {"scale": 1.001 * arrays["scale"]}}, "`scale`"),
    ]
    if name == "occam":
        unreserved = fields["experiment"] | {"data": data | {"reserve": 0}}
        forgeries += [
            ({"arrays": times(1.01)}, "not those that it pays for"),
            ({"arrays": {"symbols": 0 * arrays["symbols"]}}, "not those that it pays for"),
            ({"experiment": unreserved}, "void the certificate"),
            ({"bound": "holdout"}, "its experiment does not give"),
        ]
    for changes, message in forgeries:
        shutil.copytree(name, "forged", dirs_exist_ok=True)
        forge("forged", **changes)
        with pytest.raises(InputError, match=message):
            slicebound.check("forged", "rows.csv")


def test_a_bad_folder_is_refused_before_it_costs_anything(copy):
    fields = record("holdout")
    huge = fields["experiment"] | {"model": {"name": "mlp", "hidden": [10**6, 10**6]}}
    Path("holdout/link").symlink_to("../rows.csv")
    for changes, message in [
        ({"format_version": 3}, "Upgrade slicebound"),
        ({"n": "many"}, "bad field, 'n'"),
        ({"experiment": huge}, "does not hold the model's 1,000,012,000,005 `weights`"),
        ({"files": fields["files"] | {"../rows.csv": "0" * 64}}, "leads out of the folder"),
        ({"files": fields["files"] | {"link": "0" * 64}}, "leads out of the folder"),
        ({"arrays": {"weights": np.array([{}])}}, "more than plain numbers"),
    ]:
        shutil.rmtree("bad", ignore_errors=True)
        shutil.copytree("holdout", "bad", symlinks=True)
        forge("bad", **changes)
        with pytest.raises(InputError, match=message):
            slicebound.load_model("bad")


def test_a_custom_model_travels_and_runs_only_when_asked(project, monkeypatch, capsys):
    table().to_csv("rows.csv", index=False)
    Path("nets").mkdir()
    Path("nets/sizes.py").write_text("WIDTH = int(open('width.txt').read())\nprint('it ran')\n")
    Path("width.txt").write_text("6")
    Path("nets/net.py").write_text(
        "from torch import nn\nfrom sizes import WIDTH\n\ndef make():\n"
        "    return nn.Sequential(nn.Linear(5, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 2))\n"
    )
    run(monkeypatch, model={"name": "custom", "factory": "nets/net.py:make", "files": "width.txt"})
    shutil.rmtree("nets")
    Path("width.txt").unlink()
    capsys.readouterr()
    for command in (
        ["predict", str(FOLDER), "rows.csv"],
        ["check", str(FOLDER), "--data=rows.csv"],
    ):
        printed = refusal(capsys, *command)
        assert "--run-code" in printed
        assert "it ran" not in printed
    assert len(predicted(capsys, str(FOLDER), "rows.csv", "--run-code")) == 300
    slicebound.check(FOLDER, "rows.csv", run_code=True)
    (FOLDER / "code/width.txt").write_text("7")
    assert "width.txt has changed" in refusal(capsys, "predict", str(FOLDER), "rows.csv")


@pytest.mark.parametrize("missing", ["drop", "mark"])
def test_missing_values_and_no_header(project, monkeypatch, capsys, missing):
    frame = table()
    frame.loc[[1, 50], "width"] = np.nan
    frame.to_csv("rows.csv", index=False, header=False)
    run(monkeypatch, {"missing": missing, "header": False, "target": 2})
    slicebound.check(FOLDER, "rows.csv")
    frame.drop(columns="kind").to_csv("new.csv", index=False, header=False)
    capsys.readouterr()
    names = predicted(capsys, str(FOLDER), "new.csv")
    assert names == predicted(capsys, str(FOLDER), "rows.csv")
    assert [at for at, name in enumerate(names) if not name] == [1, 50] * (missing == "drop")
    assert (frame["kind"] == names).mean() > 0.85


SAMPLED = {"n": 120, "num_projections": 1, "runs_per_projection": 2, "estimators": [], "d": "full"}
LINEAR = {"model": {"name": "mlp", "hidden": []}, "train": {"epochs": 30}}


@pytest.mark.parametrize(
    "experiment",
    [
        SAMPLED | {"data": {"name": "two_gaussians", "dim": 3, "sigma": 0.5, "label_noise": 0.1}},
        SAMPLED
        | LINEAR
        | {"data": {"name": "breast_cancer", "sampling": "split"}, "n": 300, "d": 5},
        SAMPLED | LINEAR | {"data": {"name": "iris", "sampling": "supersample"}, "n": 400},
        LINEAR
        | {
            "data": {"name": "table", "path": "rows.csv", "target": "mass", "sampling": "all"}
            | {"task": "regression", "error_scale": 150, "reserve": 0.05},
            "d": "full",
        },
    ],
    ids=["generated", "split", "supersample", "regression"],
)
def test_occam_is_confirmed_under_every_sampling(project, monkeypatch, experiment):
    table(2000).to_csv("rows.csv", index=False)
    changes = {"quantize": {"levels": 15, "range": 3}, "certificate": {"options": 1}}
    bounds = run_here(config(experiment | changes), monkeypatch)["bounds"].set_index("bound")
    checked = slicebound.check(FOLDER, experiment["data"].get("path"))
    assert checked.certificate.value == pytest.approx(bounds.loc["occam", "value"])


def test_publishing_a_folder_needs_no_torch(project, monkeypatch):
    table().to_csv("rows.csv", index=False)
    run(monkeypatch)
    before = (FOLDER / "certificate.json").read_bytes()
    shutil.rmtree(FOLDER)
    code = (
        "import json, pathlib, sys\n"
        "from slicebound.config.load import validate\n"
        "from slicebound.plan.build import build_plan\n"
        "from slicebound.results.publish import publish\n"
        "folder = pathlib.Path('results/e')\n"
        "config = json.loads((folder / 'manifest.json').read_text())['config']\n"
        "publish(build_plan(validate(config)), 'e', folder)\n"
        "assert 'torch' not in sys.modules\n"
    )
    in_new_interpreter(code)
    assert (FOLDER / "certificate.json").read_bytes() == before


@pytest.mark.parametrize("name", ["holdout", "occam"])
def test_folders_of_format_version_1_are_still_confirmed(name):
    kept = Path(__file__).parent / "version_1"
    assert slicebound.check(kept / name, kept / "rows.csv").certificate.bound == name
