"""Rare categories: counted rows must meet unknown ones just as new rows do."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import config, plan_of, run_here

import slicebound
from slicebound import cli
from slicebound.data.categories import known_from, unique_share
from slicebound.data.division import Division
from slicebound.data.table import reader as table
from slicebound.stages import prepare_data

EXPERIMENT = {
    "data": {
        "name": "table",
        "path": "t.csv",
        "target": "y",
        "sampling": "all",
        "standardize": False,
    },
    "model": {"name": "mlp", "hidden": []},
    "d": "full",
    "train": {"epochs": 20},
}


def write(path, rows, rng):
    """Half of the rows come from three shops, and each of the others from a shop of its own."""
    shops = np.where(
        rng.random(rows) < 0.5, rng.integers(3, size=rows), rng.integers(10**9, size=rows)
    )
    size = rng.standard_normal(rows)
    y = np.where(size + rng.standard_normal(rows) * (shops < 3) > 0, "yes", "no")
    frame = pd.DataFrame({"shop": [f"shop {shop}" for shop in shops], "size": size, "y": y})
    frame.to_csv(path, index=False)
    return y


def test_only_the_categories_of_the_given_rows_are_kept(project):
    Path("t.csv").write_text("soil,size,y\nclay,1,a\nsand,,b\nloam,3,a\nclay,4,b\n")
    whole = table.load(path="t.csv", target="y", missing="mark")
    assert unique_share(whole) == 0.5
    known = known_from(whole, np.array([0, 1]))
    assert known.feature_names[:3] == ("soil=clay", "soil=sand", "size")
    assert known.layout.features[0].categories == ("clay", "sand")
    assert known.x[1:3].tolist() == [[0, 1, 0, 0, 1], [0, 0, 3, 0, 0]]


def test_a_holdout_certificate_covers_new_rows_with_new_categories(project, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    write("t.csv", 400, rng)
    truth = write("new.csv", 4000, rng)
    raw = config(EXPERIMENT, certificate={"options": 1, "holdout": 0.5, "delta": 0.001})
    (value,) = run_here(raw, monkeypatch)["bounds"].query("bound == 'holdout'")["value"]
    assert cli.main(["check", "results/e/certificate", "--data", "t.csv"]) == 0
    capsys.readouterr()
    assert cli.main(["predict", "results/e/certificate", "new.csv"]) == 0
    printed = capsys.readouterr()
    assert np.mean(printed.out.split()[1:] != truth) <= value < 0.4
    assert "is not a category that the model knows" in printed.err
    # Half of the 200 training rows bring a shop, and the held-out rows bring none.
    assert plan_of(raw).experiments["e"].size / 2 == pytest.approx(105, abs=4 * 7.1)


@pytest.mark.parametrize(("reserve", "warned"), [(0, True), (0.2, False)])
def test_a_certificate_from_the_training_rows_is_warned_of_them(project, reserve, warned):
    write("t.csv", 100, np.random.default_rng(0))
    data = EXPERIMENT["data"] | {"reserve": reserve}
    raw = config(EXPERIMENT, data=data, quantize={"levels": 4}, certificate={"options": 1})
    assert ("no other row has" in "".join(plan_of(raw).experiments["e"].warnings)) == warned


def test_a_test_row_of_an_unseen_class_counts_as_an_error(project, monkeypatch):
    rng = np.random.default_rng(0)
    write("t.csv", 200, rng)
    write("new.csv", 300, rng)
    test = pd.read_csv("new.csv")
    test.loc[:29, "y"] = "maybe"
    test.to_csv("new.csv", index=False)
    data = EXPERIMENT["data"] | {"test_path": "new.csv"}
    (row,) = run_here(config(EXPERIMENT, data=data, certificate={"options": 1}), monkeypatch)[
        "bounds"
    ].itertuples()
    predicted = slicebound.load_model("results/e").predict("new.csv")
    assert (row.counted, row.errors) == (300, (predicted != test["y"]).sum())
    assert slicebound.check("results/e", "t.csv", "new.csv").certificate.errors == row.errors >= 30


def test_a_large_table_is_scaled_in_parts_to_the_same_values(project, monkeypatch):
    write("t.csv", 700, np.random.default_rng(0))
    reader = {"path": "t.csv", "target": "y"}
    spec = prepare_data.Spec("table", reader, True, 0, 1, division=Division(0, 0.3))
    plain = prepare_data.stored(spec, prepare_data.read(spec))
    monkeypatch.setattr(prepare_data, "LARGE", 10_000)
    monkeypatch.setattr("slicebound.data.table.encoding.BLOCK_VALUES", 1)
    parts = prepare_data.stored(spec, prepare_data.read(spec))
    assert (plain["x"].dtype, parts["x"].dtype) == (np.float64, np.float32)
    assert np.array_equal(parts["x"], plain["x"].astype(np.float32))
