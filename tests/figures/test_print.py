"""What no figure may do, read back from the drawn axes."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from figures.made_up import GRID, content, curves, drawn, legend, misplaced, results, texts
from matplotlib import pyplot
from matplotlib.colors import same_color, to_rgb

from slicebound.errors import JobWarning
from slicebound.figures import catalog, words
from slicebound.figures.request import FigureRequest, Look

ON_GAP = ["individual_mi", "evaluated_cmi", "loss_difference_cmi", "population_ceiling"]
CASES = {
    "one cell": (lambda: results(d=[10]), "all_bounds", {}),
    "one n": (results, "bound_vs_n", {}),
    "sweep": (lambda: results(GRID, d=[10]), "bound_and_accuracy", {}),
    "categories": (lambda: results(GRID, d=[10]), "choose_d", {"x": "model.hidden"}),
    "two estimators": (lambda: results(n=[50, 99], estimators=["ksg", "mine"]), "bound_vs_d", {}),
    "information": (results, "information", {}),
    "colored twins": (
        lambda: results(GRID),
        "all_bounds",
        {"color": "model.hidden", "bounds": ON_GAP},
    ),
    "uneven experiments": (
        lambda: results(variants=[({"experiment": "a"}, [5]), ({"experiment": "b"}, [5, 100])]),
        "bound",
        {"panel": "experiment"},
    ),
}


@pytest.fixture(scope="module", params=CASES)
def figure(request):
    made, kind, choices = CASES[request.param]
    return drawn(made(), kind, **choices)


def changed(table="bounds", **columns):
    """Three d, with other numbers for individual_mi."""
    made = results()
    rows = getattr(made, table).copy()
    for column, values in columns.items():
        rows.loc[rows["bound"] == "individual_mi", column] = values
    return replace(made, **{table: rows})


def lightness(color):
    return np.dot(to_rgb(color), [0.299, 0.587, 0.114])


def test_no_axes_are_empty_and_every_value_is_inside(figure):
    for axes in figure.axes:
        assert curves(axes)
        for line in curves(axes):
            places = line.get_transform().transform(line.get_xydata())
            assert axes.bbox.count_contains(places) == len(places)


def test_no_axis_sweeps_one_point(figure):
    for axes in figure.axes:
        assert len(axes.get_xticks()) > 1
        assert len(axes.get_yticks()) > 1


def test_every_legend_entry_is_drawn_and_every_line_is_named(figure):
    lines = [line for axes in figure.axes for line in curves(axes)]
    for label, handle in legend(figure).items():
        if handle.get_marker() == "none":
            assert any(same_color(line.get_color(), handle.get_color()) for line in lines)
        else:
            assert {str(line.get_marker()) for line in lines if line.get_label() == label} == {
                str(handle.get_marker())
            }
    names = [text.get_text().replace("\n", " ") for text in texts(figure)]
    assert {line.get_label() for line in lines} <= set(names)


def test_no_two_curves_are_identical(figure):
    for axes in figure.axes:
        for one, other in combinations(curves(axes), 2):
            assert one.get_xydata().tolist() != other.get_xydata().tolist()


def test_a_nonlinear_axis_says_so(figure):
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_ticklabels():
                label = axis.get_label_text().replace("\n", " ")
                assert ("log scale" in label) == (axis.get_scale() != "linear")
                assert ("beyond ±" in label) == (axis.get_scale() == "symlog")


def test_text_is_in_words_and_neither_clipped_nor_overlapping(figure):
    assert misplaced(figure) == []
    assert not [text for text in texts(figure) if "_" in text.get_text()]


def test_the_legend_takes_no_width_from_the_panels(figure):
    assert figure.get_figwidth() == (3.25 if len(figure.axes) == 1 else 6.75)
    lowest = min(axes.bbox.y0 for axes in figure.axes)
    assert all(box.get_window_extent().y1 < lowest for box in figure.legends)
    assert max(axes.bbox.x1 for axes in figure.axes) > 0.9 * figure.bbox.width


def test_series_differ_in_gray_and_only_estimates_are_open(figure):
    for axes in figure.axes:
        for line in curves(axes):
            is_estimate = line.get_label().endswith("(estimate)")
            assert same_color(line.get_markerfacecolor(), "white") == is_estimate
            assert not (is_estimate and line.get_linestyle() == "-")
        for one, other in combinations(curves(axes), 2):
            assert (
                one.get_marker() != other.get_marker()
                or one.get_label().endswith("(estimate)")
                != other.get_label().endswith("(estimate)")
                or abs(lightness(one.get_color()) - lightness(other.get_color())) > 0.15
            )


def test_each_guarantee_has_a_marker_of_its_own_and_a_certificate_its_conditions():
    figure = drawn(results(), "choose_d")
    assert {label: line.get_marker() for label, line in legend(figure).items()} == {
        "hold-out bound (certified)": "*",
        "code-length bound in kl form (analytic)": "s",
        "MI bound in kl form, cross-fit (estimate)": "o",
        "test error": "^",
    }
    assert "independent draws" in figure.texts[0].get_text().replace("\n", " ")


def test_identical_curves_are_drawn_once_under_all_their_names():
    figure = drawn(
        results({"model.hidden": GRID["model.hidden"]}),
        "all_bounds",
        color="model.hidden",
        bounds=ON_GAP,
    )
    assert "evaluated CMI = loss-difference CMI (estimate)" in legend(figure)
    assert "ceiling for any learner, the same for any hidden layers (analytic)" in legend(figure)


def test_an_estimate_that_equals_a_guarantee_does_not_take_its_look():
    figure = drawn(changed(value=5 / 50**0.5), "all_bounds", bounds=ON_GAP)
    label = "ceiling for any learner (analytic) = MI bound, cross-fit (estimate)"
    assert same_color(legend(figure)[label].get_markerfacecolor(), "white")


def test_the_ceiling_is_drawn_only_if_it_is_named_or_the_only_bound():
    def names(made, **request):
        return [one.curve.name for one in content(made, "all_bounds", **request).panels[0].series]

    made = results(d=[10])
    usual = ["MI bound, cross-fit", "evaluated CMI = loss-difference CMI", "measured gap"]
    assert names(made) == usual
    assert names(made, bounds=ON_GAP) == ["ceiling for any learner", *usual]
    alone = replace(made, bounds=made.bounds.query("bound == 'population_ceiling'"))
    assert names(alone) == ["ceiling for any learner", "measured gap"]


def test_one_equal_value_does_not_join_a_certificate_to_another_kind_of_bound():
    made = results(d=[10])
    (panel,) = content(replace(made, bounds=made.bounds.assign(value=1.0)), "choose_d").panels
    assert [one.curve.role for one in panel.series] == [
        "certified",
        "analytic",
        "estimate",
        "measured",
    ]


def test_one_line_puts_a_valid_bound_beside_the_estimate_and_the_measured_risk(monkeypatch):
    monkeypatch.setitem(words.MAIN_BOUNDS, "code_length_kl", "")
    made = results(estimators=["ksg", "mine"])
    assert list(legend(drawn(made))) == list(legend(drawn(made, bounds=["individual_mi"])))
    figure = drawn(made, "risk_bound", panel="estimator")
    for axes in figure.axes:
        assert [(line.get_label(), line.get_marker()) for line in curves(axes)] == [
            ("code-length bound in kl form (analytic)", "s"),
            ("MI bound in kl form (estimate)", "o"),
            ("test error", "^"),
        ]


def test_no_line_runs_across_an_infinite_value():
    (axes,) = drawn(changed(value=[0.1, np.inf, 0.2])).axes
    joined = [line for line in curves(axes) if line.get_linestyle() == "--"]
    np.testing.assert_allclose([line.get_xydata() for line in joined], [[[5, 0.1]], [[40, 0.2]]])


@pytest.mark.filterwarnings("error")
def test_no_library_warns_and_no_figure_stays_open():
    before, made = pyplot.get_fignums(), changed(value=[-0.1, np.inf, 9], flag="vacuous")
    figures = {kind: (made, FigureRequest(kind)) for kind in ("bound_vs_d", "bound_vs_n")}
    assert len(catalog.render_each(figures, Look(dpi=50))) == 4
    assert pyplot.get_fignums() == before


@pytest.mark.parametrize("look", [Look(width=1.5), Look(panel_height=0.8, labels={"n": "n " * 40})])
def test_text_fits_beside_a_label_of_many_lines(look):
    assert misplaced(drawn(results(), "information", look)) == []


def test_text_that_cannot_fit_is_explained():
    with pytest.warns(JobWarning, match="too narrow for its text"):
        drawn(results(), "bound_vs_n", Look(width=1.5, font_size=40))


def test_what_was_not_measured_gets_no_legend_entry_and_no_file():
    assert list(legend(drawn(changed(value=np.nan)))) == ["measured gap"]
    made = results(estimators=[])
    risks = made.risks.assign(gap=np.nan, test_risk=np.nan, train_risk=np.nan)
    files = catalog.render(replace(made, risks=risks, bounds=made.bounds[:0]), {}, Look())
    assert list(files) == ["risks.tex"]


def test_flagged_and_infinite_values_are_marked():
    figure = drawn(changed(value=[0.1, 0.2, np.inf], flag=["", "below_floor", "vacuous"]))
    (axes,) = figure.axes
    crosses = [line.get_xydata().tolist() for line in axes.lines if line.get_marker() == "x"]
    assert crosses[0] == [[10, 0.2]]
    assert [(text.get_text(), text.xy[0]) for text in axes.texts] == [("∞", 40)]
    assert "flagged: below floor, vacuous" in legend(figure)


@pytest.mark.parametrize(
    ("values", "scale"),
    [([-0.01, 0, 3], "symlog"), ([1e-3, 1, 1e6], "log"), ([0.002, 0.1, 0.9], "log")],
)
def test_a_wide_range_gets_a_logarithmic_axis_with_several_ticks(values, scale):
    (axes,) = drawn(changed(value=values, ci_low=np.nan)).axes
    low, high = axes.get_ylim()
    assert axes.get_yscale() == scale
    assert low < min(values) < max(values) < high
    assert 3 <= len(axes.get_yticks()) <= 7
    assert [float(text.get_text().replace("−", "-")) for text in axes.get_yticklabels()] == list(
        axes.get_yticks()
    )


@pytest.mark.parametrize(
    "sweep",
    [
        {"data.path": [f"/a/long/path/without/any/space/number_{k}.csv" for k in range(5)]},
        {"train.epochs": [str(1000 + k) for k in range(30)]},
    ],
)
def test_long_and_many_values_fit_a_column(sweep):
    assert misplaced(drawn(results(sweep, d=[10]), "risk")) == []
