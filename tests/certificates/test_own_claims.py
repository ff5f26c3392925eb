"""Further claims about a model that was trained here, and moving its certificate to another."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from certified import FOLDER, HOLDOUT, OCCAM, forge, record, run, table
from scipy.stats import beta
from support import compute_missing, config, plan_of

import slicebound
from slicebound.cli import main
from slicebound.cli.certify import candidates
from slicebound.errors import InputError

DATA = {"drop": "site", "missing": "drop"}
ASKED = HOLDOUT["certificate"] | {"per_class": True, "by": ["site", "color"]}


def rows_with_gaps():
    frame = table(500, names=("no", "yes", "=odd")).assign(site=["a", "b", "b", "b"] * 125)
    frame.loc[[3, 40], "width"] = None
    frame.loc[20] = None
    return frame


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    place = tmp_path_factory.mktemp("made")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(place)
        rows_with_gaps().to_csv("rows.csv", index=False)
        run(patch, DATA, certificate=ASKED, train={"epochs": 40})
    return place


@pytest.fixture
def copy(made, project):
    shutil.copytree(made, project, dirs_exist_ok=True)


def test_the_claims_are_those_of_the_listed_rows(copy):
    frame = pd.read_csv("rows.csv").assign(said=slicebound.load_model(FOLDER).predict("rows.csv"))
    held = frame.iloc[pd.read_csv(FOLDER / "held_out_rows.csv")["row"]]
    by = {name: held[name] for name in ASKED["by"]}
    expected = slicebound.certify_predictions(held["kind"], held["said"], per_class=True, by=by)
    pd.testing.assert_frame_equal(pd.DataFrame(record()["claims"]), expected.claims)
    assert (
        slicebound.check(FOLDER, "rows.csv").certificate.confusion == expected.certificate.confusion
    )
    published = pd.read_csv("results/e/claims.csv")
    assert [*published["value"]] == pytest.approx([*expected.claims["value"]])
    assert "in its report.html, and in claims.csv" in Path("results/e/summary.txt").read_text()
    assert published["member"][1] == "'=odd"
    assert pd.read_csv("results/e/bounds.csv")["value"].item() == pytest.approx(record()["value"])


def test_check_recomputes_them(copy):
    fields = record()
    *others, last = fields["claims"]
    cells = [[prediction, label, rows] for label, prediction, rows in fields["confusion"]["cells"]]
    for changes, message in [
        ({"claims": [*others, last | {"value": last["value"] - 1e-6}]}, "the error for 'red'"),
        ({"claims": others}, "number of `claims`"),
        ({"baseline": 0.9}, "`baseline`"),
        ({"confusion": fields["confusion"] | {"cells": cells}}, "`confusion`"),
    ]:
        shutil.copytree(FOLDER, "forged", dirs_exist_ok=True)
        forge("forged", **changes)
        with pytest.raises(InputError, match=message):
            slicebound.check("forged", "rows.csv")


def test_asking_for_them_trains_nothing(copy):
    plain, asked = (
        plan_of(config(HOLDOUT, data=HOLDOUT["data"] | DATA, certificate=one))
        for one in (HOLDOUT["certificate"], ASKED)
    )
    added = [job.stage for name, job in asked.jobs.items() if name not in plain.jobs]
    assert added == ["dataset", "tables", "figures"]


def test_a_quantized_network_and_a_test_set_share_delta(project, monkeypatch):
    table(400).to_csv("rows.csv", index=False)
    table(3000, seed=1).to_csv("test.csv", index=False)
    data = {"test_path": "test.csv", "reserve": 0.1}
    run(monkeypatch, data, certificate=ASKED | {"by": "color"}, **OCCAM | {"d": "full"})
    claims = pd.read_csv("results/e/claims.csv")
    assert claims.groupby("bound")["delta"].sum().tolist() == pytest.approx([0.05] * 3)
    checked = slicebound.check(FOLDER, "rows.csv").certificate
    assert (checked.bound, checked.options) == ("holdout_test", 3)
    assert checked.claims[-1].n == (table(3000, seed=1)["color"] == "red").sum()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (OCCAM | {"certificate": ASKED | {"holdout": 0}}, "rows that training never saw"),
        ({"data": {"name": "iris", "sampling": "all"}}, "names columns of a table"),
        ({"data": HOLDOUT["data"] | {"task": "regression", "error_scale": 1}}, "needs classes"),
    ],
)
def test_claims_that_cannot_be_made(copy, changes, message):
    with pytest.raises(InputError, match=message):
        plan_of(config(HOLDOUT | {"certificate": ASKED} | changes))


def test_the_flags_of_certify(project, monkeypatch, capsys):
    monkeypatch.setattr(candidates, "FEWEST_STEPS", 20)
    monkeypatch.setattr(
        "slicebound.cli.certify.run._compute", lambda plan, *_: compute_missing(plan)
    )
    table().assign(sex=[*"fm"] * 150).to_csv("rows.csv", index=False)
    command = ["certify", "rows.csv", "--target=kind", "--out=out"]
    assert main([*command, "--per-class", "--by=sex"]) == 0
    assert "error where 'sex' is 'f'" in capsys.readouterr().out
    assert len(slicebound.check("out", "rows.csv").certificate.claims) == 7
    with pytest.raises(SystemExit):
        main([*command, "--group=sex"])
    assert "give --by sex instead" in capsys.readouterr().err


def test_scores(copy, capsys):
    assert main(["predict", str(FOLDER), "rows.csv", "--scores", "--verbatim"]) == 0
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert [*printed] == ["prediction", "score_=odd", "score_no", "score_yes"]
    assert [*printed.index[printed.isna().all(axis=1)]] == [3, 20, 40]
    scores = printed.dropna().set_index("prediction")
    assert [*scores.idxmax(axis=1)] == [f"score_{name}" for name in scores.index]
    assert np.allclose(scores.sum(axis=1), 1)


def transfer(folder=FOLDER, unlabeled="new.csv", *flags):
    command = [
        "transfer",
        str(folder),
        "--unlabeled",
        unlabeled,
        "--prediction=other",
        "--out=moved",
    ]
    return main([*command, *flags])


def new_rows():
    return table(2000, seed=1, names=("no", "yes", "=odd")).rename(columns={"kind": "other"})


def test_a_transfer_adds_the_limit_on_disagreement(copy):
    frame, first = new_rows(), record()
    frame.loc[0, "other"] = frame.loc[1, "width"] = None
    frame.to_csv("new.csv", index=False)
    differing = (frame["other"] != slicebound.load_model(FOLDER).predict("new.csv")).sum()
    assert transfer(FOLDER, "new.csv", "--options=4") == 0
    shutil.rmtree("results")
    checked = slicebound.check("moved", "rows.csv", unlabeled="new.csv")
    moved, added = checked.certificate, beta.isf(0.01 / 4, differing + 1, 2000 - differing)
    assert (moved.value, moved.delta) == pytest.approx((first["value"] + added, 0.06))
    assert [claim.quantity for claim in moved.claims] == ["error"]
    assert not any("also in" in warning for warning in checked.warnings)
    with pytest.raises(InputError, match="with --unlabeled"):
        slicebound.check("moved", "rows.csv")
    with pytest.raises(InputError, match="not the data that was certified"):
        slicebound.check("moved", "new.csv", unlabeled="new.csv")
    forge("moved", errors=0)
    with pytest.raises(InputError, match="`errors`"):
        slicebound.check("moved", "rows.csv", unlabeled="new.csv")


def test_training_rows_without_their_labels_are_noticed(copy, capsys):
    with pytest.raises(SystemExit):
        transfer(FOLDER, "rows.csv")
    assert "must be new ones" in capsys.readouterr().err
    pd.read_csv("rows.csv").rename(columns={"kind": "other"}).to_csv("new.csv", index=False)
    assert transfer() == 0
    warnings = slicebound.check("moved", "rows.csv", unlabeled="new.csv").warnings
    assert any("are also in rows.csv" in warning for warning in warnings)


def test_a_transfer_from_predictions_counts_one_row_of_each_group(project, capsys):
    y = np.arange(900) % 2
    frame = pd.DataFrame({"y": y, "own": y, "patient": np.arange(900) // 3})
    frame.to_csv("rows.csv", index=False)
    main(
        ["certify", "rows.csv", "--target=y", "--prediction=own", "--group=patient", "--out=first"]
    )
    frame.assign(other=y ^ (np.arange(900) < 90), y=None).to_csv("new.csv", index=False)
    assert transfer("first") == 0
    assert (record("moved")["errors"], record("moved")["n"]) == (30, 300)
    assert main(["check", "moved", "--data=rows.csv", "--unlabeled=new.csv"]) == 0
    frame.assign(other=y == 1).to_csv("new.csv", index=False)
    with pytest.raises(SystemExit):
        transfer("first")
    assert "spelled differently" in capsys.readouterr().err


def test_a_folder_of_format_1_can_be_moved(project):
    kept = Path(__file__).parent / "version_1"
    table(500, seed=9).rename(columns={"kind": "other"}).to_csv("new.csv", index=False)
    assert transfer(kept / "holdout") == 0
    moved = slicebound.check("moved", kept / "rows.csv", unlabeled="new.csv").certificate
    assert record(kept / "holdout")["value"] < moved.value < 0.5
