"""The features stage: what it stores, and what recomputes it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from features.encoders import (
    save_image_encoder,
    save_sentence_encoder,
    save_text_encoder,
    unit,
    write_pictures,
    write_texts,
)
from PIL import Image
from scipy.spatial.distance import cdist
from support import TINY_IRIS, compute_missing, config, plan_of, run_here, snakemake
from workflow.forking import workflow

from slicebound import check, load_model
from slicebound.data.images import reader as images
from slicebound.errors import InputError, SliceboundError
from slicebound.features import pretrained
from slicebound.features.encoder import features
from slicebound.plan import front_end
from slicebound.reader import read_ensemble
from slicebound.results import export
from slicebound.results.folders import replace_folder
from slicebound.store import artifact, fingerprint

SMALL = TINY_IRIS | {"num_projections": 1, "runs_per_projection": 2, "estimators": []}
TEXTS = {"name": "table", "path": "texts.csv", "target": "animal", "text": "words"}
ENCODER = {"name": "transformers", "model": "encoder"}


def job_of(raw):
    (job,) = (job for job in plan_of(raw).jobs.values() if job.stage == "features")
    return job


def test_the_rule_feeds_training_and_asks_for_a_gpu(project):
    raw = config(SMALL, data="digits", features="gabor", quantize={"levels": 4})
    plan_of(raw)
    planned = workflow(project, raw, "-n")
    assert "gpu=1" in planned.partition("rule extract_features:")[2].partition("\n")[0]
    other = config(raw["experiments"]["e"], d=3, model="mlp", train={"epochs": 3})
    assert job_of(other).name in planned


@pytest.mark.slow
def test_snakemake_computes_features_once(tmp_path):
    raw = config(SMALL, data="digits", features="gabor", quantize={"levels": 4})
    snakemake(tmp_path, raw)
    summary = (tmp_path / "results/e/summary.txt").read_text()
    assert "Nothing in it is fitted" in " ".join(summary.split())
    raw["experiments"]["e"] |= {"model": {"name": "mlp", "hidden": []}, "train": {"epochs": 3}}
    planned = workflow(tmp_path, raw, "-n")
    assert "train_ensemble" in planned
    assert "extract_features" not in planned


def test_text_is_encoded_and_the_weights_decide_the_digest(project, monkeypatch):
    texts = write_texts(project / "texts.csv")
    save_text_encoder("encoder")
    raw = config(SMALL, data=TEXTS, features=ENCODER)
    run_here(raw, monkeypatch)
    expected = features(pretrained.build(model="encoder"), np.empty((40, 0)), texts)
    assert np.array_equal(read_ensemble("results/e", 10, 30).dataset["x"], expected)
    summary = " ".join(Path("results/e/summary.txt").read_text().split())
    assert "not trained or tuned on these rows" in summary

    job = job_of(raw)
    shutil.copytree("encoder", "moved")
    Path("moved/README.md").write_text("Never read.")
    assert job_of(config(SMALL, data=TEXTS, features=ENCODER | {"model": "moved"})).name == job.name
    save_text_encoder("encoder", seed=1)
    with pytest.raises(SliceboundError, match="encoder changed during the run"):
        job.check_unchanged()
    assert front_end._remembered_hash(Path("encoder"), project) not in job.user_files


def test_the_zero_shot_model_starts_from_the_nearest_name(project, monkeypatch):
    texts = write_texts(project / "texts.csv")
    save_text_encoder("encoder")
    experiment = {
        "data": TEXTS | {"sampling": "all"},
        "features": ENCODER | {"class_names": True},
        "model": {"name": "zero_shot", "weight": 5},
        "d": "full",
        "train": {"posterior": {"covariance": "principal"}, "epochs": 40},
        "certificate": {"options": 1},
    }
    bounds = run_here(config(experiment), monkeypatch)["bounds"].set_index("bound")
    stored, encoder = read_ensemble("results/e", "full", 40), pretrained.build(model="encoder")
    cosines = 1 - cdist(encoder(texts), encoder(["cat", "dog"]), "cosine")
    guesses = stored.model.outputs(np.zeros((1, stored.model.size)), stored.samples)
    assert pytest.approx(5 * cosines, abs=1e-4) == guesses[:, 0].T
    row = bounds.reset_index().assign(variant=0).iloc[0]
    folder = export.certificate_files(plan_of(config(experiment)), "e", row)
    replace_folder(Path("folder"), folder)
    assert check("folder", "texts.csv").certificate.errors == bounds.loc["pac_bayes", "errors"]
    with pytest.raises(InputError, match="zero_shot needs features"):
        plan_of(config(experiment, features=ENCODER))


def test_weights_are_read_again_only_if_their_files_change(project, monkeypatch):
    save_text_encoder("encoder")
    monkeypatch.setattr(front_end, "SETTLED_NS", -1e9)
    first = front_end._remembered_hash(Path("encoder"), project)
    with monkeypatch.context() as patch:
        patch.delattr(fingerprint, "user_file")
        assert front_end._remembered_hash(Path("encoder"), project) == first
    save_text_encoder("encoder", seed=1)
    assert front_end._remembered_hash(Path("encoder"), project) != first


def test_pictures_are_read_batch_by_batch_and_never_stored(project):
    write_pictures(project / "train")
    write_pictures(project / "test", each=2, seed=1)
    model = save_image_encoder("encoder")
    processor = transformers.BitImageProcessorPil(size={"shortest_edge": 18}, crop_size=16)
    processor.save_pretrained("encoder")
    data = {"name": "images", "path": "train", "test_path": "test", "sampling": "all"}
    plan = plan_of(config({"data": data, "features": ENCODER, "d": 5, "train": {"epochs": 1}}))
    compute_missing(plan)
    stored = {
        job.stage: artifact.read(plan.store / name)[1] for name, job in [*plan.jobs.items()][:2]
    }
    assert stored["dataset"]["x"].size == 0
    for part, folder in (("x", "train"), ("test_x", "test")):
        photos = [Image.open(file) for file in sorted(Path(folder).glob("*/*"))]
        with torch.no_grad():
            own = model(**processor(photos, return_tensors="pt")).last_hidden_state[:, 0].numpy()
        assert stored["features"][part] == pytest.approx(unit(own), abs=1e-5)
    data["size"] = 12
    plan = plan_of(config({"data": data, "features": ENCODER, "d": 5, "train": {"epochs": 1}}))
    compute_missing(plan)
    stored["features"] = artifact.read(plan.store / [*plan.jobs][1])[1]
    whole = images.load(path="train", test_path="test", size=12, color=True)
    encoder = pretrained.build(model="encoder")
    assert stored["features"]["x"] == pytest.approx(features(encoder, whole.x), abs=1e-5)
    assert stored["features"]["test_x"] == pytest.approx(features(encoder, whole.test_x), abs=1e-5)
    assert np.array_equal(stored["features"]["y"], whole.y)


def test_only_a_pretrained_encoder_takes_pictures_of_their_own_size(project):
    with pytest.raises(InputError, match="size: own needs features: transformers"):
        plan_of(config(SMALL, data={"name": "images", "path": "p", "size": "own"}))


@pytest.mark.parametrize("kind", ["texts", "pictures"])
def test_a_certificate_carries_all_of_its_encoder(project, monkeypatch, kind):
    if kind == "texts":
        write_texts(project / "texts.csv")
        with Path("texts.csv").open("a") as file:
            file.write("\nแมว,cat\nหมา,dog")
        save_sentence_encoder("encoder")
        data = TEXTS
    else:
        write_pictures(project / "pictures", each=10)
        Path("pictures/notes.txt").touch()
        save_image_encoder("encoder")
        data = {"name": "images", "path": "pictures"}
    experiment = {
        "data": data | {"sampling": "all"},
        "features": ENCODER,
        "model": {"name": "mlp", "hidden": []},
        "d": "full",
        "train": {"epochs": 40, "learning_rate": 0.1},
        "certificate": {"options": 1, "holdout": 0.5},
    }
    bounds = run_here(raw := config(experiment), monkeypatch)["bounds"]
    row = bounds[bounds["guarantee"] == "certified"].assign(variant=0).iloc[0]
    replace_folder(Path("folder"), export.certificate_files(plan_of(raw), "e", row))
    before = fingerprint.user_file("encoder", "encoder")
    assert fingerprint.user_file("encoder", "folder/encoder") == before
    assert check("folder", data["path"]).certificate.errors == row["errors"]
    model = load_model("folder")
    if kind == "texts":
        summary = " ".join(Path("results/e/summary.txt").read_text().split())
        assert summary.count("2 have words or a script that the encoder cannot read") == 1
        Path("encoder/1_Pooling/config.json").write_text("{}")
        assert fingerprint.user_file("encoder", "encoder") != before
    else:
        inputs = model.read("pictures")
        assert "left out 'notes.txt'" in inputs.notes[0]
        assert model.predict(inputs) == [model.predict(file)[0] for file in inputs.files]
        assert len(inputs.files) == 20


def test_the_code_that_a_custom_encoder_loads_is_followed(project):
    Path("own.py").write_text(
        "import importlib\ndef encode(x): return importlib.import_module('inner').widen(x)"
    )
    Path("inner.py").write_text("def widen(x): return x.repeat(2, axis=1)")
    Path("model.py").write_text("import torch\ndef build(): return torch.nn.Linear(8, 3)")
    raw = config(SMALL, features={"name": "custom", "factory": "own.py:encode"})
    own_model = config(
        raw["experiments"]["e"], model={"name": "custom", "factory": "model.py:build"}
    )
    assert "features" in compute_missing(plan_of(own_model))
    assert "features" not in compute_missing(plan_of(raw))
    Path("inner.py").write_text("def widen(x): return -x.repeat(2, axis=1)")
    assert compute_missing(plan_of(raw)) == ["features", "ensemble", "tables"]


def test_an_encoder_that_reads_the_training_rows_is_refused(project):
    write_texts(project / "texts.csv")
    Path("own.py").write_text(
        "rows = open('texts.csv').read()\ndef encode(texts): return [*map(rows.find, texts)]"
    )
    own = {"name": "custom", "factory": "own.py:encode"}
    with pytest.raises(InputError, match=r"features: reads texts\.csv"):
        plan_of(config({"data": TEXTS | {"sampling": "all"}, "features": own, "d": 2}))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("two_gaussians", "generates its points"),
        ({"name": "digits", "center": 0.5}, "takes pixels from 0 to 1"),
        ("iris", "takes pictures"),
    ],
)
def test_data_that_the_encoder_cannot_take_is_refused(project, data, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(config(SMALL, data=data, features="gabor"))
