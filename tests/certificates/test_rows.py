"""Which rows train, fit the scaling and are counted, and what each certificate pays."""

import math

import numpy as np
import pandas as pd
import pytest
from certified import FOLDER, HOLDOUT, OCCAM, record, run, summary, table
from scipy.stats import beta
from support import config, plan_of

import slicebound
from slicebound.bounds import binary_kl
from slicebound.claims.limits import betting_upper
from slicebound.data.division import Division
from slicebound.errors import InputError


def wrong(frame):
    frame.to_csv("new.csv", index=False)
    return np.array(slicebound.load_model(FOLDER).predict("new.csv")) != frame["kind"]


def test_every_row_is_as_likely_to_be_held_out_and_to_stand_for_its_group():
    groups = np.repeat(np.arange(10), [1, 4] * 5)
    held = np.zeros(25)
    for seed in range(1000):
        rows = Division(seed, 0.3, 0.2).rows(25, groups)
        assert [*map(len, (rows.training, rows.held_out, rows.reserved))] == [5, 3, 2]
        assert sorted(groups[rows.used]) == [*range(10)]
        held[rows.held_out] += 1
    chance = 0.3 / np.bincount(groups)[groups]
    assert (abs(held - 1000 * chance) < 4 * np.sqrt(1000 * chance * (1 - chance))).all()


def test_holdout_counts_the_errors_of_the_exported_model(project, monkeypatch):
    frame = table()
    frame.to_csv("rows.csv", index=False)
    row = run(monkeypatch, certificate={"options": 9, "holdout": 0.4, "holdout_options": 3})
    rows, mistakes = Division(0, 0.4).rows(300), wrong(frame)
    errors = mistakes[rows.held_out].sum()
    assert [*row.index] == ["holdout"]
    assert row.iloc[0][["n", "counted", "errors", "flag"]].tolist() == [180, 120, errors, ""]
    value = beta.isf(0.05 / 3, errors + 1, 120 - errors)
    assert row["value"].item() == record()["value"] == pytest.approx(value)
    assert f"at most {math.ceil(value * 1e4) / 1e4:.2%}. That model" in summary()
    assert f"training error of {mistakes[rows.training].mean():.2%}" in summary()
    assert "It takes the classes as known" in summary()


@pytest.mark.parametrize(
    ("data", "train"),
    [
        ({}, {}),
        ({"target": "mass", "task": "regression", "error_scale": 200}, {}),
        ({"reserve": 0.1}, {"posterior": {"covariance": "principal"}}),
    ],
    ids=["plain", "regression", "principal"],
)
def test_held_out_rows_have_no_effect_on_the_model(project, monkeypatch, data, train):
    frame, held, models = table(), Division(0, 0.4).rows(300).held_out, []
    for _ in range(2):
        frame.to_csv("rows.csv", index=False)
        row = run(monkeypatch, data, train=train | {"epochs": 10}).loc["holdout"]
        arrays = np.load(FOLDER / "model.npz")
        models.append([record()["units"], *(arrays[key].tolist() for key in ("weights", "scale"))])
        frame.loc[held[:2], ["mass", "width"]] *= 1000
    assert models[0] == models[1]
    if "task" in data:
        rows = pd.read_csv("rows.csv").iloc[held]
        guesses = np.array(slicebound.load_model(FOLDER).predict("rows.csv"))[held]
        losses = np.minimum(1, ((guesses - rows["mass"]) / 200) ** 2)
        assert row["value"] == pytest.approx(betting_upper(losses, math.log(0.05), 1, 0), rel=1e-5)


def test_three_certificates_share_delta_and_only_the_reserve_fits_the_scaling(project, monkeypatch):
    frame, test = table(400), table(500, seed=1)
    frame.to_csv("rows.csv", index=False)
    test.to_csv("test.csv", index=False)
    rows = run(monkeypatch, {"reserve": 0.1, "test_path": "test.csv"}, **OCCAM | {"d": "full"})
    assert rows["counted"].to_dict() == {"occam": 200, "holdout": 160, "holdout_test": 500}
    assert rows.loc["holdout_test", "errors"] == wrong(test).sum()
    for _, row in rows.drop("occam").iterrows():
        assert beta.sf(
            row["value"], row["errors"] + 1, row["counted"] - row["errors"]
        ) == pytest.approx(0.05 / 3)
    occam = rows.loc["occam"]
    spent = 200 * binary_kl(occam["errors"] / 200, occam["value"])
    assert spent == pytest.approx(occam["nats"] + math.log(3 / 0.05))
    assert (record()["value"], record()["options"]) == (pytest.approx(rows["value"].min()), 3)
    reserved = frame["mass"][Division(0, 0.4, 0.1).rows(400).reserved]
    assert np.load(FOLDER / "model.npz")["center"][0] == pytest.approx(reserved.mean())
    assert slicebound.check(FOLDER, "rows.csv").flags == []


def test_groups_count_once_and_their_copies_raise_no_flag(project, monkeypatch):
    frame = table(100).assign(patient=[f"p{number}" for number in range(100)])
    pd.concat([frame, frame.assign(patient=frame["patient"].str.upper())]).to_csv(
        "rows.csv", index=False
    )
    row = run(monkeypatch, {"group": "patient"}).iloc[0]
    assert row[["n", "counted", "flag"]].tolist() == [60, 40, ""]
    assert "a random row of a new group" in summary()
    assert slicebound.check(FOLDER, "rows.csv").flags == []
    assert run(monkeypatch, {"drop": "patient"})["flag"].item() == "repeated_rows"
    assert not FOLDER.exists()
    frame[-3:].to_csv("test.csv", index=False)
    with pytest.raises(InputError, match="'p97' is in the training file too"):
        run(monkeypatch, {"group": "patient", "test_path": "test.csv"})


@pytest.mark.parametrize(("copied", "flag"), [("training", ""), ("test", "repeated_rows")])
def test_a_test_set_is_flagged_only_for_its_own_copies(project, monkeypatch, copied, flag):
    frame, test = table(100), table(100, seed=1)
    pd.concat([frame] * (3 if copied == "training" else 1)).to_csv("rows.csv", index=False)
    pd.concat([test, frame[:20]] if copied == "test" else [test]).to_csv("test.csv", index=False)
    row = run(monkeypatch, {"test_path": "test.csv"}, certificate={"options": 1})
    assert row["flag"].to_dict() == {"holdout": flag}


def test_a_test_set_of_another_law_refutes_the_holdout_and_not_itself(project, monkeypatch):
    table().to_csv("rows.csv", index=False)
    test = table(1000, seed=1)
    test.assign(mass=test["mass"] + 90).to_csv("test.csv", index=False)
    rows = run(monkeypatch, {"test_path": "test.csv"})
    assert rows["flag"].to_dict() == {"holdout": "refuted", "holdout_test": ""}
    assert "the population that the test rows come from" in summary()


def test_the_summary_says_why_a_certificate_is_vacuous(project, monkeypatch):
    table(60).to_csv("rows.csv", index=False)
    costly = {"model": {"name": "mlp", "hidden": 16}, "quantize": {"levels": 99, "range": 4}}
    run(monkeypatch, {"reserve": 0.2}, **costly)
    assert "occam is vacuous" in summary()
    assert "nats, too many for so few rows" in summary()
    assert "This is the holdout certificate" in summary()


@pytest.mark.parametrize(
    ("data", "changes", "message"),
    [
        ({"standardize": True}, OCCAM, "set reserve to a share"),
        ({"sampling": "iid"}, {"n": 9}, "holdout: is only used on a table with sampling: all"),
        ({"reserve": 0.6}, {}, "leave 0 to train on"),
        ({}, {"certificate": {"options": 1}}, "has no rows to count"),
        ({}, {"d": [1, 2]}, "options: is 1, and this sweep alone offers 2"),
        (
            {},
            {"d": [1, 2], "certificate": {"options": 2, "holdout": 0.4, "holdout_options": 1}},
            "holdout_options: is 1",
        ),
    ],
)
def test_what_would_void_a_certificate_is_refused(data, changes, message):
    data = {"name": "wine", "sampling": "all"} | data
    with pytest.raises(InputError, match=message):
        plan_of(config(HOLDOUT, data=data, **changes))


def test_scaling_is_fitted_by_default_only_where_no_certificate_counts_its_rows():
    def standardized(data, **changes):
        raw = config(HOLDOUT, data={"name": "wine", "sampling": "all"} | data, **changes)
        return plan_of(raw).config["experiments"]["e"]["data"]["standardize"]

    assert standardized({})
    assert standardized({"reserve": 0.1}, **OCCAM)
    assert not standardized({}, **OCCAM)
    assert not standardized({"scale": 100})
    assert not standardized({}, certificate=None)


def test_a_row_gets_the_very_same_number_alone_and_among_others(project, monkeypatch):
    frame = table(600)
    frame.to_csv("rows.csv", index=False)
    data = {"target": "mass", "task": "regression", "error_scale": 200}
    run(monkeypatch, data, model={"name": "mlp", "hidden": [64]})
    model, rng = slicebound.load_model(FOLDER), np.random.default_rng(0)
    every = np.array(model.predict("rows.csv"))
    for size in (1, 2, 7, 300):
        chosen = rng.permutation(600)[:size]
        frame.iloc[chosen].to_csv("new.csv", index=False)
        assert model.predict("new.csv") == every[chosen].tolist()
