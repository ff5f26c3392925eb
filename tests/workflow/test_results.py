"""Whole experiments, run in this process, against values worked out apart from the pipeline."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from scipy import optimize, special
from support import TINY_GAUSSIAN, TINY_IRIS, config, iris_table, run_here

from slicebound import seeding
from slicebound.data.synthetic import linear_regression
from slicebound.errors import InputError
from slicebound.models import convnet
from slicebound.projections import kronecker
from slicebound.reader import read_ensemble


@pytest.fixture
def run(project, monkeypatch):
    return lambda *base, **changes: run_here(config(*base, **changes), monkeypatch)


def one(table, **where):
    for column, value in where.items():
        table = table[table[column] == value]
    assert len(table) == 1
    return table.iloc[0]


def errors(module, points):
    return module(torch.tensor(points.x).float()).argmax(dim=1).numpy() != points.y


def summary():
    return " ".join(Path("results/e/summary.txt").read_text().split())


def kl_upper(p, budget):
    def excess(q):
        return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q) - budget

    return optimize.brentq(excess, p, 1 - 1e-15)


def test_iris_tables_follow_from_the_stored_members(run):
    mine = {"name": "mine", "indices": 10, "epochs": 150, "label": "paper"}
    result = run(estimators=["crossfit", mine], projection={"offset": True})
    assert " ".join(result["bounds"]).startswith(
        "d n penalty levels bound estimator predictor loss quantity side guarantee value ci_low "
        "ci_high rate distortion flag"
    )
    table = iris_table().table
    for projection in range(2):
        stored = read_ensemble("results/e", 10, 30, projection)
        assert len(np.unique(stored.samples.rows, axis=0)) == 32
        members = [stored.member(run) for run in range(32)]
        train = np.stack([errors(member, stored.samples[k]) for k, member in enumerate(members)])
        assert np.array_equal(train, stored.train_loss)
        row = one(result["projections"], projection=projection)
        assert row["train_risk"] == pytest.approx(train.mean())
        assert row["test_risk"] == pytest.approx(np.mean([errors(m, table) for m in members]))

    information = result["information"]
    assert information.groupby("estimator").size().to_dict() == {"crossfit": 62, "paper": 20}
    used = {
        "paper": information["estimator"] == "paper",
        "crossfit": information["sample_index"].isna(),
    }
    for label, rows in used.items():
        bound = one(result["bounds"], bound="individual_mi", estimator=label)
        assert bound["value"] == pytest.approx(np.sqrt(information[rows]["mi"].clip(0) / 2).mean())
        assert bound["guarantee"] == "estimate"
        assert ("spurious" in bound["flag"]) == (label == "paper")
    assert "[spurious] paper" in summary()
    with pytest.raises(InputError, match="no projection 2"):
        read_ensemble("results/e", 10, 30, 2)


@pytest.mark.parametrize("indices", [2, 30])
def test_mine_on_several_projections_at_once_equals_each_alone(run, monkeypatch, indices):
    def estimates(store):
        settings = {"name": "mine", "indices": indices, "epochs": 3}
        result = run(TINY_GAUSSIAN, top={"store": store}, n=30, estimators=settings)
        return result["information"][["mi", "stderr", "control"]]

    monkeypatch.setattr("slicebound.information.mine.CPU_CHUNK", 15)
    together = estimates("together")
    monkeypatch.setattr("slicebound.information.mine.CPU_CHUNK", 1)
    np.testing.assert_allclose(together, estimates("alone"), atol=1e-5)


def test_a_member_can_be_rebuilt_with_plain_h5py(run):
    run(estimators=[])
    manifest = json.loads(Path("results/e/manifest.json").read_text())
    with h5py.File(Path("store", manifest["cells"][0]["ensembles"][0])) as file:
        assert (file.attrs["format_version"], file["weights"].shape) == (1, (2, 32, 10))
        assert file["weights"].fletcher32
        (hidden,) = json.loads(file.attrs["recipe"])["settings"]["problem"]["model"]["hidden"]
        layers = torch.nn.Linear(4, hidden), torch.nn.ReLU(), torch.nn.Linear(hidden, 3)
        module = torch.nn.Sequential(*layers)
        weights = torch.tensor(file["projection/theta"][1] @ file["weights"][1, 5])
        torch.nn.utils.vector_to_parameters(weights, module.parameters())
        sample = iris_table().table[file["sample_rows"][1, 5]]
        assert np.array_equal(errors(module, sample), file["train_loss"][1, 5])


def test_gaussian_mean_meets_its_formulas(run):
    data = {"name": "gaussian_mean", "dim": 20}
    result = run(TINY_GAUSSIAN, data=data, d=[2, "full"], n=200, runs_per_projection=520)
    for d, eq6, centered in (
        (2, 0.6335655859796923, 0.0200501047),
        (20, 2.0125193276737123, 0.200501047),
    ):
        bound = one(result["bounds"], d=d, bound="cgf_quadratic")
        assert (bound["value"], bound["guarantee"]) == (pytest.approx(eq6), "analytic")
        assert one(result["bounds"], d=d, bound="cgf_centered")["value"] == pytest.approx(centered)
        risks = one(result["risks"], d=d)
        assert abs(risks["gap"] - d / 100) < 4 * np.sqrt(2 * 20 / 200 / 1040)
        assert risks["runs"] == 1040
    stored = read_ensemble("results/e", "full", 200, 1)
    np.testing.assert_allclose(stored.weights, stored.samples.x.mean(axis=1))
    assert len(np.unique(stored.weights, axis=0)) == 520


def test_regression_has_its_leverages_and_is_vacuous_at_n_equal_to_d(run):
    data = {"name": "linear_regression", "dim": 6, "sigma": 0.5}
    result = run(TINY_GAUSSIAN, data=data, d=4, n=[4, 12], runs_per_projection=400)
    bound = one(result["bounds"], n=4, bound="cgf_exact")
    assert (bound["value"], bound["flag"]) == (np.inf, "vacuous")
    stored = read_ensemble("results/e", 4, 12, 1)
    design = linear_regression.build(0, 12, 6, 0.5).design @ stored.subspace.factors["theta"]
    leverage = np.diag(design @ np.linalg.inv(design.T @ design) @ design.T)
    rows = result["information"].query("n == 12 and projection == 1")
    np.testing.assert_allclose(rows["mi"], -np.log(1 - leverage) / 2)
    gaps = stored.test_risk - stored.train_loss.mean(axis=1)
    assert abs(gaps.mean() - 2 * 0.25 * 4 / 12) < 4 * gaps.std() / np.sqrt(400)


def test_the_distortion_is_the_disagreement_with_the_projected_network(run):
    train = {"epochs": 10, "penalty": [0, 1000], "residual_learning_rate": 0.01}
    bounds = run(train=train, num_projections=1)["bounds"]
    stored, table = read_ensemble("results/e", 10, 30, penalty=0), iris_table().table
    np.testing.assert_allclose(stored.residual @ stored.subspace.factors["theta"], 0, atol=1e-5)
    changes = []
    for k in range(32):
        projected = stored.model.module(stored.subspace.weights(stored.weights[k]))
        differs = errors(stored.member(k), table) != errors(projected, table)
        changes.append(differs.mean() + differs[stored.samples.rows[k]].mean())
    free, held = (one(bounds, bound="rate_distortion_direct", penalty=k) for k in (0, 1000))
    assert free["distortion"] == pytest.approx(np.mean(changes))
    assert free["distortion"] > held["distortion"]
    assert free["rate"] == pytest.approx(one(bounds, bound="individual_mi", penalty=0)["value"])
    assert free["value"] == pytest.approx(free["rate"] + free["distortion"])
    lipschitz = one(bounds, bound="rate_distortion_lipschitz", penalty=0)
    assert (lipschitz["loss"], "vacuous" in lipschitz["flag"]) == ("ramp", True)


def test_quantized_risks_are_those_of_the_quantized_networks(run):
    result = run(estimators=[], num_projections=1, quantize={"levels": [2, 16], "range": 2})
    stored, table = read_ensemble("results/e", 10, 30), iris_table().table
    for levels in (2, 16):
        measured = np.mean([errors(stored.member(k, levels), table) for k in range(32)])
        assert one(result["risks"], levels=levels)["test_risk"] == pytest.approx(measured)
    assert "certified" not in set(result["bounds"]["guarantee"])


def test_a_certified_network_decodes_from_its_symbols_and_seed(run):
    data = {"name": "digits", "sampling": "all", "scale": 16}
    quantizer = {"levels": 7, "range": 3.5}
    result = run(
        {"data": data, "d": 100, "model": {"name": "convnet", "channels": 6}},
        top={"seed": 3},
        projection={"kind": "kronecker", "offset": True},
        train={"epochs": 9, "schedule": "cosine", "quantizer": quantizer},
        certificate={"options": 10},
    )
    assert set(result["bounds"]["bound"]) == {"codebook", "occam"}
    assert result["risks"]["test_risk"].isna().all()
    with h5py.File(next(Path("store/evaluation").iterdir())) as file:
        symbols = file["quantized_7/symbols"][0, 0]

    model = convnet.build((1, 8, 8), 10, [6], 3, 4)
    factors = kronecker.sample(seeding.generator(3, "projection", 100, 0), model.size, 100)
    offset = model.initial_weights(seeding.generator(3, "offset", 100, 0))
    network = model.module(offset + kronecker.build(factors, model.size, 100).expand(symbols - 3.0))
    error = errors(network, read_ensemble("results/e", 100, 1797).samples[0]).mean()
    assert one(result["risks"], predictor="quantized")["train_risk"] == pytest.approx(error)

    counts, length = np.zeros(7), 0
    for symbol in symbols:
        length -= np.log((counts[symbol] + 0.5) / (counts.sum() + 3.5))
        counts[symbol] += 1
    certificate = one(result["bounds"], bound="occam")
    assert certificate["value"] == pytest.approx(kl_upper(error, (length + np.log(200)) / 1797))
    assert (certificate["guarantee"], certificate["flag"]) == ("certified", "")
    assert "probability at least 95%" in summary()
    assert "the true error, if the rows are independent" in summary()


def test_a_table_keeps_its_names_and_scaling(run):
    Path("t.csv").write_text("Größe,city,kind\n1,Malmö,a\n3,Bern,b\n1,Bern,a\n3,Malmö,b\n")
    run(data={"name": "table", "path": "t.csv", "target": "kind"}, estimators=[])
    with h5py.File(next(Path("store/dataset").iterdir())) as held_open:
        dataset = read_ensemble("results/e", 10, 30).dataset
        assert np.array_equal(held_open["x"], dataset["x"])
    names = [name.decode() for name in dataset["feature_names"]]
    assert names == ["Größe", "city=Bern", "city=Malmö"]
    np.testing.assert_allclose(([3, 1, 0] - dataset["center"]) / dataset["scale"], [1, 1, -1])
    np.testing.assert_allclose(dataset["x"][1], [1, 1, -1])


def test_a_split_is_tested_on_the_rows_it_left_out(run):
    result = run(data={"name": "iris", "sampling": "split"}, num_projections=1, estimators=[])
    stored, table = read_ensemble("results/e", 10, 30), iris_table().table
    held_out = [
        np.delete(errors(stored.member(k), table), stored.samples.rows[k]) for k in range(32)
    ]
    assert one(result["risks"], d=10)["test_risk"] == pytest.approx(np.mean(held_out))
    ceiling = one(result["bounds"], bound="population_ceiling")["value"]
    assert ceiling == pytest.approx(150 / 120 * np.sqrt(np.log(5) / 2))


def test_diverged_runs_are_counted_as_wrong_and_flagged(run):
    estimators = [
        "crossfit",
        {"name": "ksg", "indices": 1},
        {"name": "mine", "indices": 1, "epochs": 2},
    ]
    train = {"epochs": 10, "optimizer": "sgd", "learning_rate": 1e20}
    result = run(train=train, estimators=estimators, quantize={"levels": 4})
    risks = one(result["risks"], predictor="trained", loss="zero_one")
    assert risks["runs"] == 64
    assert risks["test_risk"] >= risks["diverged"] / 64 > 0
    assert result["bounds"]["value"].notna().all()
    assert np.isfinite(result["information"]["mi"]).all()
    assert result["bounds"]["flag"].str.contains("diverged").all()
    assert "[diverged]" in summary()


def test_a_custom_sampler_and_estimator_get_the_same_control(run):
    Path("own.py").write_text(
        "def draw(rng, n):\n"
        "    y = rng.integers(2, size=n)\n"
        "    return rng.standard_normal((n, 3)) + y[:, None], y\n"
        "def first_value(weights, points, seed):\n"
        "    return points[0, 0] + weights[1, 0], 0.25\n"
    )
    result = run(
        TINY_IRIS | {"train": {}},
        data={"name": "custom", "factory": "own.py:draw"},
        model="logistic",
        d=2,
        estimators={"name": "custom", "factory": "own.py:first_value", "indices": 3},
    )
    stored = read_ensemble("results/e", 2, 30)
    rows = result["information"].query("projection == 0")
    np.testing.assert_allclose(rows["mi"], stored.samples.x[0, :3, 0] + stored.weights[1, 0])
    assert (rows["control"] != rows["mi"]).all()
    assert (rows["stderr"] == 0.25).all()
    Path("own.py").write_text("def draw(rng, n): ...")
    with pytest.raises(InputError, match="has changed since training"):
        read_ensemble("results/e", 2, 30)
