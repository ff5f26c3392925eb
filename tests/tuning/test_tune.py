"""`slicebound tune`, and `predict` and `check` on what it writes."""

import contextlib
import io
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from certified import forge, record
from peft import PeftModel
from safetensors.numpy import load_file, save_file
from tuning import tiny

import slicebound
from slicebound.bounds.quantization import occam
from slicebound.certificates import folder
from slicebound.cli import main
from slicebound.data.table import reader
from slicebound.errors import InputError
from slicebound.store import checkpoint
from slicebound.tuning.network import Pretrained

QUICK = ["--text", "text", "--steps", "30"]
ANIMALS = ["--target", "animal", "--word", "cat=good", "--word", "dog=bad"]
CAUSAL = [*ANIMALS, "--prompt", "{text} it was"]


def said(*arguments):
    with contextlib.redirect_stdout(out := io.StringIO()):
        assert main([*map(str, arguments)]) == 0
    return out.getvalue()


def flat(text):
    return " ".join(text.split())


def refusal(capsys, *arguments):
    with pytest.raises(SystemExit):
        main([*map(str, arguments)])
    return flat(capsys.readouterr().err)


@pytest.fixture(scope="module")
def made(bases, tmp_path_factory):
    """A language model and a classifier with a test file each, and what the command printed."""
    root = tmp_path_factory.mktemp("tuned")
    tiny.write_texts(root / "train.csv", 300)
    tiny.write_texts(root / "test.csv", 80, seed=1)
    common = ["tune", root / "train.csv", *QUICK, "--test", root / "test.csv"]
    for name, family, own in (("language", "llama", []), ("classes", "gpt2", CAUSAL)):
        printed = said(*common, "--model", bases[family], *own, "--out", root / name)
        (root / f"{name}.txt").write_text(printed)
    return root


@pytest.fixture
def copy(made, project):
    shutil.copytree(made, project, dirs_exist_ok=True)


def with_peft(base, place):
    plain = transformers.AutoModelForCausalLM.from_pretrained(base)
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    return PeftModel.from_pretrained(plain, Path(place, "adapter")), tokenizer


@pytest.mark.filterwarnings("ignore:`lora_bias=True` was passed")
def test_the_claims_are_about_the_adapter(made, bases):
    """From the formulas of the manual and plain peft, for the test file."""
    model, tokenizer = with_peft(bases["llama"], made / "language")
    rows = [
        torch.tensor([[0, *ids, 0]])
        for ids in tokenizer([*pd.read_csv(made / "test.csv")["text"]])["input_ids"]
    ]
    tokens = np.array([row.shape[1] - 1 for row in rows])
    tuned = np.array([model(input_ids=row, labels=row).loss.item() for row in rows])
    with model.disable_adapter():
        base = np.array([model(input_ids=row, labels=row).loss.item() for row in rows])
    uniform = float(len(tokenizer)) ** -tokens
    first, own = (15 / 16 * np.exp(-one * tokens) + uniform / 16 for one in (base, tuned))
    second = (own + first) / 2
    wanted = {
        "bits_per_token": np.mean(-np.log2(second) / tokens),
        "base_bits_per_token": np.mean(-np.log2(first) / tokens),
        "bits_saved": np.mean(np.log2(second / first) / tokens),
        "texts_improved": np.mean(tuned < base - 0.001 * math.log(2)),
    }
    on_test, on_training = (record(made / "language" / one) for one in ("test", ""))
    found = {one["quantity"]: one["measured"] for one in on_test["claims"]}
    assert found == pytest.approx(wanted, abs=1e-5)
    assert [one["n"] for one in (on_training, on_test)] == [300, 80]
    assert [one["options"] for one in (on_training, on_test)] == [2 * 2**20, 2]
    assert wanted["bits_per_token"] < on_training["value"] < wanted["base_bits_per_token"]

    predicted = pd.read_csv(io.StringIO(said("predict", made / "language", made / "test.csv")))
    np.testing.assert_allclose(predicted["bits_per_token"], tuned / math.log(2), atol=1e-5)
    printed = flat((made / "language.txt").read_text())
    assert f"test rows {base.mean() / math.log(2):.3f} {tuned.mean() / math.log(2):.3f}" in printed
    for words in (
        "about mixtures",
        "never have seen these rows",
        "a second certificate",
        "for 1 try",
    ):
        assert words in printed
        assert words in flat((made / "language/report.html").read_text())


def test_a_classifier_has_the_errors_of_its_adapter(made, bases):
    model, tokenizer = with_peft(bases["gpt2"], made / "classes")
    table, words = pd.read_csv(made / "train.csv"), tokenizer(" good bad")["input_ids"]
    logits = [
        model(**tokenizer(f"{text} it was", return_tensors="pt")).logits[0, -1, words].tolist()
        for text in table["text"]
    ]
    classes = np.array(["cat", "dog"])[np.argmax(logits, axis=1)]
    certificate = record(made / "classes")
    assert certificate["errors"] == (classes != table["animal"]).sum()
    mean, nats = certificate["errors"] / 300, certificate["nats"]
    assert certificate["value"] == pytest.approx(occam(mean, nats, 300, 0.05, 2 * 2**20))
    assert slicebound.load_model(made / "classes").predict(made / "train.csv") == [*classes]


@pytest.mark.parametrize("name", ["language", "classes"])
def test_check_confirms_both_certificates(name, made):
    printed = flat(said("check", made / name, "--data", made / "train.csv"))
    assert "The certificate is confirmed." in printed
    assert "The test file's certificate is confirmed too" in printed
    assert not (made / f"{name}.unfinished").exists()
    assert sum(one.stat().st_size for one in (made / name).rglob("*") if one.is_file()) < 150_000


def rehashed(place, *names):
    files = record(place)["files"] | {one: folder.file_sha256(Path(place, one)) for one in names}
    forge(place, files=files)


@pytest.mark.parametrize("part", ["lora_B.bias", "lora_A.weight", "settings", "code", "claim"])
def test_forgeries(part, copy):
    weights, settings = (f"adapter/adapter_{one}" for one in ("model.safetensors", "config.json"))
    if part == "settings":
        own = json.loads(Path("language", settings).read_text())
        Path("language", settings).write_text(json.dumps(own | {"lora_alpha": 2}))
    elif part == "code":
        symbols = np.load("language/model.npz")["symbols"]
        forge("language", arrays={"symbols": np.roll(symbols, 1)})
    elif part == "claim":
        claims = record("language")["claims"]
        claims[2]["value"] += 0.01
        forge("language", claims=claims)
    else:
        tensors = load_file(Path("language", weights))
        tensors[next(name for name in tensors if name.endswith(part))] += 0.01
        save_file(tensors, Path("language", weights))
    rehashed("language", weights, settings)
    wanted = {"code": "not those that it pays for", "claim": "of the bits_saved"}
    with pytest.raises(InputError, match=wanted.get(part, "not the adapter that was certified")):
        slicebound.check("language", "train.csv")


def test_the_second_certificate_must_be_of_the_same_model(copy):
    shutil.rmtree("language/test")
    shutil.copytree("classes/test", "language/test")
    rehashed("language", *(name for name in record("language")["files"] if name[:5] == "test/"))
    with pytest.raises(InputError, match="`experiment`"):
        slicebound.check("language", "train.csv")
    forge("language/test", bound="occam")
    rehashed("language", "test/certificate.json")
    with pytest.raises(InputError, match="not the test file's certificate"):
        slicebound.check("language", "train.csv")


def test_a_huge_weight_hides_no_other(copy):
    place, name = "language/test", "adapter/adapter_model.safetensors"
    weights, tensors = np.load(f"{place}/model.npz")["weights"].copy(), load_file(f"{place}/{name}")
    shifts = tensors[min(key for key in tensors if key.endswith("gate_proj.lora_B.bias"))]
    weights[0] = shifts[0] = -1e6
    shifts[1] += 1
    save_file(tensors, f"{place}/{name}")
    forge(place, arrays={"weights": weights})
    rehashed(place, name)
    with pytest.raises(InputError, match="not the adapter that was certified"):
        slicebound.load_model(place)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\nIs it red?\n"No, blue."\n"a\nb"\n', ("Is it red?", "No, blue.", "a\nb")),
        ("text\nIs it red?\nNo, blue; or not.\n", ("Is it red?", "No, blue; or not.")),
    ],
)
def test_a_file_of_texts_alone(content, texts, project):
    Path("a.csv").write_text(content)
    settings = {"target": None, "text": "text", "task": "language", "only_text": True}
    assert reader.load(path="a.csv", **settings).text == texts


def test_a_base_that_has_moved_or_changed(bases, project, capsys):
    tiny.write_texts(Path("a.csv"), 20)
    shutil.copytree(bases["gpt2"], "base")
    said("tune", "a.csv", "--model", "base", "--text", "text", "--steps", "2", "--out", "out")
    Path("base").rename("moved")
    check = ["check", "out", "--data", "a.csv"]
    assert "base is missing, so name a copy of it with --model" in refusal(capsys, *check)
    assert "is confirmed" in said(*check, "--model", "moved")
    assert len(said("predict", "out", "a.csv", "--model", "moved").splitlines()) == 21
    tiny.save("base", "gpt2", seed=1)
    for command in (check, ["predict", "out", "a.csv"]):
        assert "changed since it was certified, in 'model.safetensors'" in refusal(capsys, *command)


@pytest.mark.parametrize("stopped_at", [2, 20, 36], ids=["untuned", "training", "scoring"])
def test_a_killed_run_goes_on_to_the_same_result(stopped_at, made, bases, project, monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVE_SECONDS", 0)
    run, calls = Pretrained.run, []

    def counted(self, weights, x):
        # The trial of the model, while planning, takes 2 rows.
        calls.extend([len(x)] * (len(x) > 2))
        if len(calls) == stopped_at:
            calls.append(0)
            raise KeyboardInterrupt
        return run(self, weights, x)

    monkeypatch.setattr(Pretrained, "run", counted)
    command = ["tune", made / "train.csv", *QUICK, "--test", made / "test.csv", "--out", "out"]
    command = [*map(str, command), "--model", str(bases["llama"])]
    assert main(command) == 130
    assert [*Path("out.unfinished/store/tmp").iterdir()]
    assert main(command) == 0
    assert record("out")["claims"] == record(made / "language")["claims"]
    # Every row twice and 30 batches, besides made-up rows and the batch that was stopped.
    assert sum(calls) <= 2 * 380 + 30 * 16 + 3 + calls[stopped_at - 1]


def test_one_text_on_each_line(bases, project):
    Path("a.txt").write_text('"Red," it was.\nblue, cat, dog\ngreen; red\n')
    layout = ["--header", "no", "--separator", "tab", "--text", "0", "--steps", "2"]
    printed = flat(said("tune", "a.txt", "--model", bases["gpt2"], *layout, "--out", "o"))
    assert "Warning" not in printed
    assert "cannot show that tuning helped" in printed
    assert len(said("predict", "o", "a.txt").splitlines()) == 4


def test_an_empty_text_is_a_text(bases, project):
    Path("a.csv").write_text('text,other\nred cat,1\n"",2\nNA,x\n,3\nblue,4\n')
    said("tune", "a.csv", "--model", bases["gpt2"], "--text", "text", "--steps", "2", "--out", "o")
    assert record("o")["n"] == 5
    assert None not in slicebound.load_model("o").predict("a.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*ANIMALS, "--prompt", "it was"], "The prompt must hold {text} once"),
        (ANIMALS, "A --prompt needs --word"),
        ([*CAUSAL, "--word", "cow=red"], "'cow' is no class. Give --word for each of 'cat', 'dog'"),
        (["--target", "animal", "--prompt", "{text}", "--word", "cat=a"], "'dog' has no word"),
        ([*CAUSAL, "--word", "cat"], "as in --word positive=great"),
        (["--prompt", "{text}"], "Name its classes with --target"),
        (["--text", "txet"], "'txet'"),
        (["--d", "9999"], "--d 9999 is above"),
        (["--model", "no/such/folder"], "slicebound: no/such/folder is not a folder in"),
        (["--steps", "0"], "--steps must be 1 or more"),
        (["--max-length", "99"], "Lower --max-length"),
    ],
)
def test_refusals_leave_nothing_behind(arguments, message, made, bases, project, capsys):
    start = ["tune", made / "train.csv", "--model", bases["gpt2"], *QUICK, "--out", "out"]
    assert message in refusal(capsys, *start, *arguments)
    assert [*project.iterdir()] == []
