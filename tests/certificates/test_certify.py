"""`slicebound certify`, from each kind of data to a folder that predicts and is confirmed."""

import csv
import io
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from certified import FOLDER, record, run, table
from features import encoders
from PIL import Image
from sklearn.datasets import load_digits
from support import ROOT, plan_of

import slicebound
from slicebound.cli import main
from slicebound.cli.certify import candidates
from slicebound.config.load import read_file
from slicebound.errors import InputError


@pytest.fixture
def certify(project, monkeypatch, capsys):
    """The command. It returns what was printed."""
    monkeypatch.setattr(candidates, "FEWEST_STEPS", 100)

    def command(*arguments):
        assert main(["certify", "--out", "out", *arguments]) == 0
        return " ".join(capsys.readouterr().out.split())

    return command


def predictions(capsys, file):
    assert main(["predict", "out", file]) == 0
    return [*csv.DictReader(io.StringIO(capsys.readouterr().out))]


@pytest.mark.slow
def test_the_tutorial(project, capsys):
    """As it is typed."""
    page = (ROOT / "docs/certify.md").read_text()
    write_table, *others = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (load_model,) = [code for code in others if "load_model" in code]
    exec(write_table)
    for line in re.findall(r"^slicebound (\w+ tumors.*)", page, re.MULTILINE):
        assert main(shlex.split(line)) == 0
    assert "The certificate is confirmed" in capsys.readouterr().out
    assert record("tumors")["value"] < 0.1
    assert {path.name for path in project.iterdir()} == {"tumors", "tumors.csv"}
    plan_of(yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]))
    exec(load_model)


def test_every_candidate_is_paid_for_and_the_config_repeats_it(certify, monkeypatch):
    table().rename(columns={"kind": "1e3"}).to_csv("rows.csv", index=False)
    printed = certify("rows.csv", "--target", "1e3", "--seed", "3")
    raw, fields = read_file(Path("out/config.yaml")), record("out")
    assert fields["options"] == len(raw["experiments"]) == len(candidates.CANDIDATES)
    assert f"from {fields['errors']} errors on 150 held-out rows" in printed
    assert float(re.search(r"at most ([\d.]+)%", printed)[1]) >= 100 * fields["value"]
    values = [
        run(monkeypatch, top={"seed": 3}, **experiment)["value"].item()
        for experiment in raw["experiments"].values()
    ]
    assert fields["value"] == pytest.approx(min(values))


def test_random_labels_give_a_vacuous_certificate(certify):
    frame = table(1200, names=[*"abcd"])
    frame.assign(kind=table(1200, seed=1, names=[*"abcd"])["kind"]).to_csv("rows.csv", index=False)
    printed = certify("rows.csv", "--target", "kind")
    assert record("out")["flags"] == ["vacuous"]
    assert "Do not quote it" in printed
    assert slicebound.check("out", "rows.csv").flags == ["vacuous"]


def test_a_test_file_and_a_number_to_predict(certify, capsys):
    table().to_csv("rows.csv", index=False)
    test = table(200, seed=1)
    test.to_csv("test.csv", index=False)
    printed = certify("rows.csv", "--target", "mass", "--test", "test.csv", "--error-scale", "150")
    assert "on 200 test rows" in printed
    assert record("out")["training_rows"] == 300
    guesses = [float(row["prediction"]) for row in predictions(capsys, "test.csv")]
    losses = np.minimum(1, ((guesses - test["mass"]) / 150) ** 2)
    assert record("out")["errors"] == pytest.approx(losses.sum(), rel=1e-5)
    slicebound.check("out", "test.csv")
    Path("test.csv").rename("moved.csv")
    slicebound.check("out", "rows.csv", "moved.csv")
    with pytest.raises(InputError, match="the test data with --test"):
        slicebound.check("out", "rows.csv")


def test_nothing_of_the_users_is_replaced(certify, capsys):
    table().to_csv("rows.csv", index=False)
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    with pytest.raises(SystemExit):
        certify("rows.csv", "--target", "kind")
    assert "holds no certificate" in capsys.readouterr().err
    Path("out/notes.txt").rename("notes.txt")
    certify("rows.csv", "--target", "kind")
    Path("notes.txt").rename("out/notes.txt")
    assert "The earlier certificate is in" in certify("rows.csv", "--target", "kind")
    assert next(Path().glob("out.kept-*/notes.txt")).read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "with --target COLUMN"),
        (["--target", "knid"], "Did you mean 'kind'?"),
        (["--target", "kind"], "set --missing drop to leave out such rows"),
        (["--target", "mass", "--drop", "width"], "set --error-scale SIZE"),
        (["--target", "kind", "--encoder", "gabor"], "Name a column with --text"),
    ],
)
def test_errors_speak_of_flags(certify, capsys, arguments, message):
    frame = table()
    frame.loc[5, "width"] = np.nan
    frame.to_csv("rows.csv", index=False)
    with pytest.raises(SystemExit):
        certify("rows.csv", *arguments)
    printed = capsys.readouterr().err
    assert message in printed
    assert "experiments." not in printed


def test_text_needs_neither_the_encoder_nor_other_columns_again(certify, capsys):
    encoders.save_text_encoder("tiny")
    texts = encoders.write_texts(Path("rows.csv"), rows=200)
    printed = certify("rows.csv", "--target", "animal", "--text", "words", "--encoder", "tiny")
    assert "The encoder must not have been trained or tuned on these rows" in printed
    shutil.rmtree("tiny")
    slicebound.check("out", "rows.csv")
    Path("new.csv").write_text("\n".join(["words", *texts, '"cat, red"', "dog, blue"]))
    names = [row["prediction"] for row in predictions(capsys, "new.csv")]
    assert len(names) == 202
    assert np.mean([text.startswith(name) for text, name in zip(texts, names, strict=False)]) > 0.8
    model = slicebound.load_model("out")
    assert [model.class_names[at] for at in model(text=texts).argmax(dim=1)] == names[:200]
    Path("out/encoder/added_tokens.json").write_text("{}")
    with pytest.raises(InputError, match="which it does not list"):
        slicebound.load_model("out")


def test_small_pictures_take_gabor_and_pay_for_that_choice(certify, capsys):
    digits = load_digits(n_class=3)
    for number, (pixels, label) in enumerate(zip(digits.images[:90], digits.target, strict=False)):
        Path(f"pictures/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray((15 * pixels).astype(np.uint8)).save(f"pictures/{label}/{number}.png")
    assert "on the features of gabor" in certify("pictures")
    assert record("out")["options"] == 2 * len(candidates.CANDIDATES)
    slicebound.check("out", "pictures")
    rows = predictions(capsys, "pictures")
    assert sum(Path(row["file"]).parent.name == row["prediction"] for row in rows) >= 90 - 9
    Path("pictures/0/0.png").rename("pictures/1/0.png")
    with pytest.raises(InputError, match="not the data that was certified"):
        slicebound.check("out", "pictures")


def test_a_custom_encoder_runs_only_when_asked(project, monkeypatch):
    table().to_csv("rows.csv", index=False)
    Path("cubes.py").write_text("def encode(rows):\n    return rows[:, ::4] ** 3\n")
    run(monkeypatch, features={"name": "custom", "factory": "cubes.py:encode"})
    Path("cubes.py").unlink()
    with pytest.raises(InputError, match="--run-code"):
        slicebound.load_model(FOLDER)
    assert slicebound.check(FOLDER, "rows.csv", run_code=True).certificate.feature_shape == (2,)


def test_a_large_table_trains_within_a_budget():
    def train(rows, width):
        made = candidates.config(candidates.Task({}), rows, True, width)["experiments"]["network"]
        return made["train"]["epochs"], made["train"]["batch_size"]

    assert (train(10_000, 1000), train(30_000, 30), train(30_000, 1000)) == (
        (30, 64),
        (30, 256),
        (19, 256),
    )


@pytest.mark.slow
def test_kept_work_gives_the_same_certificate(certify):
    table().to_csv("rows.csv", index=False)
    certify("rows.csv", "--target", "kind")
    alone = Path("out/model.npz").read_bytes(), record("out")["claims"]
    certify("rows.csv", "--target", "kind", "--work", "work")
    assert Path("work/logs/snakemake.log").exists()
    assert (Path("out/model.npz").read_bytes(), record("out")["claims"]) == alone
