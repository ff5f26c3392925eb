"""`prediction_code` and `surrogate`, from a config to their rows."""

from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr

from slicebound.bounds.prediction_code import code_lengths
from slicebound.errors import InputError
from slicebound.execution.typed_json import decode
from slicebound.sampling.listing import CLASSES, LEADS, NATS, TRAIN_RISK
from slicebound.stages import train_ensemble
from slicebound.stages.problem import Problem
from slicebound.store import artifact
from slicebound.store.layout import of_projection
from tests.support import TINY_GAUSSIAN, TINY_IRIS, config, plan_of, run_here

SAMPLINGS = ("iid", "split", "supersample")
QUICK = {"epochs": 30}
SMALL = TINY_IRIS | {"estimators": [], "runs_per_projection": 12, "num_projections": 1}


def rows(tables):
    return tables["bounds"].set_index("bound")


def stored(plan, name):
    return artifact.read(plan.store / name)[1]


def inverse_kl(p, nats):
    return brentq(lambda q: rel_entr(p, q) + rel_entr(1 - p, 1 - q) - nats, p, 1 - 1e-15)


def classes_on(plan, name):
    """The classes that projection 0 of an ensemble predicts, the labels, and its arrays."""
    spec = decode(train_ensemble.Spec, plan.jobs[name].recipe["settings"])
    problem, arrays = Problem(spec.problem, lambda one: stored(plan, one)), stored(plan, name)
    own = of_projection(arrays, 0)
    source = problem.source(0)
    points = source.population or source.pairs.flatten()
    logits = problem.model.outputs(problem.subspace(own).weights(own["weights"]), points)
    return logits.argmax(axis=0), points.y, own


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_the_rows_follow_their_formulas(project, monkeypatch, sampling):
    data = {"name": "iris", "sampling": sampling}
    raw = config(SMALL, data=data, train={"epochs": 60}, surrogate=QUICK | {"models": "linear"})
    found, plan, n = rows(run_here(raw, monkeypatch)), plan_of(raw), 30
    (cell,) = plan.experiments["e"].cells
    classes, labels, own = classes_on(plan, cell.ensembles[0])
    drawn, _, its = classes_on(plan, cell.surrogates[0].ensembles[0])
    assert np.array_equal(own["sample_rows"], its["sample_rows"])
    # The list is in the table's order, or the pairs', whichever points a run took.
    assert np.array_equal(own[CLASSES], classes)
    places = own["sample_rows"]
    if sampling == "supersample":
        places = 2 * np.arange(n) + own["supersample/chosen"]
    p, drawn_p = (np.take_along_axis(f != labels, places, 1).mean() for f in (classes, drawn))
    assert own[TRAIN_RISK].mean() == pytest.approx(p)

    assert own[NATS] == pytest.approx(code_lengths(classes, own[LEADS], 4))
    nats = own[NATS].mean() / n
    drawn_nats = stored(plan, cell.surrogates[0].estimates[0])["pooled/mi"].item()
    gap, risk, rate = np.sqrt(nats / 2), inverse_kl(p, nats), inverse_kl(drawn_p, drawn_nats)
    differs = (classes != drawn).mean()
    if sampling == "supersample":
        gap, risk, rate = 2 * gap, 2 * risk - p, 2 * rate - drawn_p
        differs = np.take_along_axis(classes != drawn, places ^ 1, 1).mean()
    factor = 150 / (150 - n) if sampling == "split" else 1
    expected = {
        "prediction_code": factor * gap,
        "prediction_code_kl": min(1, p + factor * (risk - p)),
        "surrogate": p + factor * (rate + differs - p),
    }
    assert found["value"][list(expected)].to_dict() == pytest.approx(expected)
    assert found.loc["surrogate", ["rate", "distortion"]].tolist() == pytest.approx([rate, differs])
    assert set(found["guarantee"][list(expected)]) == {"analytic"}
    assert set(found["predictor"][list(expected)]) == {"trained"}
    # One supersample cannot show how another would differ.
    has_interval = found["ci_low"][list(expected)] < found["value"][list(expected)]
    assert (has_interval == (sampling != "supersample")).all()


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_a_memorizer_of_random_labels_is_bounded_above_its_risk(project, monkeypatch, sampling):
    rng = np.random.default_rng(0)
    np.savez("noise.npz", x=rng.standard_normal((80, 30)), y=rng.integers(2, size=80))
    changes = {
        "data": {"name": "arrays", "path": "noise.npz", "sampling": sampling},
        "model": {"name": "mlp", "hidden": [16]},
        "d": "full",
        "n": 16,
        "num_projections": 2,
        "runs_per_projection": 30,
        "train": {"epochs": 40},
        "surrogate": QUICK | {"covariance": "diagonal"},
    }
    tables = run_here(config(SMALL | changes), monkeypatch)
    found, risks = rows(tables), tables["risks"].iloc[0]
    assert risks["train_risk"] < 0.01
    assert risks["gap"] > 0.3
    assert found["value"]["prediction_code"] > risks["gap"]
    assert (found["value"][["prediction_code_kl", "surrogate"]] > risks["test_risk"]).all()
    assert tables["information"].empty


def test_a_generated_law_has_a_code_only_on_a_supersample(project, monkeypatch):
    base = SMALL | {"model": "logistic", "d": 3, "surrogate": QUICK, "num_projections": 3}
    del base["train"]
    data = {"name": "two_gaussians", "dim": 4}
    tables = run_here(config(base, data=data), monkeypatch)
    assert "prediction_code" not in rows(tables).index
    assert tables["risks"]["test_risk"].item() < rows(tables)["value"]["surrogate"] < 1
    fixed = rows(run_here(config(base, data=data | {"sampling": "supersample"}), monkeypatch))
    assert fixed["guarantee"][["f_cmi", "prediction_code"]].tolist() == ["estimate", "analytic"]


def test_a_large_table_stores_no_list_and_the_summary_says_why(project, monkeypatch):
    x = np.random.default_rng(0).standard_normal((5200, 2))
    np.savez("large.npz", x=x, y=(x[:, 0] > 0).astype(int))
    base = SMALL | {"data": {"name": "arrays", "path": "large.npz"}, "model": "logistic", "d": 3}
    del base["train"]
    raw = config(base, n=[30, 260])
    bounds, plan = run_here(raw, monkeypatch)["bounds"], plan_of(raw)
    assert bounds["n"][bounds["bound"] == "prediction_code"].tolist() == [260]
    small, large = plan.experiments["e"].cells
    assert CLASSES not in stored(plan, small.ensembles[0])
    assert CLASSES in stored(plan, large.ensembles[0])
    summary = " ".join(Path("results/e/summary.txt").read_text().split())
    assert "prediction_code is left out at n = 30: " in summary
    assert "5,200 rows" in summary
    assert "left out at n = 260" not in summary


@pytest.mark.parametrize(
    ("changes", "is_explained"),
    [({"runs_per_projection": 1}, True), ({"data": {"name": "iris", "sampling": "all"}}, False)],
)
def test_one_run_has_no_code(project, monkeypatch, changes, is_explained):
    raw = config(SMALL | {"runs_per_projection": 1, "n": 150} | changes)
    assert "prediction_code" not in rows(run_here(raw, monkeypatch)).index
    assert ("prediction_code" in Path("results/e/summary.txt").read_text()) == is_explained


def test_the_lower_surrogate_is_taken_and_its_interval_pays_for_both(project, monkeypatch):
    found = {
        str(models): rows(
            run_here(config(SMALL, surrogate=QUICK | {"models": models}), monkeypatch)
        ).loc["surrogate"]
        for models in ("same", "linear", ["same", "linear"])
    }
    *each, both = found.values()
    best = min(each, key=lambda row: row["value"])
    assert both["value"] == best["value"] < max(row["value"] for row in each)
    assert both["ci_high"] > best["ci_high"]


def test_blocks_and_shards_of_other_sizes_give_the_same_row(project, monkeypatch):
    raw = config(SMALL, num_projections=3, surrogate=QUICK | {"models": "linear"})
    whole = rows(run_here(raw, monkeypatch)).loc["surrogate"]
    for ordinary, drawn in ((1, 2), (2, 1)):
        monkeypatch.setattr(
            "slicebound.plan.cell.training_block",
            lambda shape, _, sizes=(drawn, ordinary): sizes[shape.kind == "haar"],
        )
        assert len(plan_of(raw).experiments["e"].cells[0].surrogates[0].comparisons) == 3
        assert rows(run_here(raw, monkeypatch)).loc["surrogate"].equals(whole)


def test_a_surrogate_and_the_ordinary_network_never_retrain_each_other(project):
    def ensembles(**changes):
        plan = plan_of(config(SMALL, **changes))
        return {name for name, job in plan.jobs.items() if job.stage == "ensemble"}

    plain, both = ensembles(), ensembles(surrogate={})
    assert plain < both
    assert len(both - plain) == 2
    assert ensembles(surrogate={}, train={"epochs": 11}) & both == both - plain
    assert ensembles(surrogate={"kl_weight": 2}) & both == plain
    # It is the very ensemble that an experiment with the posterior learner trains.
    assert ensembles(train={"posterior": {}}) < both


def test_a_diverged_network_agrees_with_nothing(project, monkeypatch):
    train = {"epochs": 10, "optimizer": "sgd", "learning_rate": 1e30}
    tables = run_here(config(SMALL, train=train, surrogate=QUICK), monkeypatch)
    found = rows(tables).loc[["prediction_code_kl", "surrogate"]]
    assert tables["risks"]["diverged"].item() > 0
    assert (found["value"] >= tables["risks"]["test_risk"].item()).all()
    assert found["flag"].str.contains("diverged").all()


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (config(TINY_GAUSSIAN, surrogate={}), "this data has none"),
        (config(SMALL, data="diabetes", surrogate={}), "this data has none"),
        (config(SMALL, runs_per_projection=9, surrogate={}), "at least 10 runs"),
        (config(SMALL, surrogate={"covariance": "principal"}), "covariance"),
        (
            config({"data": {"name": "iris", "sampling": "all"}, "d": 5}, surrogate={}),
            "sampling: all has one",
        ),
        (
            config({"data": "two_gaussians", "d": 2, "n": 9}, surrogate={"models": "same"}),
            "same needs a network",
        ),
    ],
)
def test_a_surrogate_is_refused_where_it_proves_nothing(project, raw, message):
    with pytest.raises(InputError, match=message):
        plan_of(raw)


def test_a_blank_surrogate_is_warned_of(project):
    (warning,) = plan_of(config(SMALL, surrogate=None)).experiments["e"].warnings
    assert "surrogate: {}" in warning
