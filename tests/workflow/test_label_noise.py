"""`label_noise`, and the risk on the rows that a run did not draw."""

from pathlib import Path

import numpy as np
import pytest
import torch
from support import config, generators, iris_table, plan_of, run_here

from slicebound.data.label_noise import NoisyLabels, corrupted
from slicebound.data.synthetic import two_gaussians
from slicebound.losses.zero_one import ZeroOne
from slicebound.models.logistic import Logistic
from slicebound.reader import read_ensemble


def test_a_label_is_replaced_by_a_uniform_class_with_the_given_chance():
    labels = np.zeros(40_000, int)
    some, more = (corrupted(labels, 4, chance, np.random.default_rng(0)) for chance in (0.2, 0.6))
    assert np.bincount(some) / 40_000 == pytest.approx([0.85, 0.05, 0.05, 0.05], abs=4 * 0.0018)
    assert np.array_equal(more[some > 0], some[some > 0])


def test_a_noisy_generated_law_keeps_its_exact_risk():
    law = NoisyLabels(two_gaussians.build(0, 50, 3, 1.0, 1.0), 0.4)
    weights = np.array([[1.0, 1, 1, 0], [1, -1, 0.5, 0.3]])
    losses = ZeroOne().values(Logistic(3, 1), weights, law.draw(generators(400), 50).flatten())
    assert losses.mean(axis=1) == pytest.approx(law.linear_risk(weights), abs=4 * 0.0036)
    assert ZeroOne().constant_risk(law.targets) == 0.5


def test_random_labels_are_learned_and_leave_unseen_rows_at_chance(project, monkeypatch):
    raw = config(
        data={"name": "wine", "label_noise": 1},
        model={"name": "mlp", "hidden": [16]},
        train={"epochs": 60},
        d=[20, "full"],
        n=100,
        num_projections=1,
        runs_per_projection=10,
        estimators=[],
    )
    risks = run_here(raw, monkeypatch)["risks"].iloc[-1]
    stored = read_ensemble("results/e", "full", 100)
    x, y = torch.tensor(stored.dataset["x"]).float(), stored.dataset["y"]
    assert np.array_equal(y, read_ensemble("results/e", 20, 100).dataset["y"])
    wrong = [stored.member(run)(x).argmax(1).numpy() != y for run in range(10)]
    unseen = np.mean([np.delete(wrong[run], stored.samples.rows[run]).mean() for run in range(10)])
    assert risks["unseen_risk"] == pytest.approx(unseen)
    assert risks["unseen_risk"] == pytest.approx(2 / 3, abs=4 * np.sqrt(2 / 9 / 178))
    assert risks["test_risk"] < 0.5
    assert "On unseen rows" in " ".join(Path("results/e/summary.txt").read_text().split())


def test_the_test_set_is_corrupted_too_and_each_seed_anew(project, monkeypatch):
    table = iris_table().table
    np.savez("rows.npz", x=table.x, y=table.y, x_test=table.x, y_test=table.y)
    data = {"name": "arrays", "path": "rows.npz", "sampling": "all", "label_noise": 0.5}
    labels = [table.y]
    for seed in (0, 1):
        raw = config({"data": data, "d": 2, "train": {"epochs": 1}}, top={"seed": seed})
        assert run_here(raw, monkeypatch)["risks"]["unseen_risk"].isna().all()
        dataset = read_ensemble("results/e", 2, 150).dataset
        labels += [dataset["y"], dataset["test_y"]]
    assert len(np.unique(labels, axis=0)) == 5


def test_a_clean_table_is_stored_once_for_all_seeds():
    first, second = (plan_of(config(top={"seed": seed})).jobs for seed in (0, 1))
    assert [name.split("/")[0] for name in first.keys() & second.keys()] == ["dataset"]
