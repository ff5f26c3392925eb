"""A certificate on another machine: other rounding, other libraries, and other files around it."""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from certified import FOLDER, OCCAM, forge, record, run, table

import slicebound
from slicebound import seeding
from slicebound.certificates import folder, versions
from slicebound.cli import main
from slicebound.data.dataset import Inputs
from slicebound.errors import InputError
from slicebound.models.custom import frozen
from slicebound.models.settling import TIE, settled

NET = """
import os
import numpy as np
import torch
from torch import nn

def library():
    return float(os.environ.get("LIBRARY", 1))

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mix", torch.randn(5, 8) * library(), persistent=False)
        self.base = nn.Parameter(torch.randn(8) * library(), requires_grad=False)
        self.plain = [np.random.rand(8).astype("f") * library()]
        self.out = nn.Linear(8, 2)

    def forward(self, x):
        hidden = x @ self.mix + self.base + torch.tensor(self.plain[0])
        return self.out(hidden) * float(os.environ.get("MODEL", 1))

def encoder():
    turn = np.eye(5) + 0.1 * np.random.randn(5, 5) * library()
    return lambda x: x @ turn * float(os.environ.get("ENCODER", 1))
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    place = tmp_path_factory.mktemp("travel")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(place)
        table(400).assign(pair=np.arange(400) // 2).to_csv("rows.csv", index=False)
        data = {"group": "pair", "reserve": 0.1}
        priced = {"projection": {"offset": True}, "certificate": {"options": 1}}
        run(patch, data, train={"epochs": 40}, **OCCAM | priced | {"d": 8})
        FOLDER.rename("occam")
        Path("net.py").write_text(NET)
        custom = {
            "model": {"name": "custom", "factory": "net.py:Net"},
            "features": {"name": "custom", "factory": "net.py:encoder"},
            "train": {"epochs": 30},
        }
        run(patch, data, **custom)
        FOLDER.rename("custom")
        grid = {"quantize": {"levels": 9, "range": 1}, "certificate": {"options": 1}}
        run(patch, data, **custom | grid)
        FOLDER.rename("custom_occam")
        shutil.rmtree("store")
    return place


@pytest.fixture
def copy(made, project):
    shutil.copytree(made, project, dirs_exist_ok=True)


def arrays_of(name):
    return dict(np.load(f"{name}/model.npz"))


def test_logits_within_the_margin_are_tied_and_no_others():
    logits = np.array([[3, 3 + 2 * TIE, -1e9], [3, 3 + 4 * TIE, 0], [0, 1e-9, 0], [0, 0, 0.01]])
    assert settled(logits).argmax(axis=1).tolist() == [0, 1, 0, 2]
    assert np.array_equal(settled(logits, 0), logits)


def test_ties_are_counted_and_predicted_as_whole_numbers_settle_them(project, monkeypatch):
    """Each logit is a whole number of the grid's steps, so the right class is known exactly."""
    rng = np.random.default_rng(0)
    cells = np.array([*product(range(3), repeat=6)])
    kinds = rng.normal(size=(6, 3, 3))[np.arange(6), cells].sum(axis=1).argmax(axis=1)
    frame = pd.DataFrame(np.array([*"pqr"])[cells]).add_prefix("c")
    frame.assign(kind=np.array([*"uvw"])[kinds]).to_csv("rows.csv", index=False)
    bounds = run(
        monkeypatch,
        train={"epochs": 20, "learning_rate": 0.03},
        quantize={"levels": 15, "range": 3.3},
        certificate={"options": 1},
    )
    model, steps = slicebound.load_model(FOLDER), arrays_of(FOLDER)["symbols"].astype(int) - 7
    x = model.read("rows.csv").x
    whole = x.astype(int) @ steps[:-3].reshape(3, -1).T + steps[-3:]
    assert ((whole == whole.max(axis=1, keepdims=True)).sum(axis=1) > 1).sum() > 10
    right = whole.argmax(axis=1)
    names = [model.class_names[at] for at in right]
    assert bounds.loc["occam", "errors"] == record()["errors"] == (right != kinds).sum()
    assert model.predict("rows.csv") == names
    assert [model.predict(Inputs(row[None]))[0] for row in x[::20]] == names[::20]
    assert np.array_equal(model.scores("rows.csv").argmax(axis=1), right)
    assert np.array_equal(model(torch.tensor(x)).argmax(dim=1), right)
    assert [int(model(torch.tensor(row[None])).argmax()) for row in x] == right.tolist()
    assert not slicebound.check(FOLDER, "rows.csv").notes


def test_frozen_numbers_are_those_that_were_certified(copy, monkeypatch):
    scores = slicebound.load_model("custom", run_code=True).scores("rows.csv")
    monkeypatch.setenv("LIBRARY", "-1")
    assert np.array_equal(slicebound.load_model("custom", run_code=True).scores("rows.csv"), scores)
    notes = " ".join(slicebound.check("custom", "rows.csv", run_code=True).notes)
    assert "the model's 'base', 'mix', 'plain.0'" in notes
    assert "the encoder's 'turn'" in notes


def test_on_training_rows_frozen_numbers_must_be_the_codes_own(copy, monkeypatch):
    assert not slicebound.check("custom_occam", "rows.csv", run_code=True).not_redrawn
    monkeypatch.setenv("LIBRARY", "-1")
    with pytest.raises(InputError, match="The seed and the code do not give the model's 'base'"):
        slicebound.check("custom_occam", "rows.csv", run_code=True)
    forge("custom_occam", versions={"torch": "2.0"})
    trusted = slicebound.check("custom_occam", "rows.csv", run_code=True).not_redrawn
    assert trusted == ["the model's 'base', 'mix', 'plain.0'", "the encoder's 'turn'"]


def test_numbers_too_many_to_keep_are_hashed_and_a_change_is_named(monkeypatch):
    monkeypatch.setattr(frozen, "KEPT_BYTES", 100)
    module = torch.nn.Sequential(torch.nn.Linear(9, 9), torch.nn.Embedding(3, 2, padding_idx=1))
    module[0].requires_grad_(False)
    module.register_buffer("places", torch.arange(2).expand(3, 2))
    tensors = frozen.of_model(module)
    kept = frozen.packed(tensors)
    hashes = json.loads(kept.pop("hashes").tobytes())
    for name in ("0.bias", "1.weight[1]"):
        tensors[name] += 1
    module.places[0] += 1
    changed = frozen.restore(tensors, hashes, kept, "model")
    assert changed == ["0.bias", "1.weight[1]", "places"]
    assert not module[1].weight[1].any()
    module[0].weight[0, 0] += 1e-3
    with pytest.raises(InputError, match=r"no longer gives the certified '0\.weight'"):
        frozen.restore(tensors, hashes, kept, "model")


@pytest.mark.parametrize("part", ["model", "encoder"])
def test_loading_notices_other_outputs_and_names_other_libraries(copy, monkeypatch, part):
    assert record("custom")["versions"]["torch"] == versions.installed("torch")
    forge("custom", versions={"torch": "2.0", "numpy": np.__version__})
    monkeypatch.setenv(part.upper(), "1.01")
    for use in (
        slicebound.load_model,
        lambda name, **how: slicebound.check(name, "rows.csv", **how),
    ):
        with pytest.raises(
            InputError, match=rf"The {part} has changed.*: torch 2.0 \(here: 2[^,]*$"
        ):
            use("custom", run_code=True)


def test_under_another_generator_the_kept_draws_serve_and_are_named(copy, monkeypatch, capsys):
    usual = seeding.generator
    monkeypatch.setattr(seeding, "generator", lambda seed, *role: usual(seed + 1, *role))
    assert main(["check", "occam", "--data", "rows.csv"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "confirmed only if its random numbers are taken on trust" in printed
    assert "the split; the subspace Θ; the initial weights w0." in printed
    rows = arrays_of("occam")["training_rows"]
    for wrong, message in ((rows[1] ^ 1, "a row or a group twice"), (400, "does not have")):
        forge("occam", arrays={"training_rows": np.r_[wrong, rows[1:]]})
        with pytest.raises(InputError, match=message):
            slicebound.check("occam", "rows.csv")


@pytest.mark.parametrize(
    ("name", "what"), [("projection/theta", "Θ"), ("offset", "w0"), ("reserved_rows", "the split")]
)
def test_kept_draws_that_the_seed_does_not_give_are_refused(copy, name, what):
    """Another version of NumPy is no excuse, since this one draws as it did."""
    forge("occam", arrays={name: arrays_of("occam")[name][::-1].copy()}, versions={"numpy": "1.0"})
    with pytest.raises(InputError, match=f"do not give .*{what}"):
        slicebound.check("occam", "rows.csv")


def test_check_refuses_an_added_file_but_not_clutter_or_its_data(copy):
    for name in (".DS_Store", "Thumbs.db", "._model.npz", "__MACOSX/occam/x"):
        Path("occam", name).parent.mkdir(parents=True, exist_ok=True)
        Path("occam", name).touch()
    slicebound.check("occam", shutil.copy("rows.csv", "occam"))
    Path("occam/notes").mkdir()
    Path("occam/notes/.claim.txt").write_text("It never errs.")
    with pytest.raises(InputError, match=r"holds 'notes/\.claim\.txt' and 1 more"):
        slicebound.check("occam", "rows.csv")
    assert folder.read("occam").certificate.bound == "occam"
