"""What the summary says of made-up tables, and how it fits on a screen."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from slicebound.figures.results import Results
from slicebound.results.summary.content import summarize
from slicebound.results.summary.layout import SCREEN_LINES, Summary, on_screen
from slicebound.tables.intervals import over_projections

CELL = {"n": 50, "penalty": np.nan, "levels": np.nan, "predictor": "trained", "loss": "zero_one"}
CELL |= {"variant": 0, "setting": "", "size": 100, "flag": ""}
TEST_RISKS = {5: 0.3, 10: 0.12, 20: 0.05}
SETTINGS = {"runs_per_projection": 100, "num_projections": 4, "data": {"sampling": "iid"}}
VALID = {"estimator": "variational", "guarantee": "analytic"}


def summarized(*bounds, test_risks=TEST_RISKS, cell=None, **settings):
    cell = CELL | (cell or {})
    measured = {"train_risk": 0.01, "train_risk_ci_high": 0.01, "constant_risk": 0.6, "runs": 400}
    risks = [
        cell
        | measured
        | {"d": d, "test_risk": risk, "test_risk_ci_low": risk - 0.01}
        | {"gap": risk - 0.01, "gap_ci_low": np.nan}
        for d, risk in test_risks.items()
    ]
    usual = {"bound": "individual_mi_kl", "estimator": "crossfit", "guarantee": "estimate"}
    usual |= {"quantity": "risk", "side": "upper"}
    rows = [
        cell | usual | {"ci_low": bound["value"] - 0.01, "ci_high": bound["value"] + 0.01} | bound
        for bound in bounds
    ]
    information = pd.DataFrame(
        [{"estimator": "crossfit", "flag": "", "variant": 0, "projection": 0}]
    )
    results = Results(pd.DataFrame(risks), information, pd.DataFrame(rows))
    return summarize("e", [SETTINGS | settings], results, [], Path("results/e"), rows=178)


def summary(*bounds, **options):
    return " ".join(summarized(*bounds, **options).text().split())


def test_a_screen_has_what_is_measured_guaranteed_and_estimated():
    one = summarized(
        {"d": 20, "value": 0.0674},
        VALID | {"d": 10, "value": 0.27},
        VALID | {"d": 20, "value": 0.14101},
        VALID | {"d": 5, "value": 0.1, "flag": "spurious"},
        {"d": 5, "value": 0.6, "bound": "population_ceiling", "guarantee": "analytic"},
    )
    # Two intervals of Student's law with 3 degrees hold together at 4.177/3.182 of their width.
    assert (
        on_screen([one], "results")
        == """\
e: a model trained on 50 of 178 rows, 400 times for each setting

    d   training error   test error   guaranteed   estimated
    5             1.0%        30.0%            -           -
   10             1.0%        12.0%        27.0%           -
   20             1.0%         5.0%        14.2%        6.7%

Averaged over training sets, the test error at d = 20 is at most 14.2% (12.7 to 15.5, allowing for 2
    settings). A larger d may do better.

d is the number of directions in which training may move the weights. "Estimated" guarantees
    nothing.
Figures, tables and a fuller summary.txt: results/e/"""
    )
    assert '"Guaranteed" is individual_mi_kl by variational' in one.text()
    assert "[spurious] variational" in one.text()


def test_the_table_of_gaps_names_each_bound_with_its_estimator_and_guarantee():
    on_gap = {"d": 20, "bound": "individual_mi", "quantity": "gap"}
    heading, *rows = summarized(
        on_gap | {"value": 0.06},
        on_gap | VALID | {"value": 0.2},
        on_gap | VALID | {"value": 0.3, "bound": "prediction_code", "estimator": ""},
    ).gaps
    assert " ".join(heading.split()) == (
        "d n gap individual_mi by variational (guaranteed) prediction_code (guaranteed) "
        "individual_mi by crossfit (estimated)"
    )
    assert [*map(float, rows[-1].split())] == [20, 50, 0.04, 0.2, 0.3, 0.06]


@pytest.mark.slow
def test_the_headline_s_interval_covers_though_it_is_the_lowest_of_many():
    """Twelve settings have the same true bound, 0.2, and each is measured on 4 projections."""
    rng, trials, grid = np.random.default_rng(0), 60, range(2, 14)
    plain = widened = 0
    for _ in range(trials):
        found = [over_projections(rng.normal(0.2, 0.02, 4), np.zeros(4)) for _ in grid]
        bounds = [
            VALID | {"d": d, "value": one.value, "ci_low": one.low, "ci_high": one.high}
            for d, one in zip(grid, found, strict=True)
        ]
        (verdict,) = summarized(*bounds, test_risks=dict.fromkeys(grid, 0.1)).lead
        widened += float(re.search(r"to ([\d.]+), allowing for 12", verdict)[1]) < 20
        plain += min(found, key=lambda one: one.value).high < 0.2
    assert widened <= trials * 0.025 + 3 * np.sqrt(trials * 0.025)
    assert plain > widened


@pytest.mark.parametrize(
    ("bound", "settings", "remedy"),
    [
        ({}, {"runs_per_projection": 10}, "raise `runs_per_projection` to 30"),
        (
            {"ci_low": 0.2, "ci_high": 0.2},
            {"runs_per_projection": 2},
            "raise `runs_per_projection`",
        ),
        ({"ci_low": 0, "ci_high": 0.65}, {}, "raise `num_projections`"),
        ({"ci_low": np.nan, "ci_high": np.nan}, {}, "raise `num_projections`"),
    ],
)
def test_a_headline_of_unknown_error_is_withheld(bound, settings, remedy):
    text = summary(VALID | {"d": 10, "value": 0.2} | bound, **settings)
    assert "at most" not in text
    assert remedy in text


def test_runs_that_happen_to_agree_and_vacuous_rivals_are_allowed_for():
    tied = VALID | {"d": 10, "value": 0.2, "ci_low": 0.2, "ci_high": 0.2}
    # 3 in 400 runs is 0.75 points.
    assert "(19.2 to 20.8, allowing for 2 settings)" in summary(
        tied, VALID | {"d": 5, "value": 0.7, "flag": "vacuous"}
    )


def test_a_formula_needs_no_interval_and_is_rounded_up():
    exact = {"bound": "cgf_quadratic", "quantity": "gap", "d": 5, "value": 1.23441}
    exact |= {"ci_low": 1.23441, "ci_high": 1.23441}
    text = summary(VALID | exact, cell={"loss": "squared"}, runs_per_projection=2)
    assert "the gap at d = 5 is at most 1.235." in text
    assert "1.2345" in text


def test_a_bound_on_the_gap_guarantees_a_risk_only_with_the_training_risk():
    gap = VALID | {"bound": "individual_mi", "quantity": "gap"}
    assert "test error at d = 10 is at most 21.0%" in summary(gap | {"d": 10, "value": 0.2})
    assert "Nothing is guaranteed" in summary(gap | {"d": 10, "value": 0.995})
    # A constant prediction errs on 60%.
    assert "Nothing is guaranteed" in summary(gap | {"d": 10, "value": 0.7})


@pytest.mark.parametrize(
    "rival",
    [
        {"value": 0.15, "estimator": "ksg"},
        {"value": 0.15, "flag": "spurious"},
        {"value": 0.15, "bound": "evaluated_cmi_kl", "estimator": ""},
    ],
    ids=["a later estimator", "flagged", "held out"],
)
def test_an_estimate_does_not_win_by_being_low(rival):
    assert summarized({"d": 10, "value": 0.2}, {"d": 10} | rival).table[2].endswith("20.0%")


@pytest.mark.parametrize(("value", "warned"), [(0.1, True), (0.115, False)])
def test_an_estimate_below_the_test_risk_is_pointed_out(value, warned):
    assert ("estimate is below the measured" in summary({"d": 10, "value": value})) == warned


@pytest.mark.parametrize(
    ("test_risks", "expected"),
    [
        # The best accuracy is 95%, but the full model's is 80%, and 0.9 × 80% is just reached.
        (
            {5: 0.3, 10: 0.28, 20: 0.05, 100: 0.2},
            "d90 = 10 at n = 50: that is the smallest d whose accuracy, 72.0%",
        ),
        ({5: 0.1, 100: 0.05}, "the true d90 may be smaller"),
        ({5: 0.5, 100: 0.05}, "no smaller d that was tried reaches 90% of the full model's 95.0%"),
        ({5: 0.6, 100: 0.58}, "So does a constant prediction"),
    ],
)
def test_d90_is_measured_against_the_full_model(test_risks, expected):
    assert expected in summary({"d": 5, "value": 0.7}, test_risks=test_risks)


def test_there_is_no_d90_without_the_full_model():
    assert "d90" not in summary({"d": 10, "value": 0.2})
    assert "d90" not in summary({"d": 100, "value": 0.2}, test_risks={100: 0.1})


@pytest.mark.parametrize(
    ("grid", "best", "step"),
    [
        ([5, 10, 20], 5, "smaller"),
        ([5, 10, 20], 10, None),
        ([5, 10, 20], 20, "larger"),
        ([1, 10], 1, None),
        ([10, 100], 100, None),
        ([10], 10, None),
    ],
)
def test_a_best_d_at_an_edge_that_could_be_moved_is_the_one_next_step(grid, best, step):
    bounds = [VALID | {"d": d, "value": 0.2 if d == best else 0.3} for d in grid]
    # The lowest estimate and the lowest test risk lie elsewhere, and must not add their own advice.
    risks = {d: 0.15 if d == best else 0.1 for d in grid}
    text = summary(*bounds, {"d": grid[0], "value": 0.16}, test_risks=risks)
    assert re.findall(r"A (\w+) d may do better", text) == [step] * bool(step)


@pytest.mark.parametrize("experiments", [1, 2, 4, 9, 30, 200])
@pytest.mark.parametrize("rows", [2, 300])
def test_a_screenful_never_shows_a_number_without_what_qualifies_it(experiments, rows):
    table = ["heading", *["0.123"] * rows]
    one = Summary("e", "results/e", ["LEAD"], table, ["LEGEND"], ["MORE"], ["CAUTION"] * 2)
    text = on_screen([one] * experiments, "results")
    assert len(text.splitlines()) <= SCREEN_LINES
    assert text.count("heading") == experiments * (experiments <= 4)
    assert text.count("LEGEND") == (experiments <= 4)
    assert text.count("LEAD") == text.count("CAUTION") == experiments * (experiments <= 9)
    assert (text.count("MORE"), one.text().count("MORE"), one.text().count("0.123")) == (0, 1, rows)
