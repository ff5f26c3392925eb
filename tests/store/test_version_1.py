"""Every release must open the stores and results in the version_1 folders. Never regenerate them.

The first release wrote version_1_own_code/, from the config and the code that lie in it.
"""

import io
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from slicebound import cli
from slicebound.execution.recipes import read_spec
from slicebound.reader import read_ensemble
from slicebound.registry import STAGES
from slicebound.stages import aggregate_bounds
from slicebound.stages.context import Context
from slicebound.store import artifact, maintenance
from slicebound.tables.family import applicable

BOTH = pytest.mark.parametrize("fixture", ["version_1", "version_1_own_code"])


def unpack(fixture="version_1"):
    shutil.copytree(Path(__file__).with_name(fixture), Path.cwd(), dirs_exist_ok=True)


@BOTH
def test_every_file_is_sound_and_claimed(project, fixture):
    unpack(fixture)
    assert all(list(Path("store", stage).glob("*.h5")) for stage in STAGES.keys() - {"features"})
    assert cli.main(["verify"]) == 0
    assert maintenance.usage(Path("store")).unused == []


@pytest.mark.parametrize(
    ("fixture", "name", "cell", "runs"),
    [
        ("version_1", "network", {"d": 6, "n": 12, "projection": 1, "penalty": 10}, 32),
        ("version_1", "kronecker", {"d": 6, "n": 12, "projection": 1}, 32),
        ("version_1_own_code", "sampled", {"d": 4, "n": 10}, 8),
        ("version_1_own_code", "whole", {"d": 6, "n": 40}, 1),
    ],
)
def test_networks_reproduce_their_losses(project, fixture, name, cell, runs):
    unpack(fixture)
    ensemble = read_ensemble(f"results/{name}", **cell)
    assert ensemble.weights.shape == (runs, cell["d"])
    for run, losses in enumerate(ensemble.train_loss):
        sample = ensemble.samples[run]
        predicted = ensemble.member(run)(torch.tensor(sample.x).float()).argmax(dim=1).numpy()
        assert np.array_equal(predicted != sample.y, losses)


def test_generated_samples_are_drawn_again_as_they_were(project):
    unpack()
    ensemble = read_ensemble("results/mean", 2, 5, projection=1)
    means = ensemble.samples.x.mean(axis=1) @ ensemble.subspace.factors["theta"]
    np.testing.assert_allclose(ensemble.weights, means)


@BOTH
def test_the_stored_tables_follow_from_the_stored_arrays(project, fixture):
    unpack(fixture)
    context = Context(lambda name: artifact.read(Path("store", name))[1])
    for path in Path("store/tables").iterdir():
        header, files = artifact.read(path)
        spec = read_spec(aggregate_bounds.Spec, header.recipe["settings"], {})
        study = replace(spec.study, families=applicable(spec.study))
        rebuilt = aggregate_bounds.run(replace(spec, study=study), context)
        for name in files:
            old, new = (pd.read_csv(io.BytesIO(one[name].tobytes())) for one in (files, rebuilt))
            pd.testing.assert_frame_equal(new[old.columns], old, rtol=1e-4)
