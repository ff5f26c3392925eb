"""What release 0.2.0 stored keeps opening, checking and predicting. Never regenerate it.

It has a certificate of each kind, and four on files that are read otherwise today.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from support import in_new_interpreter

import slicebound
from slicebound import cli
from slicebound.reader import read_ensemble

KEPT = Path(__file__).parents[1] / "store/version_1_certified"
EXPERIMENTS = yaml.safe_load((KEPT / "study.yaml").read_text())["experiments"]
PREDICTIONS = json.loads((KEPT / "predictions.json").read_text())


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_certificate_is_confirmed_and_predicts_as_it_did(name):
    folder, data = KEPT / "results" / name / "certificate", KEPT / EXPERIMENTS[name]["data"]["path"]
    assert slicebound.check(folder, data).flags == []
    predicted = slicebound.load_model(folder).predict(data)
    if name == "quotes":
        # Two stray quotes made one row of five. Each has its answer now, and the rest keep theirs.
        del predicted[11:15]
    assert predicted == PREDICTIONS[name]


def test_the_store_and_the_results_open(project):
    shutil.copytree(KEPT, project, dirs_exist_ok=True)
    assert cli.main(["verify"]) == 0
    for kind in ("occam", "pac_bayes", "holdout", "holdout_test"):
        assert kind in set(slicebound.load(f"results/{kind}").bounds["bound"])
    ensemble = read_ensemble("results/holdout", "full", 72)
    sample = ensemble.samples[0]
    predicted = ensemble.member(0)(torch.tensor(sample.x).float()).argmax(dim=1).numpy()
    assert (predicted != sample.y).tolist() == ensemble.train_loss[0].tolist()


def test_loading_a_model_first_leaves_stored_ensembles_usable():
    """A fresh process, since the first build of a model decides what its module's import sees."""
    code = (
        "import slicebound\n"
        "slicebound.load_model('results/holdout')\n"
        "one = slicebound.reader.read_ensemble('results/holdout', 'full', 72)\n"
        "assert one.model.outputs(one.full_weights(0)[None], one.samples[0]).shape == (2, 1, 72)"
    )
    in_new_interpreter(code, cwd=KEPT)


@pytest.mark.parametrize("name", ["holdout", "predictions", "transfer"])
def test_folders_of_format_2_are_still_confirmed(name):
    """Release 0.3.0 wrote them."""
    kept = Path(__file__).with_name("version_2")
    unlabeled = kept / "new.csv" if name == "transfer" else None
    checked = slicebound.check(kept / name, kept / "rows.csv", unlabeled=unlabeled)
    assert (checked.certificate.format_version, checked.certificate.bound) == (2, name)
