"""A pretrained model in the ordinary workflow."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support import compute_missing, config, plan_of, run_here, snakemake
from tuning import tiny

import slicebound
from slicebound.errors import InputError
from slicebound.reader import read_ensemble
from slicebound.store import artifact

TABLE = {"name": "table", "path": "a.csv", "text": "text"}
LABELED = TABLE | {"target": "animal"}
PROMPT = {"prompt": "{text} it was {mask}.", "words": {"cat": "good", "dog": "bad"}}
BASE = {"name": "pretrained", "model": "base"}
LANGUAGE = {
    "data": TABLE | {"task": "language"},
    "model": BASE,
    "d": [8, 24],
    "train": {"quantizer": {"levels": 3, "range": "auto", "nonzero": 12}, "epochs": 2},
    "certificate": {"options": 100},
}


@pytest.fixture
def using(bases, project):
    tiny.write_texts(Path("a.csv"))
    return lambda family: shutil.copytree(bases[family], "base")


def test_a_sweep_over_d_and_what_it_recomputes(using):
    using("gpt2")
    found = run_here(config(LANGUAGE))
    assert found["bounds"][["d", "bound", "guarantee"]].to_numpy().tolist() == [
        [8, "occam", "certified"],
        [24, "occam", "certified"],
    ]
    risks = found["risks"].set_index(["predictor", "d"])["train_risk"]
    assert risks["trained"].equals(risks["quantized"])
    assert risks["untuned", 8] == risks["untuned", 24] > risks["trained", 8] > risks["trained", 24]
    assert len(pd.read_csv("results/e/claims.csv")) == 8
    assert Path("results/e/choose_d.png").exists()
    assert "bits a token" in Path("results/e/summary.txt").read_text()
    assert "mixed with its fallbacks" in Path("results/e/bounds.tex").read_text()
    assert slicebound.check("results/e", "a.csv").flags == []
    assert np.count_nonzero(read_ensemble("results/e", 24, 200).weights) <= 12

    base_size = Path("base/model.safetensors").stat().st_size
    for file in Path("store").glob("ensemble/*"):
        assert sum(one.nbytes for one in artifact.read(file)[1].values()) < base_size
    wider = config(LANGUAGE, d=[8, 16, 24])
    assert compute_missing(plan_of(wider)) == ["projection", "ensemble", "evaluation", "tables"]
    tiny.save("base", "gpt2", seed=1)
    assert {*compute_missing(plan_of(wider))} == {"features", "ensemble", "evaluation", "tables"}


def test_jobs_that_run_the_model_may_take_a_gpu(using):
    using("gpt2")
    jobs = plan_of(config(LANGUAGE, top={"device": "cuda"})).jobs.values()
    assert {job.stage for job in jobs if job.device == "cuda"} == {"features", "ensemble"}


def test_held_out_texts_and_rounding_afterwards(using, monkeypatch):
    using("llama")
    changes = {"train": {}, "quantize": {"levels": 7, "range": "auto"}, "d": 16}
    raw = config(LANGUAGE, **changes, certificate={"options": 3, "holdout": 0.25})
    bounds = run_here(raw, monkeypatch)["bounds"].set_index("bound")
    assert bounds["counted"].to_dict() == {"occam": 150, "holdout": 50}
    assert (bounds["nats"] > 0).tolist() == [True, False]
    assert slicebound.check("results/e", "a.csv").certificate.value == bounds["value"].min()


def test_a_new_head_with_claims_by_class(using, monkeypatch):
    using("gpt2")
    own = {"data": LABELED | {"sampling": "all"}, "model": BASE, "d": "full"}
    asked = {"options": 1, "holdout": 0.4, "per_class": True}
    run_here(
        config(own, train={"epochs": 8, "learning_rate": 0.05}, certificate=asked), monkeypatch
    )
    certificate = slicebound.check("results/e", "a.csv").certificate
    assert (certificate.value < 0.4, len(certificate.claims)) == (True, 5)


@pytest.mark.parametrize("posterior", [None, {}], ids=["ordinary", "posterior"])
def test_ensembles_and_their_information(posterior, using, monkeypatch):
    using("bert")
    tiny.write_texts(Path("a.csv"), 30)
    train = {"epochs": 2} | ({} if posterior is None else {"posterior": posterior})
    estimator = "variational" if train.get("posterior") == {} else {"name": "ksg", "indices": 2}
    own = {"data": LABELED, "model": BASE | PROMPT, "d": 3, "n": 6, "estimators": [estimator]}
    raw = config(own, train=train, num_projections=1, runs_per_projection=32)
    assert np.isfinite(run_here(raw, monkeypatch)["information"]["mi"]).all()
    assert "(untuned)" not in Path("results/e/summary.txt").read_text()
    stored = read_ensemble("results/e", 3, 6)
    assert len(np.unique(stored.weights, axis=0)) == 32
    logits = stored.member(5)(torch.tensor(stored.samples.x[5]))
    assert ((logits.argmax(1).numpy() != stored.samples.y[5]) == stored.train_loss[5]).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "mlp"}, "task: language needs"),
        ({"data": LABELED | {"task": "language"}}, "data.target: does not go with"),
        ({"data": TABLE}, "data.target: is missing"),
        ({"data": "iris", "n": 10}, "data.text: is missing"),
        ({"data": TABLE | {"task": "language", "sampling": "iid"}}, "must be all"),
        ({"train": {"posterior": {}}}, "train.posterior: does not go with"),
        ({"train": {"quantizer": {"levels": 4, "nonzero": 2}}}, "an odd number of levels"),
        ({"train": {"optimizer": "newton"}}, "newton is for a pretrained classifier"),
        ({"features": "gabor"}, "reads the text itself"),
        ({"model": "mlp", "data": "iris", "train": {"steps": 3}}, "is for a pretrained model"),
    ],
)
def test_settings_that_do_not_go_together(changes, message):
    with pytest.raises(InputError, match=message):
        plan_of(config(LANGUAGE, **changes))


@pytest.mark.slow
def test_under_snakemake(using, project):
    using("gpt2")
    assert "bits a token" in snakemake(project, config(LANGUAGE))
    assert compute_missing(plan_of(config(LANGUAGE)), figures=True) == []
    assert slicebound.check("results/e", "a.csv").flags == []
