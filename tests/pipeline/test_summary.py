"""Which d the summary recommends."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from slicebound.figures.results import Results
from slicebound.results.summary.content import summarize
from slicebound.results.summary.dimensions import at_the_edge
from slicebound.results.summary.layout import SCREEN_LINES, Summary, on_screen

CELL = {"n": 50, "penalty": np.nan, "levels": np.nan, "predictor": "trained", "loss": "zero_one"}
CELL |= {"variant": 0, "setting": "", "size": 100, "constant_risk": 0.6}
TEST_RISKS = {5: 0.3, 10: 0.12, 20: 0.05}


def summary(*bounds, test_risks=TEST_RISKS):
    risks = [
        CELL | {"d": d, "train_risk": 0, "test_risk": risk, "gap": risk, "diverged": 0, "flag": ""}
        for d, risk in test_risks.items()
    ]
    usual = {"bound": "individual_mi_kl", "estimator": "crossfit", "guarantee": "estimate"}
    rows = [
        CELL | usual | {"quantity": "risk", "side": "upper", "flag": ""} | bound for bound in bounds
    ]
    information = pd.DataFrame(columns=["estimator", "flag"])
    results = Results(pd.DataFrame(risks), information, pd.DataFrame(rows), 100)
    return " ".join(summarize("e", [{}], results, [], Path("results/e")).text().split())


@pytest.mark.parametrize(
    "rival",
    [
        {"d": 20, "value": 0.3},
        {"d": 20, "value": 0.1, "flag": "spurious"},
        {"d": 20, "value": 0.1, "bound": "evaluated_cmi_kl"},
        {"d": 5, "value": 0.1},
    ],
    ids=["higher", "flagged", "held out", "below its test risk"],
)
def test_a_bound_does_not_win_by_being_wrong(rival):
    text = summary(rival, {"d": 10, "value": 0.2})
    assert "lowest risk bound 0.2000 at d = 10 (individual_mi_kl, crossfit, estimate)" in text
    assert ("apart from doubtful" in text) == (rival["value"] < 0.2)
    assert "best accuracy 95.0% on test points, and d = 10 is the smallest" in text


def test_a_doubtful_bound_says_so_when_it_is_the_only_one():
    assert "below the measured test risk" in summary({"d": 5, "value": 0.1})
    assert "uses held-out losses" in summary({"d": 5, "value": 0.4, "bound": "evaluated_cmi_kl"})


@pytest.mark.parametrize(("value", "warned"), [(0.11, True), (0.13, False)])
def test_an_estimated_bound_below_the_gap_is_pointed_out(value, warned):
    text = summary({"d": 10, "value": value, "bound": "individual_mi", "quantity": "gap"})
    assert ("bound(crossfit) falls below the measured gap" in text) == warned


def test_the_best_valid_bound_comes_before_the_table_and_the_estimates():
    valid = {"estimator": "variational", "guarantee": "analytic", "ci_low": 0.2, "ci_high": 0.25}
    text = summary(
        {"d": 20, "value": 0.1},
        valid | {"d": 10, "value": 0.21231},
        valid | {"d": 20, "value": 0.3},
        valid | {"d": 20, "value": 0.15, "flag": "crossed"},
        valid | {"d": 5, "value": 0.11, "bound": "individual_mi", "quantity": "gap"},
        {"d": 5, "value": 0.04, "bound": "individual_mi", "quantity": "gap"},
    )
    assert text.startswith(
        "== e == Best valid bound on the expected test risk: 0.2124 at d = 10, n = 50 "
        "(individual_mi_kl, variational; 95% interval 0.2 to 0.25). "
        "Best valid bound on the expected gap: 0.1100 at d = 5"
    )
    assert "where the training risk is 0.0000." in text
    assert "bound(variational) bound(crossfit)" in text
    assert "analytic); lowest estimate 0.1000 at d = 20" in text


@pytest.mark.parametrize(
    ("test_risks", "expected"),
    [
        # The best accuracy is 95%, but the full model's is 80%, and 0.9 × 80% is just reached.
        ({5: 0.3, 10: 0.28, 20: 0.05, 100: 0.2}, "d90 = 10 at n = 50: its accuracy of 72.0%"),
        ({5: 0.1, 100: 0.05}, "the true d90 may be smaller"),
        ({5: 0.5, 100: 0.05}, "no smaller d that was tried reaches 90% of the full model's 95.0%"),
        ({5: 0.6, 100: 0.58}, "So does a constant prediction"),
    ],
)
def test_d90_is_measured_against_the_full_model(test_risks, expected):
    text = summary({"d": 5, "value": 0.7}, test_risks=test_risks)
    assert expected in text
    assert "is the smallest to reach" not in text


def test_there_is_no_d90_without_the_full_model():
    assert "d90" not in summary({"d": 10, "value": 0.2})


@pytest.mark.parametrize(
    ("grid", "best", "edge"),
    [
        ([5, 10, 20], 5, "smallest"),
        ([5, 10, 20], 10, None),
        ([5, 10, 20], 20, "largest"),
        ([1, 10], 1, None),
        ([10, 100], 100, None),
        ([10], 10, None),
    ],
)
def test_a_best_d_at_an_edge_that_could_be_moved_is_pointed_out(grid, best, edge):
    bounds = [{"d": d, "value": 0.2 if d == best else 0.3} for d in grid]
    text = summary(*bounds, test_risks=dict.fromkeys(grid, 0.1))
    assert (f"at the {edge} d (d = {best}, n = 50)" in text) if edge else "edge" not in text


def test_the_best_certificate_at_an_edge_is_pointed_out_though_another_bound_is_lower():
    rows = [(10, "analytic", 0.1), (10, "certified", 0.4), (20, "certified", 0.3)]
    bounds = pd.DataFrame(rows, columns=["d", "guarantee", "value"]).assign(**CELL, flag="")
    results = Results(pd.DataFrame({"d": [5, 10, 20], "variant": 0}), pd.DataFrame(), bounds, 100)
    (warning,) = at_the_edge(results, [bounds.iloc[0]])
    assert "at the largest d (d = 20, n = 50)" in warning


@pytest.mark.parametrize("experiments", [1, 2, 4, 9, 30, 200])
@pytest.mark.parametrize("rows", [2, 300])
def test_a_screenful_never_shows_a_number_without_what_qualifies_it(experiments, rows):
    table = ["heading", *["0.123"] * rows]
    one = Summary("e", "results/e", ["LEAD"], table, ["LEGEND"], ["more"] * 9, ["CAUTION"])
    text = on_screen([one] * experiments, "results")
    assert len(text.splitlines()) <= SCREEN_LINES
    assert text.count("heading") == text.count("LEGEND") == experiments * (experiments <= 4)
    assert text.count("LEAD") == text.count("CAUTION") == experiments * (experiments <= 9)
    assert one.text().count("0.123") == rows


def test_a_screenful_gives_up_rows_before_the_best_setting():
    table = ["heading", *["0.123"] * 24]
    one = Summary("e", "results/e", [], table, ["LEGEND"], ["more"], [], answers=["BEST"])
    text = on_screen([one] * 2, "results")
    assert (text.count("BEST"), text.count("more rows")) == (2, 2)


@pytest.mark.parametrize(("full_models", "shown"), [(4, 4), (40, 0)])
def test_a_screenful_gives_up_details_before_d90_and_d90_before_rows(full_models, shown):
    table = ["heading", *["0.123"] * 12]
    one = Summary("e", "results/e", [], table, [], ["more"] * 40, [], d90=["D90"] * full_models)
    text = on_screen([one], "results")
    assert (text.count("more"), text.count("D90"), text.count("0.123")) == (0, shown, 12)
    assert one.text().count("D90") == full_models


def test_valid_bounds_are_rounded_up_and_their_intervals_outward():
    bound = {"bound": "cgf_quadratic", "estimator": "exact", "guarantee": "analytic", "d": 5}
    text = summary(bound | {"quantity": "gap", "value": 1.23441, "ci_low": 1.119, "ci_high": 1.341})
    assert text.count("1.2345") == 2
    assert "interval 1.11 to 1.35" in text
    assert "says nothing of the test risk" in text
    small = {"quantity": "gap", "value": 0.5, "ci_low": 0.5, "ci_high": 0.5}
    assert "says nothing of the test risk" not in summary(bound | small)
