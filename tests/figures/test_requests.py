"""From the `figures` and `style` sections to files and warnings."""

import re
import warnings
from pathlib import Path

import matplotlib.style
import pytest
from figures.made_up import curves, drawn, legend, misplaced, results, texts
from matplotlib.colors import same_color
from support import TINY_GAUSSIAN, TINY_IRIS, compute_missing, config, in_new_interpreter, plan_of

from slicebound.config.load import validate
from slicebound.errors import InputError, JobWarning
from slicebound.figures import catalog, style
from slicebound.figures.request import FigureRequest, Look
from slicebound.plan.figures import look
from slicebound.results.publish import publish
from slicebound.store import artifact

SWEEP = {"model.hidden": [[4], [8]], "train.learning_rate": [0.01, 0.1]}


def look_of(**settings):
    return look(validate(config(top={"style": settings})).style)


def two_experiments(first, second, **figure):
    experiments = {"a": TINY_GAUSSIAN | first, "b": TINY_GAUSSIAN | second}
    return {"experiments": experiments, "figures": {"both": figure}}


def shared_values(raw):
    plan = plan_of(raw)
    tables = plan.jobs[plan.figures].recipe["settings"]["across"]["both"]["tables"]
    return [part["values"] for part in tables]


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        ({"x": "learning_rate"}, "f.x: write train.learning_rate in place of learning_rate"),
        ({"color": "train.epochs"}, "train.epochs is not swept here; choose from model.hidden"),
        ({"x": "n"}, "f.x: n does not vary"),
        ({"x": "model.hidden", "only": {"model.hidden": [4]}}, "model.hidden does not vary"),
        ({"x": "model.hidden", "panel": "model.hidden"}, "must be different keys"),
        ({"panel": "experiment"}, "belongs under figures at the top"),
        ({"kind": "risk", "color": "estimator"}, "risk does not depend on the estimator"),
        ({"color": "levels"}, "only choose_d and quantization depend on levels"),
        ({"only": {"train.learning_rate": 1}}, "has no value 1; its values are 0.01, 0.1"),
        ({"only": {"d": []}}, "only.d: is empty"),
        ({"kind": "sliced_and_unsliced"}, "needs an estimator, and full beside another"),
        ({"width": "8 furlongs"}, "from 1.5 to 20 inches"),
        ({"width": 240}, "with a unit like 8.5cm or 240pt, not 240"),
    ],
)
def test_a_choice_that_the_experiment_cannot_give_is_refused(figure, message):
    with pytest.raises(InputError, match=re.escape(message)):
        validate(config(sweep=SWEEP, figures={"f": figure}))


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        ({"experiments": ["a", "c"]}, "both.experiments: c is not an experiment"),
        ({"kind": "accuracy"}, "accuracy needs class labels, which a lacks"),
        ({"x": "experiment", "experiments": "b"}, "experiment does not vary"),
        ({"x": "model.width"}, "model.width is not swept here"),
    ],
)
def test_a_figure_across_experiments_is_checked_too(figure, message):
    with pytest.raises(InputError, match=re.escape(message)):
        validate(two_experiments({}, TINY_IRIS, **figure))


def test_only_reads_a_list_as_one_value_where_it_is_one(project):
    only = {"model.hidden": [4], "train.learning_rate": ["1e-2", 0.1], "d": 10}
    plan = plan_of(config(sweep=SWEEP, figures={"f": {"only": only}}))
    request = plan.jobs[plan.experiments["e"].figures].recipe["settings"]["extra"]["f"]
    assert list(request["only"].values()) == [["[4]"], ["0.01", "0.1"], ["10"]]


def test_experiments_are_joined_only_if_the_shown_keys_are_all_that_differs(project):
    swept, wider = {"sweep": {"data.dim": [3, 4]}}, {"data": {"name": "gaussian_mean", "dim": 9}}
    assert shared_values(two_experiments(swept, wider, x="data.dim")) == [
        {"data.dim": dim} for dim in "349"
    ]
    noisier = {"data": wider["data"] | {"sigma": 2}}
    assert shared_values(two_experiments(swept, noisier, x="data.dim")) == [
        {"experiment": name, "data.dim": dim} for name, dim in ("a3", "a4", "b9")
    ]


def test_a_figure_across_experiments_has_a_job_with_just_its_files(project):
    plan = plan_of(two_experiments({}, {"n": 20}, x="experiment"))
    for experiment in plan.experiments.values():
        del plan.jobs[experiment.figures]
    compute_missing(plan, figures=True)
    assert set(artifact.read(plan.store / plan.figures)[1]) == {"both.png", "both.pdf"}


def test_editing_a_style_file_redraws_and_recomputes_nothing_else(project):
    def jobs(text, file="mine.mplstyle"):
        Path(file).write_text(text)
        return set(plan_of(config(TINY_GAUSSIAN, top={"style": {"matplotlib": file}})).jobs)

    first = jobs("axes.grid: False")
    assert [Path(name).parent.name for name in jobs("axes.grid: True") - first] == ["figures"]
    assert jobs("axes.grid: False  # Moved, and with a comment.", "moved.mplstyle") == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "neither a file nor one of matplotlib's styles, such as ggplot"),
        ("font.size: huge", "cannot be read as a matplotlib style: .*font.size"),
        ("", "sets nothing"),
    ],
)
def test_a_style_that_cannot_be_used_is_refused(project, text, message):
    if text is not None:
        Path("gplot").write_text(text)
    with pytest.raises(InputError, match=f"style.matplotlib: gplot .*{message}"):
        look_of(matplotlib="gplot")


def test_every_style_of_matplotlib_survives_being_stored():
    for name, original in matplotlib.style.library.items():
        with warnings.catch_warnings(action="ignore"), style.applied(look_of(matplotlib=name)):
            for key in original.keys() & {"axes.prop_cycle", "axes.facecolor", "font.size"}:
                assert matplotlib.rcParams[key] == original[key]


def test_width_font_and_style_reach_the_figure(project):
    cycle = "axes.prop_cycle: cycler(color=['aa0000', '00aa00'])"
    Path("mine.mplstyle").write_text(f"{cycle}\naxes.labelsize: 30\nsavefig.bbox: tight")
    settings = {"width": "12.7cm", "panel_height": "72.27pt", "font": "DejaVu Serif", "dpi": 100}
    mine = look_of(**settings, font_size=10, matplotlib=["ggplot", "mine.mplstyle"])
    figure = drawn(results(), look=mine)
    (axes,) = figure.axes
    assert (figure.get_figwidth(), axes.bbox.height / figure.dpi) == pytest.approx((5, 1))
    assert (axes.xaxis.label.get_fontname(), axes.xaxis.label.get_size()) == ("DejaVu Serif", 10)
    assert same_color([curves(axes)[0].get_color(), axes.get_facecolor()], ["#aa0000", "#e5e5e5"])
    assert misplaced(figure) == []
    files = catalog.render_each({"f": (results(), FigureRequest())}, mine)
    assert int.from_bytes(files["f.png"][16:20]) == 500
    assert b"/Type3" not in files["f.pdf"]
    assert files == catalog.render_each({"f": (results(), FigureRequest())}, mine)


def test_a_users_text_is_never_a_formula_even_if_their_style_asks_for_latex(project):
    Path("tex.mplstyle").write_text("text.usetex: True\ntext.parse_math: True")
    names = [r"$\nope_{$ 5%", "_a_b_"]
    mine = look_of(matplotlib="tex.mplstyle", labels={"d": "$d$", "individual_mi": "_ours"})
    with pytest.warns(JobWarning, match="text.usetex was ignored"):
        figure = drawn(results({"experiment": names}), look=mine)
    assert {*names, "_ours, cross-fit (estimate)"} < set(legend(figure))
    assert figure.axes[0].get_xlabel() == "$d$ (log scale)"
    assert not any(text.get_parse_math() or text.get_usetex() for text in texts(figure))


@pytest.mark.filterwarnings("error")
def test_the_slim_font_sets_text_as_the_whole_one_does_and_has_its_other_letters():
    slim, whole = (
        drawn(results({"experiment": ["Жук", "é"]}), "choose_d", Look(fonts=fonts))
        for fonts in ([], ["DejaVu Sans"])
    )
    assert slim.texts[0].get_fontfamily() != whole.texts[0].get_fontfamily()
    for one, other in zip(texts(slim), texts(whole), strict=True):
        assert one.get_window_extent().width == pytest.approx(
            other.get_window_extent().width, abs=1
        )


@pytest.mark.parametrize(
    "mine", [Look(fonts=["Nowhere"]), Look(sheet={"font.family": "serif", "font.serif": "Nowhere"})]
)
def test_a_missing_font_is_named(mine):
    with pytest.warns(JobWarning, match="do not use Nowhere"), style.applied(mine):
        assert matplotlib.rcParams["font.family"] == ["DejaVu Sans"]


def test_a_label_that_names_nothing_is_pointed_out_once(project):
    known = ["d", "a", "data.dim", "3", "exact", "occam", "experiment", "data.sigma"]
    raw = two_experiments({}, {"sweep": {"data.dim": [3, 4]}}, color="data.sigma")
    raw["style"] = {"labels": dict.fromkeys([*known, "data.dmi", "zzz"], "mine")}
    plan = plan_of(raw)
    specs = [plan.jobs[one.figures].recipe["settings"] for one in plan.experiments.values()]
    (message,) = (text for spec in specs for text in spec["warnings"])
    assert message.endswith("config: data.dmi (did you mean data.dim?), zzz.")


def test_planning_loads_no_library_that_draws(project):
    script = (
        "import sys, slicebound.cli.entry, slicebound.results.publish\n"
        "from slicebound.config.load import validate\n"
        "from slicebound.plan.build import build_plan\n"
        f"raw = {config(TINY_GAUSSIAN, top={'style': {'labels': {'d': 'k'}}})!r}\n"
        "build_plan(validate(raw))\n"
        "assert 'matplotlib' not in sys.modules\n"
        "build_plan(validate(raw | {'style': {'matplotlib': 'ggplot'}}))\n"
        "assert 'seaborn' not in sys.modules"
    )
    in_new_interpreter(script)


def test_a_missing_glyph_and_an_idle_label_reach_the_summary_once(project):
    top = {"style": {"labels": {"ocam": "mine"}}}
    plan = plan_of(config(TINY_GAUSSIAN, top=top, estimators={"name": "exact", "label": "实验"}))
    compute_missing(plan, figures=True)
    publish(plan, "e", Path("results/e"))
    summary = " ".join(Path("results/e/summary.txt").read_text().split())
    assert summary.count("boxes for") == summary.count("ocam (did you mean occam?)") == 1
    assert summary.count("Warning") == 2
    assert "boxes for 实 验, which their font lacks" in summary
    released = {"bound_vs_d", "bound_vs_n", "risk", "information", "all_bounds"}
    for suffix in ("png", "pdf"):
        assert {path.stem for path in Path("results/e").glob(f"*.{suffix}")} == released
    assert len(list(Path("results/e").glob("*.tex"))) == 3
