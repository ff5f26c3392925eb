"""What each kind of figure shows of real tables."""

from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from figures.made_up import content, curves, drawn, legend, results
from scipy import stats
from support import ROOT, TINY_GAUSSIAN, compute_missing, config, plan_of

from slicebound.config.figures import FigureKind
from slicebound.config.load import read_file
from slicebound.figures import kinds, words
from slicebound.figures.results import Results
from slicebound.store import artifact

PAPER = read_file(ROOT / "config/paper.yaml")["experiments"]


def results_of(raw, folder):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(folder)
        plan = plan_of(raw)
        compute_missing(plan)
        parts = [variant.part for variant in plan.experiments["e"].variants]
        return Results.joined(parts, lambda name: artifact.read(plan.store / name)[1])


@pytest.fixture(scope="module")
def iris(tmp_path_factory):
    raw = config(
        d=[5, 10],
        train={"epochs": 10, "penalty": [1, 100]},
        quantize={"levels": [4, 16], "range": 2},
        certificate={"options": 8},
        estimators={"name": "ksg", "indices": 2, "label": "NA"},
    )
    return results_of(raw, tmp_path_factory.mktemp("iris"))


def by_name(panel):
    return {
        one.curve.name: np.array([point.value for point in one.points.values()])
        for one in panel.series
    }


def test_the_config_offers_every_kind_and_every_bound_has_words(iris):
    assert list(get_args(FigureKind)) == list(kinds.KINDS)
    assert set(iris.bounds["bound"]) <= set(words.BOUNDS)


@pytest.mark.parametrize("kind", ["all_bounds", "choose_d", "quantization"])
def test_a_bound_is_only_beside_the_risk_of_its_predictor_and_loss(iris, kind):
    bounds = iris.bounds.merge(iris.risks, on=["d", "penalty", "predictor", "loss"])
    bounds = bounds[bounds["levels_y"].isna() | (bounds["levels_x"] == bounds["levels_y"])]
    bounds["measured"] = bounds["gap"].where(bounds["quantity"] == "gap", bounds["test_risk"])
    pairs = set(zip(bounds["value"], bounds["guarantee"], bounds["measured"], strict=True))
    checked = 0
    for plot in kinds.KINDS[kind].plots(kinds.Tables(iris)):
        measured = [point for point in plot.points if point.curve.role == "measured"]
        for bound in (point for point in plot.points if point.curve.role != "measured"):
            (beside,) = (one for one in measured if one.at.items() <= bound.at.items())
            assert (bound.value, bound.curve.role, beside.value) in pairs
            checked += 1
    assert checked >= 8


def test_accuracy_is_one_minus_the_error_with_its_interval_turned_over(iris):
    (panel,) = content(iris, "accuracy", only={"penalty": ["1"]}).panels
    (test,) = (one for one in panel.series if one.curve.name == "test accuracy on all rows")
    risks = iris.risks_of("trained", "zero_one").query("penalty == 1")
    shown = np.array([(point.value, point.low) for point in test.points.values()])
    np.testing.assert_allclose(shown, 100 - 100 * risks[["test_risk", "test_risk_ci_high"]])


def test_distortion_and_rate_add_up_to_their_sum(iris):
    panels = content(iris, "rate_distortion").panels
    assert len(panels) == 4
    for shown in map(by_name, panels):
        np.testing.assert_allclose(
            shown["distortion, NA"] + shown["rate, NA"], shown["rate + distortion, NA"]
        )


def test_only_a_formula_is_drawn_as_the_truth(tmp_path):
    Path(tmp_path, "sure.py").write_text("def estimate(weights, points):\n    return 7.0, 0.0\n")
    sure = {"name": "custom", "factory": "sure.py:estimate", "label": "sure"}
    raw = config(TINY_GAUSSIAN, estimators=[{"name": "exact", "label": "formula"}, sure])
    (panel,) = content(results_of(raw, tmp_path), "information").panels
    assert by_name(panel)["true information"] == pytest.approx(np.log(10 / 9))
    assert by_name(panel)["information, sure"] == 7


def test_the_mean_information_has_students_interval_over_the_projections():
    made = results(d=[10])
    values = made.information["mi"]
    expected = stats.t.interval(0.95, 2, values.mean(), stats.sem(values))
    means = made.information_means()
    np.testing.assert_allclose(means[["mi_ci_low", "mi_ci_high"]], [expected])


def test_the_papers_figure_1_has_equation_6_the_unsliced_bound_and_the_exact_gap(tmp_path):
    paper = PAPER["paper_gaussian"]
    small = {"num_projections": 1, "runs_per_projection": 8, "estimators": "exact"}
    request = paper["figures"]["figure1_sliced_and_unsliced"] | {"estimators": ["exact"]}
    figure = drawn(results_of(config(paper, **small), tmp_path), **request)
    (axes,) = figure.axes
    sliced, gap, unsliced = (line.get_ydata() for line in curves(axes))
    assert list(legend(figure)) == [
        "sliced bound, exact MI (analytic)",
        "unsliced bound, exact MI (analytic)",
        "exact gap",
    ]
    np.testing.assert_allclose(sliced, [0.6336, 1.0025, 1.4195, 1.7407, 2.0125], atol=5e-5)
    # Equation 6 at d = D, where it is the closed form of Bu, Zou and Veeravalli.
    np.testing.assert_allclose(unsliced, 20 * np.sqrt(2 * (201 / 200) ** 2 * np.log(200 / 199)))
    np.testing.assert_allclose(gap, [0.02, 0.05, 0.1, 0.15, 0.2])
    assert axes.get_yscale() == "log"


def test_the_papers_figure_4_has_the_errors_beside_the_bound_against_n(tmp_path):
    paper = PAPER["paper_logistic"]
    estimators = [{"name": "ksg", "indices": 1, "label": label} for label in ("mine", "crossfit")]
    small = {"d": [2, 5], "n": [20, 40], "num_projections": 2, "runs_per_projection": 32}
    made = results_of(config(paper, **small, estimators=estimators, figures={}), tmp_path)
    errors, bound, *_ = drawn(made, **paper["figures"]["figure4_errors_and_bound"]).axes
    assert errors.get_yscale() == "log"
    assert errors.get_xlabel() == bound.get_xlabel() == "sample size n"
    for label, column in (("training error", "train_risk"), ("test error", "test_risk")):
        shown = [line.get_ydata() for line in curves(errors) if line.get_label() == label]
        np.testing.assert_allclose(np.ravel(shown), made.risks[column])
    # Theorem 2.1, from the estimates.
    estimates = made.information.query("estimator == 'mine'")
    roots = np.sqrt(estimates["mi"].clip(0) / 2).groupby([estimates["d"], estimates["n"]]).mean()
    shown = [line.get_ydata() for line in curves(bound) if "MI bound" in line.get_label()]
    np.testing.assert_allclose(np.ravel(shown), roots)


@pytest.mark.parametrize("name", ["gaussian_mean", "linear_regression"])
def test_the_exact_gap_is_what_many_runs_measure(tmp_path, name):
    data = {"name": name, "dim": 5, "sigma": 3}
    raw = config(TINY_GAUSSIAN, data=data, runs_per_projection=500, estimators=[])
    (row,) = results_of(raw, tmp_path).risks.itertuples()
    assert row.exact_gap == pytest.approx(2 * 9 * 2 / 10)
    assert abs(row.gap - row.exact_gap) < row.gap_ci_high - row.gap_ci_low
