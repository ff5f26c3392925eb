"""Rows of the result tables from small hand-made cells, against values worked out separately."""

from dataclasses import replace
from math import exp, log, sqrt

import numpy as np
import pytest
from scipy import optimize, stats

from slicebound.data.synthetic import linear_regression
from slicebound.tables.build import bound_rows, build_tables
from slicebound.tables.cell import Cell, CellFiles, load_cell
from slicebound.tables.family import applicable
from slicebound.tables.information import information_rows
from slicebound.tables.risks import projection_rows, risk_rows
from slicebound.tables.runs import by_run
from slicebound.tables.study import CertificateTerms, StudiedSource, Study

D, N, ROWS = 3, 100, 150
FACTOR = ROWS / (ROWS - N)
Z = 1.959964


def study(sampling="iid", **changes):
    source = StudiedSource("finite", sampling)
    return replace(Study(0, source, ROWS, 10, "zero_one", [], [], None), **changes)


def make_cell(train=0.1, test=0.1, shape=(2, 4), more=None, about=None, penalty=None, **estimates):
    """Values are broadcast to `shape`, which is (projections, runs)."""
    about = about or study()
    about = replace(about, families=applicable(about))
    runs = {f"trained/{about.loss}/train_risk": train, f"trained/{about.loss}/test_risk": test}
    runs |= {"diverged": False} | (more or {})
    runs = {key: np.broadcast_to(a, shape + np.shape(a)[2:]) for key, a in runs.items()}
    return Cell(about, D, N, penalty, "haar", 2 / 3, runs, {}, estimates)


def estimate(mi, stderr=0.0, control=0.0, control_stderr=0.0, prefix=""):
    """`mi` is (projection, index), or one number for two projections."""
    shape = np.shape(mi) or (2, 1)
    values = {"mi": mi, "stderr": stderr, "control": control, "control_stderr": control_stderr}
    return {prefix + name: np.broadcast_to(value, shape) for name, value in values.items()}


def quantized(train=0.05, length=4.0):
    return {
        "quantized_8/zero_one/train_risk": train,
        "quantized_8/zero_one/test_risk": 0.3,
        "quantized_8/code_length": length,
    }


def projected(**changes):
    arrays = {"zero_one/train_risk": 0.2, "zero_one/test_risk": 0.2, "distance": 0.01}
    arrays |= {"train_change": 0.01, "test_change": 0.04, "lipschitz": 5.0} | changes
    return {f"projected/{name}": value for name, value in arrays.items()}


def bounds_of(cell):
    rows = list(bound_rows(cell))
    named = {row["bound"]: row for row in rows}
    assert len(named) == len(rows)
    return named


def ends(row):
    return row["ci_low"], row["ci_high"]


def kl(p, q):
    return stats.entropy([p, 1 - p], [q, 1 - q])


def kl_inverse(p, budget):
    return optimize.brentq(lambda q: kl(p, q) - budget, p, 1 - 1e-12)


def student(values):
    return tuple(stats.ttest_1samp(values, 0).confidence_interval())


def test_every_bound_names_its_predictor_loss_and_guarantee():
    about = study(levels=[8], certificate=CertificateTerms(0.05, 1))
    more = quantized() | projected() | {"quantized_8/lipschitz": 1, "quantized_8/distance": 1}
    more |= {"trained/zero_one/pairs": [[[[80, 10], [5, 5]]]]}
    rows = bounds_of(make_cell(about=about, more=more, penalty=0.0, fit=estimate(0.02)))
    keys = ("estimator", "levels", "predictor", "loss", "quantity", "side", "guarantee")
    assert {name: " ".join(str(row[key] or "-") for key in keys) for name, row in rows.items()} == {
        "individual_mi": "fit - projected zero_one gap absolute estimate",
        "individual_mi_kl": "fit - projected zero_one risk upper estimate",
        "rate_distortion_direct": "fit - trained zero_one gap absolute estimate",
        "rate_distortion_lipschitz": "fit - trained ramp gap absolute estimate",
        "population_ceiling": "- - trained zero_one gap absolute analytic",
        "evaluated_cmi": "- - trained zero_one gap absolute estimate",
        "evaluated_cmi_kl": "- - trained zero_one risk upper estimate",
        "loss_difference_cmi": "- - trained zero_one gap absolute estimate",
        "codebook": "- 8 quantized zero_one gap absolute analytic",
        "code_length": "- 8 quantized zero_one gap absolute analytic",
        "code_length_kl": "- 8 quantized zero_one risk upper analytic",
        "rate_distortion_quantized": "- 8 trained ramp gap absolute analytic",
        "occam": "- 8 quantized zero_one risk upper certified",
    }


def test_individual_mi_clips_then_takes_roots_then_averages():
    row = bounds_of(make_cell(fit=estimate([[0.02, 0.08], [0.18, -0.5]])))["individual_mi"]
    assert row["value"] == pytest.approx((0.1 + 0.2 + 0.3 + 0) / 4)


def test_the_kl_bound_pairs_each_projection_with_its_own_training_risk():
    # The estimator skips the third projection.
    cell = make_cell([[0], [0.2], [0.9]], shape=(3, 4), fit=estimate([[0.1, 0.3], [0.01, 0.03]]))
    wanted = (1 - exp(-0.2) + kl_inverse(0.2, 0.02)) / 2
    assert bounds_of(cell)["individual_mi_kl"]["value"] == pytest.approx(wanted)


def test_bounds_take_value_and_flags_from_the_pooled_row():
    cell = make_cell(fit=estimate([[0.5, -0.5]] * 2) | estimate(0.02, prefix="pooled/"))
    rows = bounds_of(cell)
    assert rows["individual_mi"]["value"] == pytest.approx(0.1)
    assert rows["individual_mi_kl"]["value"] == pytest.approx(kl_inverse(0.1, 0.02))
    assert rows["individual_mi"]["flag"] == ""
    listed = [(r["sample_index"], r["mi"]) for r in information_rows(cell) if r["projection"] == 0]
    assert listed == [(None, 0.02), (0, 0.5), (1, -0.5)]


FLOOR = kl(0.1, 0.2)
CEILING = stats.binom(N - 1, 1 / ROWS).expect(lambda copies: np.log(ROWS * (1 + copies) / N))


@pytest.mark.parametrize(
    ("values", "flag"),
    [
        (estimate(0.0, 0.1), ""),
        (estimate(-1e-6, 0.1), "clipped"),
        (estimate(0.2, control=0.101, control_stderr=0.033), "spurious"),
        (estimate(0.2, control=0.101, control_stderr=0.034), ""),
        (estimate(0.2, control=0.099, control_stderr=0.001), ""),
        (estimate(0.2) | {"saturated": np.array([[True], [False]])}, "saturated"),
        (estimate(0.2) | {"saturated": np.array([[False], [False]])}, ""),
        (estimate(FLOOR - 0.0031, 0.001), "below_floor"),
        (estimate(FLOOR - 0.0029, 0.001), ""),
        (estimate(CEILING + 0.031, 0.01), "above_ceiling"),
        (estimate(CEILING + 0.029, 0.01), ""),
        (estimate(-0.1, 0.001, 0.1, 0.001), "clipped;spurious;below_floor"),
    ],
)
def test_each_flag_is_raised_at_its_threshold_and_reaches_the_bound(values, flag):
    cell = make_cell(0.1, 0.2, fit=values)
    row = next(information_rows(cell))
    assert (row["mi"], row["flag"]) == (values["mi"][0, 0], flag)
    assert (row["floor"], row["ceiling"]) == pytest.approx((FLOOR, CEILING))
    assert bounds_of(cell)["individual_mi"]["flag"] == flag


def test_one_flagged_projection_flags_all_bounds_on_that_estimator_and_no_others():
    cell = make_cell(
        more=projected(),
        penalty=1.0,
        bad=estimate([[0.02], [0.02]], control=[[0], [0.02]]),
        good=estimate(0.02),
    )
    flags = [(row["estimator"], row["flag"]) for row in bound_rows(cell)]
    assert flags == [("bad", "spurious")] * 4 + [("good", "")] * 4 + [(None, "")]


@pytest.mark.parametrize(("errors", "flag"), [(2.9, ""), (3.1, "below_floor")])
def test_the_floor_allows_for_its_own_sampling_error(errors, flag):
    train, test = 0.1 + 0.01 * np.array([1, -1, 1, -1]), 0.2 + 0.01 * np.array([1, 1, -1, -1])
    slopes = optimize.approx_fprime([0.1, 0.2], lambda risks: kl(*risks))
    error = stats.sem(slopes @ [train, test])
    cell = make_cell(train, test, fit=estimate(FLOOR - errors * error))
    assert next(information_rows(cell))["flag"] == flag


def test_the_floor_is_that_of_the_projected_network():
    more = projected(**{"zero_one/test_risk": 0.3})
    cell = make_cell(0.0, 0.5, more=more, penalty=1.0, fit=estimate(0.1))
    assert next(information_rows(cell))["floor"] == pytest.approx(kl(0.2, 0.3))


def test_a_measured_test_risk_of_zero_gives_a_finite_floor():
    assert next(information_rows(make_cell(0.0025, 0.0, fit=estimate(0.1))))["floor"] < 0.01


@pytest.mark.parametrize(
    ("name", "mi", "flag"),
    [
        ("individual_mi", 1.99, ""),
        ("individual_mi", 2.0, "vacuous"),
        ("individual_mi_kl", kl(0.1, 0.66), ""),
        ("individual_mi_kl", kl(0.1, 0.67), "vacuous"),
    ],
)
def test_vacuous_means_the_whole_range_or_no_better_than_a_constant(name, mi, flag):
    assert bounds_of(make_cell(about=study(rows=None), fit=estimate(mi)))[name]["flag"] == flag


def test_rounding_raises_no_flag():
    cell = make_cell(0.3, 0.1 + 0.2, fit=estimate([[-3e-17], [3e-17]], control=8e-17))
    assert [row["flag"] for row in information_rows(cell)] == ["", ""]


def test_a_diverged_run_is_counted_kept_and_flagged_everywhere():
    diverged = np.arange(8).reshape(2, 4) == 7
    cell = make_cell(1.0 * diverged, 1.0 * diverged, more={"diverged": diverged}, fit=estimate(0.1))
    (row,) = risk_rows(cell)
    assert [row[key] for key in ("test_risk", "runs", "diverged")] == [1 / 8, 8, 1]
    assert {row["flag"]} | {row["flag"] for row in bound_rows(cell)} == {"diverged"}
    assert [row["flag"] for row in information_rows(cell)] == ["", "diverged"]


def test_the_gap_is_paired_by_run():
    train = np.array([[0.1, 0.5], [0.3, 0.7]])
    cell = make_cell(train, train + 0.125, (2, 2))
    (row,) = risk_rows(cell)
    assert [row[key] for key in ("gap_ci_low", "gap", "gap_ci_high")] == pytest.approx([0.125] * 3)
    assert (row["train_risk_ci_low"], row["train_risk_ci_high"]) == (0, 1)
    assert [row["train_risk"] for row in projection_rows(cell)] == pytest.approx([0.3, 0.5])


def test_an_estimates_error_goes_through_the_root():
    cell = make_cell(shape=(1, 4), fit=estimate([[0.02]], 1e-4))
    low, high = ends(bounds_of(cell)["individual_mi"])
    assert (0.1 - low, high - 0.1) == pytest.approx([Z * 1e-4 / (4 * 0.1)] * 2, rel=1e-3)


def test_a_clipped_estimate_does_not_give_a_bound_of_exactly_0():
    row = bounds_of(make_cell(shape=(1, 4), fit=estimate([[-0.05]], 0.01)))["individual_mi"]
    assert (row["value"], row["ci_high"]) == pytest.approx((0, sqrt(0.02 / 2)), rel=0.03)


def test_the_training_risks_error_goes_through_the_kl_inverse():
    train = 0.03 + 1e-3 * np.array([1, -1, 1, -1])
    row = bounds_of(make_cell(train, shape=(1, 4), fit=estimate([[0.05]])))["individual_mi_kl"]
    wanted = [kl_inverse(0.03 + side * Z * stats.sem(train), 0.05) for side in (-1, 1)]
    assert np.diff(ends(row)) == pytest.approx(np.diff(wanted), rel=0.01)


def test_runs_without_a_training_error_leave_the_training_risk_in_doubt():
    # A true rate of 0.0003 gives no error on 4,000 points three times in ten.
    about = study(exact=["fit"])
    cell = make_cell(0.0, 0.0003, (1, 40), about=about, fit=estimate([[1e-6]]))
    row = bounds_of(cell)["individual_mi_kl"]
    assert row["guarantee"] == "analytic"
    assert "refuted" not in row["flag"]
    assert row["value"] < 0.0003 < row["ci_high"]


def test_an_analytic_bound_far_below_the_measured_gap_is_refuted():
    gaps = 0.6 + 0.01 * np.arange(40)
    cell = make_cell(0.0, gaps, (1, 40), about=study(rows=20))
    assert bounds_of(cell)["population_ceiling"]["flag"] == "refuted"


def test_rate_distortion_forms():
    # L and the distance go together run by run, and an unmoved run costs nothing.
    more = projected(lipschitz=[1, 1, 10, np.inf], distance=[0.1, 0.1, 0.01, 0])
    rows = bounds_of(make_cell(more=more, penalty=1.0, fit=estimate(0.02)))
    for form, distortion in (("direct", 0.05), ("lipschitz", 0.15)):
        found = [rows[f"rate_distortion_{form}"][key] for key in ("rate", "distortion", "value")]
        assert found == pytest.approx([0.1, distortion, 0.1 + distortion])


def test_quantized_bounds():
    more = quantized(length=[1, 1, 1, 13]) | {"quantized_8/lipschitz": 2, "quantized_8/distance": 3}
    rows = bounds_of(make_cell(about=study(levels=[8]), more=more))
    counted = sqrt(D * log(8) / (2 * N))
    assert rows["codebook"]["value"] == pytest.approx(counted)
    assert rows["code_length"]["value"] == pytest.approx(sqrt(4 / (2 * N)))
    assert rows["code_length_kl"]["value"] == pytest.approx(kl_inverse(0.05, 4 / N))
    assert rows["rate_distortion_quantized"]["value"] == pytest.approx(12 + counted)
    assert "occam" not in rows


@pytest.mark.parametrize(("sampling", "factor"), [("iid", 1), ("split", FACTOR)])
def test_occam_speaks_of_the_first_run_of_the_first_projection_alone(sampling, factor):
    first = np.arange(8).reshape(2, 4) == 0
    about = study(sampling, levels=[8], certificate=CertificateTerms(0.01, 12))
    more = quantized(np.where(first, 0.05, 0.0), np.where(first, 6.0, 2.0))
    row = bounds_of(make_cell(about=about, more=more))["occam"]
    risk = kl_inverse(0.05, (6 + log(12) + log(100)) / N)
    assert row["value"] == pytest.approx(0.05 + factor * (risk - 0.05))
    assert np.isnan(ends(row)).all()


def test_training_once_on_the_whole_table_leaves_only_counting_and_occam():
    about = study("all", levels=[8], certificate=CertificateTerms(0.05, 1))
    tables = build_tables([make_cell(0.1, np.nan, (1, 1), quantized(), about)])
    assert tables["bounds"]["bound"].tolist() == ["codebook", "occam"]
    assert tables["risks"]["gap"].isna().tolist() == [True, False]
    assert tables["information"].empty


def test_a_split_scales_every_gap_bound_to_the_held_out_rows():
    more, about = projected() | quantized(), study("split", levels=[8])
    rows = bounds_of(make_cell(about=about, more=more, penalty=1.0, fit=estimate(0.02)))
    # Two thirds of μ are training rows, so fresh points change with chance 0.02.
    to_mu = {
        "individual_mi": 0.1,
        "rate_distortion_direct": 0.1 + 0.01 + 0.02,
        "rate_distortion_lipschitz": 0.1 + 0.1,
        "population_ceiling": sqrt(log(ROWS / N) / 2),
        "codebook": sqrt(D * log(8) / (2 * N)),
        "code_length": sqrt(4 / (2 * N)),
    }
    assert {name: rows[name]["value"] / FACTOR for name in to_mu} == pytest.approx(to_mu)
    direct = rows["rate_distortion_direct"]
    assert (direct["rate"], direct["distortion"]) == pytest.approx((0.3, 0.09))
    assert rows["population_ceiling"]["flag"] == "vacuous"


def test_a_split_stretches_a_risk_bounds_gap_but_not_the_scatter_of_its_training_risk():
    train = np.array([0.2, 0.22, 0.24, 0.26])
    cell = make_cell(
        train[:, None],
        shape=(4, 4),
        about=study("split", levels=[8]),
        more=quantized(train[:, None], length=0.01 * N),
        fit=estimate([[0.01]] * 4),
    )
    rows, each = bounds_of(cell), [p + FACTOR * (kl_inverse(p, 0.01) - p) for p in train]
    assert ends(rows["individual_mi_kl"]) == pytest.approx(student(each))
    assert ends(rows["code_length_kl"]) == pytest.approx(student(each), abs=1e-3)


def test_a_splits_floor_uses_the_risk_over_the_whole_table():
    row = next(information_rows(make_cell(0.1, 0.4, about=study("split"), fit=estimate(0.1))))
    assert (row["floor"], row["ceiling"]) == pytest.approx((kl(0.1, 0.2), log(1.5)))


@pytest.mark.parametrize("sampling", ["iid", "split"])
def test_supersample_bounds_pool_their_counts_and_need_no_split_factor(sampling):
    pairs = [[[[80, 20], [0, 0]]], [[[70, 0], [10, 20]]]]
    cell = make_cell(more={"trained/zero_one/pairs": pairs}, about=study(sampling))
    rows = bounds_of(replace(cell, n=50))
    # Only the 15% of pairs whose losses differ say anything, and they split two to one.
    mi = 0.15 * (log(2) - stats.entropy([2, 1]))
    assert rows["evaluated_cmi"]["value"] == pytest.approx(sqrt(2 * mi))
    assert rows["loss_difference_cmi"]["value"] == pytest.approx(sqrt(2 * mi))
    assert rows["evaluated_cmi_kl"]["value"] == pytest.approx(2 * kl_inverse(0.15, mi) - 0.15)


def test_pairs_are_counted_by_training_loss_and_then_fresh_loss():
    train, fresh = np.uint8([[0, 0, 0, 1, 1, 1]]), np.uint8([[1, 1, 0, 1, 1, 1]])
    losses = {"train_loss": train, "fresh_loss": fresh, "test_risk": np.zeros(1)}
    assert by_run(losses, paired=True)["pairs"].tolist() == [[[1, 2], [0, 3]]]
    halved = by_run(losses | {"train_loss": train / 2}, paired=True)
    assert halved["pairs"].tolist() == [[[1, 3.5], [0, 1.5]]]


def squared(name, **source):
    return study(
        source=StudiedSource(name, **source),
        size=source.get("dim", D),
        rows=None,
        loss="squared",
        exact=["formula"],
    )


@pytest.mark.parametrize(("label", "guarantee"), [("formula", "analytic"), ("fit", "estimate")])
def test_gaussian_bounds_are_analytic_only_with_exact_information(label, guarantee):
    cell = make_cell(about=squared("gaussian_mean", dim=10, sigma=2.0), **{label: estimate(0.25)})
    rows = bounds_of(cell)
    assert {name: (row["side"], row["guarantee"], row["flag"]) for name, row in rows.items()} == {
        f"cgf_{form}": ("lower" if form == "lower" else "upper", guarantee, "")
        for form in ("quadratic", "exact", "lower", "centered")
    }
    assert rows["cgf_quadratic"]["value"] == pytest.approx(4 * sqrt(3 * 1.01**2 + 7))
    assert rows["cgf_lower"]["value"] < 0
    assert np.isnan(next(information_rows(cell))["floor"])


def test_the_interval_of_a_bound_covers_its_mean_over_projections():
    rng, trials, about = np.random.default_rng(0), 1000, squared("gaussian_mean", dim=D, sigma=1)
    roots = rng.normal(0.1, 0.015, (trials, 5, 1))
    cells = (
        make_cell(shape=(5, 4), about=about, fit=estimate(mi, 5e-4))
        for mi in rng.normal(roots**2, 5e-4)
    )
    rows = [next(bound_rows(cell)) for cell in cells]
    truth = 2 * sqrt(D) * (1 + 1 / N) * 0.1
    coverage = np.mean([row["ci_low"] <= truth <= row["ci_high"] for row in rows])
    assert coverage == pytest.approx(0.95, abs=4 * sqrt(0.95 * 0.05 / trials))


def test_unequal_scales_have_no_cumulant_bounds():
    about = squared("gaussian_mean", dim=3, sigma=[1, 2, 3])
    assert bounds_of(make_cell(about=about, formula=estimate(0.25))) == {}


def regression_cell(values):
    about = replace(squared("linear_regression", sigma=0.5), size=D)
    return replace(make_cell(about=about, fit=values), projection="identity")


def test_regression_uses_each_index_and_not_the_pooled_row():
    design = linear_regression.build(0, N, D, 0.5).design
    leverage, mi = np.diag(design @ np.linalg.pinv(design)), np.linspace(0, 0.1, N)
    rows = bounds_of(regression_cell(estimate([mi, mi]) | estimate(9.0, prefix="pooled/")))
    wanted = np.mean(2 * 0.25 * (1 + leverage) * np.sqrt(mi))
    assert rows["cgf_quadratic"]["value"] == pytest.approx(wanted)
    assert bounds_of(regression_cell(estimate([mi[1:], mi[1:]]))) == {}


def test_infinite_information_gives_infinite_vacuous_bounds():
    mi = np.where(np.arange(2 * N).reshape(2, N) == 0, np.inf, 0.1)
    found = [(row["value"], row["flag"]) for row in bound_rows(regression_cell(estimate(mi)))]
    assert found == [(np.inf, "vacuous"), (np.inf, "vacuous"), (-np.inf, "vacuous")]


def test_files_are_joined_along_runs_and_then_along_projections():
    risks = np.arange(12).reshape(3, 4) / 12
    store = {
        f"{block}{shard}": {
            "projections": np.array(block),
            "runs": np.array(shard),
            "train_loss": np.zeros((len(block), len(shard), N), np.uint8),
            "test_risk": risks[np.ix_(block, shard)],
            "diverged": np.zeros((len(block), len(shard)), bool),
            "constant_risk": np.array([0.5]),
        }
        for block in ([0, 1], [2])
        for shard in ([0, 1, 2], [3])
    }
    files = CellFiles(D, N, None, "haar", list(store), [], {})
    cell = load_cell(study(), files, store.__getitem__)
    np.testing.assert_array_equal(cell.runs["trained/zero_one/test_risk"], risks)
