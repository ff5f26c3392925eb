"""A model that was trained elsewhere: `certify --prediction`, and `certify_predictions`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from certified import forge, record
from scipy.stats import beta
from sklearn.metrics import confusion_matrix
from support import in_new_interpreter

import slicebound
from slicebound.cli import main
from slicebound.errors import InputError

EVERYTHING = ("--per-class", "--by", "site", "--versus", "old")


def scored(rows=600, seed=0, names=("ham", "spam", "=odd")):
    rng, names = np.random.default_rng(seed), np.array(names)
    y = rng.choice(3, rows, p=[0.6, 0.35, 0.05])
    new, old = ((y + (rng.random(rows) < chance)) % 3 for chance in (0.05, 0.2))
    site = rng.choice(["north", "south", None], rows)
    return pd.DataFrame({"y": names[y], "new": names[new], "old": names[old], "site": site})


@pytest.fixture
def certify(project, capsys):
    """The command on a frame, or on a file. It returns all that was printed."""

    def command(data, *flags, status=0):
        if isinstance(data, pd.DataFrame):
            data.to_csv("rows.csv", index=False)
            data = "rows.csv"
        try:
            found = main(["certify", data, "--target=y", "--prediction=new", "--out=out", *flags])
        except SystemExit as exit:
            found = exit.code
        printed = " ".join(" ".join(capsys.readouterr()).split())
        assert found == status, printed
        return printed

    return command


def test_the_folder_has_every_claim_and_python_gives_the_same(certify):
    frame = scored()
    printed = certify(frame, *EVERYTHING, "--options", "3")
    fields, errors = record("out"), (frame["y"] != frame["new"]).sum()
    assert (fields["n"], fields["errors"], fields["options"]) == (600, errors, 3)
    assert fields["value"] == pytest.approx(beta.isf(0.05 / 5 / 3, errors + 1, 600 - errors))
    assert fields["baseline"] == pytest.approx((frame["y"] != "ham").mean())
    matrix = np.zeros((3, 3), int)
    for label, prediction, rows in fields["confusion"]["cells"]:
        matrix[label, prediction] = rows
    assert (matrix == confusion_matrix(frame["y"], frame["new"])).all()
    claims = pd.DataFrame(fields["claims"])
    assert claims["delta"].sum() == pytest.approx(0.05)
    assert [*claims["member"][claims["column"] == "site"]] == ["(empty)", "north", "south"]
    recall = claims.set_index(["quantity", "member"]).loc["recall", "spam"]
    assert f"recall of 'spam' at least {np.floor(1e4 * recall['value']) / 100:.2f}%" in printed
    assert f"at most {np.ceil(1e4 * fields['value']) / 100:.2f}%" in printed
    assert "balanced by class" in printed
    asked = {"by": {"site": frame["site"]}, "versus": [*frame["old"]], "options": 3}
    found = slicebound.certify_predictions(frame["y"], frame["new"].array, per_class=True, **asked)
    pd.testing.assert_frame_equal(found.claims, claims)
    assert "hold together" in repr(found)
    assert slicebound.check("out", "rows.csv").flags == []


def test_check_recomputes_every_figure(certify):
    certify(scored(), *EVERYTHING)
    fields = record("out")
    claims, confusion = fields["claims"], fields["confusion"]
    forgeries = [
        {"claims": [*claims[:at], one | {key: one[key] * factor}, *claims[at + 1 :]]}
        for at, one in enumerate(claims)
        for key, factor in (("value", 1.001), ("measured", 0.999), ("delta", 2), ("n", 2))
    ]
    forgeries += [{"claims": claims[:-1]}, {"value": 0.01}, {"errors": 0}, {"baseline": 0.5}]
    forgeries += [{"delta": 0.01}, {"options": 2}, {"flags": ["vacuous"]}]
    forgeries += [{"confusion": confusion | {"cells": confusion["cells"][1:]}}]
    forgeries += [{"request": fields["request"] | {"by": []}}]
    for changes in forgeries:
        shutil.copytree("out", "forged", dirs_exist_ok=True)
        forge("forged", **changes)
        with pytest.raises(InputError, match="recomputing gives"):
            slicebound.check("forged", "rows.csv")
    scored(seed=1).to_csv("rows.csv", index=False)
    with pytest.raises(InputError, match="not the data that was certified"):
        slicebound.check("out", "rows.csv")
    with pytest.raises(InputError, match="holds no model"):
        slicebound.load_model("out")


def test_neither_command_loads_the_pipeline(project):
    scored().to_csv("rows.csv", index=False)
    code = (
        "import sys\n"
        "from slicebound.cli import main\n"
        "main('certify rows.csv --target y --prediction new --out out'.split())\n"
        "main('check out --data rows.csv'.split())\n"
        "heavy = {'torch', 'snakemake', 'h5py', 'slicebound.config', 'slicebound.tables'}\n"
        "assert not heavy & {*sys.modules}, heavy & {*sys.modules}\n"
    )
    in_new_interpreter(code)


def test_any_format_and_any_other_columns(certify, monkeypatch):
    frame = scored(names=(0, 1, 2)).assign(notes=['a, "b"\nc', None, "?"] * 200)
    certify(frame, *EVERYTHING)
    expected = record("out")["claims"]
    frame.astype({"new": float}).to_csv("semicolons.csv.gz", sep=";", decimal=",")
    frame.to_json("rows.jsonl", orient="records", lines=True)
    frame.assign(vector=[np.zeros(50)] * 600).to_parquet("rows.parquet")
    # The vectors alone would be past this limit, if they were read.
    monkeypatch.setattr("slicebound.data.table.file.MAX_VALUES", 10_000)
    for file in ("semicolons.csv.gz", "rows.jsonl", "rows.parquet"):
        certify(file, *EVERYTHING)
        assert record("out")["claims"] == expected
    frame.to_csv("bare.csv", index=False, header=False)
    certify("bare.csv", "--header=no", "--target=0", "--prediction=-4")
    assert record("out")["errors"] == (frame["y"] != frame["new"]).sum()


def test_a_missing_or_unknown_prediction_is_wrong_and_is_told(certify):
    frame = scored().assign(new=lambda frame: frame["y"])
    frame.loc[:5, "new"] = [None, "NA", "", None, "unsure", "unsure"]
    printed = certify(frame)
    assert (record("out")["n"], record("out")["errors"]) == (600, 6)
    assert "4 of the 600 values in 'new' are missing" in printed
    assert "2 of the 600 values in 'new' are 'unsure'" in printed
    with pytest.warns(UserWarning, match="1 of the 3 values in 'predictions' are missing"):
        assert slicebound.certify_predictions([*"aba"], ["a", "b", np.nan]).certificate.errors == 1


@pytest.mark.parametrize(
    ("spelled", "message"),
    [
        (lambda y: y == 1, "spelled differently"),
        (lambda y: np.array(["no", "yes"])[y], "spelled differently"),
        (lambda y: 2 * y - 1, "spelled differently"),
        (lambda y: y + 1, "spelled differently"),
        (lambda y: abs(y - np.linspace(0, 0.4, len(y))), "holds scores"),
    ],
)
def test_another_spelling_is_no_error_rate(certify, spelled, message):
    y = np.arange(100) % 2
    assert message in certify(pd.DataFrame({"y": y, "new": spelled(y)}), status=1)
    assert not Path("out").exists()
    with pytest.raises(InputError, match=message):
        slicebound.certify_predictions(y, spelled(y))
    with pytest.raises(InputError, match=message):
        slicebound.certify_predictions(y, y, versus=spelled(y))


def test_rows_of_empty_cells_are_told(certify):
    assert "2 rows of empty cells" in certify(scored().reindex(range(602)))
    assert record("out")["n"] == 600


def test_the_confidence_is_never_rounded_up(certify):
    assert "at least 99.9999999999%" in certify(scored(), "--delta=1e-40")


def test_a_model_that_is_merely_bad_gets_its_figure():
    y = np.arange(100) % 2
    assert slicebound.certify_predictions(y, 1.0 - y).certificate.flags == ["vacuous"]
    claims = slicebound.certify_predictions(y, 0 * y, per_class=True).claims
    never = claims.set_index(["quantity", "member"]).loc["precision", "1"]
    assert (never["value"], never["n"], np.isnan(never["measured"])) == (0, 0, True)


def test_one_row_of_each_group_counts_and_few_groups_point_to_by(certify):
    frame = scored().assign(patient=np.arange(600) // 3, sex=[*"fm"] * 300)
    assert "--by" not in certify(frame, "--group", "patient", "--by", "sex")
    counted = frame.iloc[pd.read_csv("out/held_out_rows.csv")["row"]]
    assert [*counted["patient"]] == [*range(200)]
    assert record("out")["errors"] == (counted["y"] != counted["new"]).sum()
    assert record("out")["claims"][1]["n"] == (counted["sex"] == "f").sum()
    slicebound.check("out", "rows.csv")
    assert "give --by sex instead" in certify(frame, "--group", "sex")


def test_a_number_to_predict(certify):
    y, noise = np.random.default_rng(0).standard_normal((2, 500))
    frame = pd.DataFrame({"y": y, "new": y + noise / 5, "old": y + noise, "site": y > 0})
    assert "--error-scale SIZE" in certify(frame, status=1)
    frame.loc[7, "new"] = None
    assert "count as wholly wrong" in certify(frame, "--error-scale=2", *EVERYTHING[1:])
    losses = np.fmin(1, ((frame["new"] - y) / 2) ** 2)
    claims = pd.DataFrame(record("out")["claims"])
    assert [*claims["quantity"]] == ["loss", "loss", "loss", "improvement"]
    assert claims["measured"][0] == pytest.approx(losses.mean())
    assert claims["measured"][3] == pytest.approx((np.fmin(1, noise**2 / 4) - losses).mean())
    slicebound.check("out", "rows.csv")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target=site"], "Every row needs its label"),
        (["--versus=site"], "Where that model gave no answer"),
        (["--by=sites"], "Did you mean 'site'?"),
        (["--target=new"], "the same column"),
        (["--missing=drop"], "leaves no row out"),
        (["--test=rows.csv"], "Remove --test"),
        (["--options=0"], "--options must be"),
        (["--delta=95"], "--delta must lie"),
        (["--error-scale=nan"], "above 0"),
    ],
)
def test_what_is_refused(certify, flags, message):
    assert message in certify(scored(), *flags, status=1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"predictions": [0]}, "2 labels, and predictions has 1"),
        ({"predictions": np.eye(2)}, "the class with the highest"),
        ({"labels": [0, None]}, r"labels\[1\] is missing"),
        ({"by": [0, 1]}, "by must map names"),
        ({"delta": 1}, "delta must lie"),
        ({"options": 1.5}, "a whole number"),
    ],
)
def test_what_python_refuses(given, message):
    with pytest.raises(InputError, match=message):
        slicebound.certify_predictions(**{"labels": [0, 1], "predictions": [0, 1]} | given)


def test_five_hundred_classes_keep_the_folder_small(certify):
    y, new = np.random.default_rng(0).integers(500, size=(2, 50_000))
    certify(pd.DataFrame({"y": y, "new": new}), "--per-class")
    confusion = record("out")["confusion"]
    assert sum(rows for *_, rows in confusion["cells"]) + confusion["omitted"] == 50_000
    assert Path("out/certificate.json").stat().st_size < 600_000


def test_series_in_different_orders_are_not_paired():
    labels = pd.Series([0, 1] * 20)
    with pytest.raises(InputError, match="same index in different orders"):
        slicebound.certify_predictions(labels, labels[::-1])


def test_a_confidence_typed_as_delta_is_pointed_out(certify):
    assert "For 95% confidence, give 0.05" in certify(scored(), "--delta=0.95")
