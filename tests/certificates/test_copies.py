"""What the tables, the summary and `check` say of copied and of dependent rows."""

import math

import drawn_tables as drawn
import numpy as np
import pandas as pd
import pytest
from certified import FOLDER, OCCAM, run, summary, table
from scipy.stats import beta

import slicebound
from slicebound import cli
from slicebound.bounds import binary_kl
from slicebound.data.division import Division
from slicebound.data.finite import Table
from slicebound.sampling.whole import WholeTable

pytestmark = pytest.mark.usefixtures("project")


def test_a_leak_under_a_tenth_is_flagged_where_it_decides(monkeypatch):
    frame = drawn.noise(np.random.default_rng(0), 1000, 60)
    frame[:50].to_csv("rows.csv", index=False)
    pd.concat([frame[50:], frame[:50]]).to_csv("test.csv", index=False)
    data = {"target": "y", "test_path": "test.csv"}
    row = run(monkeypatch, data, certificate={"options": 1}, train={"epochs": 300}).iloc[0]
    assert "repeated_rows" in row["flag"]
    assert row[["copies", "other_errors"]].tolist() == [50, row["errors"]]
    assert row["other_value"] == pytest.approx(beta.isf(0.05, row.errors + 1, 950 - row.errors))
    assert "50 of the 1,000 test rows are copies" in summary()
    assert f"On the other 950 the error is {row.errors / 950:.2%}" in summary()


@pytest.mark.parametrize("kind", ["holdout", "occam"])
def test_chance_copies_are_counted_and_not_flagged(monkeypatch, kind):
    frame = table(400).drop(columns="width").round(-1)
    changes = OCCAM | {"certificate": {"options": 1}} if kind == "occam" else {}
    frame.assign(mass=(frame["mass"] - 560) / 60).to_csv("rows.csv", index=False)
    row = run(monkeypatch, **changes).loc[kind]
    rows = Division(0, 0.4 * (kind == "holdout")).rows(400)
    counted = rows.held_out if kind == "holdout" else rows.training
    copied = frame.iloc[np.append(rows.training, rows.held_out)].duplicated()[counted]
    wrong = np.array(slicebound.load_model(FOLDER).predict("rows.csv")) != frame["kind"]
    errors, others = wrong[counted][~copied].sum(), (~copied).sum()
    assert row[["flag", "copies", "other_errors"]].tolist() == ["", copied.sum(), errors]
    if kind == "occam":
        spent = others * binary_kl(errors / others, row["other_value"])
        assert spent == pytest.approx(row["nats"] + math.log(20))
    checked = slicebound.check(FOLDER, "rows.csv")
    assert checked.flags == []
    assert f"{copied.sum()} of the {len(counted)} " in checked.notes[0]
    assert checked.notes[0] in summary()


def test_the_summary_and_check_name_the_group(monkeypatch, capsys):
    frame = drawn.visits(np.random.default_rng(0), 30, 10, width=30)
    frame.to_csv("rows.csv", index=False)
    run(monkeypatch, {"target": "y", "drop": "who"})
    assert "set `group: who`" in summary()
    assert cli.main(["check", str(FOLDER), "--data", "rows.csv"]) == 0
    assert "set --group who" in " ".join(capsys.readouterr().out.split())


def test_a_copy_of_a_reserved_row_is_no_original():
    x, division = np.arange(100.0)[:, None], Division(0, 0.3, 0.2)
    rows = division.rows(100)
    x[rows.held_out[0]] = x[rows.training[0]] = x[rows.reserved[0]]
    x[rows.held_out[1]] = x[rows.reserved[1]]
    whole = WholeTable(Table({"x": x, "y": np.zeros(100, int), "class_names": "ab"}, division))
    assert [np.flatnonzero(~whole.originals(part)).tolist() for part in ("train", "held_out")] == [
        [0],
        [0, 1],
    ]
