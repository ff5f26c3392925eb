"""Warnings of dependent rows and the verdict on copies: their power, and their false alarms."""

from collections import Counter
from functools import partial

import drawn_tables as drawn
import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from slicebound import registry
from slicebound.bounds.holdout import clopper_pearson
from slicebound.data import dependence, repeats
from slicebound.data.division import Division
from slicebound.data.finite import Table
from slicebound.records import Points
from slicebound.sampling.whole import WholeTable
from slicebound.stages import prepare_data
from slicebound.tables.copies import Recount, is_repeated, other_value

pytestmark = pytest.mark.usefixtures("project")
DIVISION = Division(0, 0.3)


def read(frame, test=None, **options):
    frame.to_csv("rows.csv", index=False)
    if test is not None:
        test.to_csv("test.csv", index=False)
    return registry.load("dataset", "table").load(
        path="rows.csv",
        target="y",
        test_path=None if test is None else "test.csv",
        task="regression" if frame["y"].dtype.kind == "f" else "classification",
        categorical=[name for name in frame if frame[name].dtype.kind not in "fi"],
        **options,
    )


def warned(frame, test=None, counts_table=True, **options):
    return " ".join(dependence.warnings(read(frame, test, **options), DIVISION, counts_table))


def sample(dataset):
    spec = prepare_data.Spec("table", {}, True, 0, 1, division=DIVISION)
    return WholeTable(Table(prepare_data.stored(spec, dataset), DIVISION))


def flagged(frame, test=None):
    """For a model that memorizes: the nearest training row gives the class."""
    source, part = sample(read(frame, test)), "held_out" if test is None else "test"
    training, counted = source.table[source.rows.training], source.tested_on
    wrong = KNeighborsClassifier(1).fit(training.x, training.y).predict(counted.x) != counted.y
    copies, others = source.copies(part), wrong[source.originals(part)]
    formula = partial(clopper_pearson, delta=0.05)
    figures = (len(wrong), wrong.sum(), formula(wrong.sum(), len(wrong)), copies.count)
    other = other_value(formula, others.sum(), len(others))
    return is_repeated(copies, Recount(*figures, others.sum(), other))


def alarms(rng, frame, order):
    """A third of the tables come with a test file. No model is flagged for explained copies."""
    cut = len(frame) * 2 // 3 if rng.random() < 1 / 3 else len(frame)
    parts = [drawn.ordered(rng, part, order) for part in (frame[:cut], frame[cut:]) if len(part)]
    if parts[0]["y"].nunique() < 2:
        return None
    dataset = read(*parts)
    text, source = " ".join(dependence.warnings(dataset, DIVISION)), sample(dataset)
    found = {
        "groups": "near copies" in text,
        "neighbors": "Neighboring" in text,
        "copies": any(source.copies(part).unexplained for part in ("held_out", "test")),
    }
    return Counter(found | {"any": any(found.values()), "tables": 1})


def honest(rounds, sizes):
    """The counts of `alarms` for each family of tables, in every order."""
    rng, counts = np.random.default_rng(0), {}
    for family in drawn.FAMILIES:
        counts[family.__name__] = Counter()
        for order in drawn.ORDERS * rounds:
            frame = drawn.with_target(rng, family(rng, rng.choice(sizes)))
            counts[family.__name__].update(alarms(rng, frame, order))
    counts["scikit-learn"] = Counter()
    for frame in map(drawn.bundled, drawn.BUNDLED[: 5 if rounds > 1 else 2]):
        for order in drawn.ORDERS * (rounds // 10 or 1):
            shuffled = drawn.ordered(rng, frame, "shuffled")
            counts["scikit-learn"].update(alarms(rng, shuffled, order))
    return counts


def test_honest_tables_are_left_alone():
    total = sum(honest(1, [100, 400]).values(), Counter())
    # At a rate of 2%, 48 tables give five alarms or more with a chance of 0.3%.
    assert total["tables"] > 40
    assert total["any"] < 5


@pytest.mark.slow
def test_false_alarms_stay_under_two_percent():
    counts = honest(30, [50, 150, 500, 2000, 6000])
    counts["all"] = sum(counts.values(), Counter())
    print(pd.DataFrame(counts).T.fillna(0).astype(int))
    assert counts["all"]["any"] < 0.02 * counts["all"]["tables"]


def leak(rng, share, family=drawn.noise):
    frame = family(rng, 6000)
    frame = frame if "y" in frame else frame.assign(y=drawn.named(rng.integers(2, size=6000)))
    copied = round(5000 * share)
    return flagged(frame[:1000], pd.concat([frame[1000 + copied :], frame[:copied]]))


def oversampling(rng, family):
    frame = family(rng, 1000)
    return flagged(drawn.oversampled(rng, frame.assign(y=drawn.named(rng.integers(2, size=1000)))))


def grouped(rng, **shape):
    return "`group: who`" in warned(drawn.visits(rng, **shape))


def serial(rng, **shape):
    return "Neighboring" in warned(drawn.series(rng, **shape))


# Each with the least share of its tables that must be caught.
DEPENDENT = {
    "visits": (grouped, 0.9),
    "visits, spread 0.5": (partial(grouped, spread=0.5), 0.8),
    "visits, spread 1": (partial(grouped, spread=1), 0),
    "2 visits each": (partial(grouped, each=2), 0.9),
    "20 patients": (partial(grouped, patients=20), 0.9),
    "visits, 2 columns": (partial(grouped, width=2), 0.5),
    "series": (serial, 0.9),
    "series, memory 0.5": (partial(serial, memory=0.5), 0.9),
    "series, memory 0.2": (partial(serial, memory=0.2), 0),
    "series, 100 rows": (partial(serial, rows=100), 0.9),
    "series, 1 column": (partial(serial, width=1), 0.9),
    "leak of 10%": (partial(leak, share=0.1), 0.9),
    "leak of 1%": (partial(leak, share=0.01), 0.9),
    "leak of 10%, mixed": (partial(leak, share=0.1, family=drawn.mixed), 0),
    "leak of 10%, discrete": (partial(leak, share=0.1, family=drawn.discrete), 0),
    "oversampled": (partial(oversampling, family=drawn.continuous), 0.9),
    "oversampled, mixed": (partial(oversampling, family=drawn.mixed), 0.5),
    "oversampled, discrete": (partial(oversampling, family=drawn.discrete), 0),
}


@pytest.mark.parametrize("name", [name for name, (_, least) in DEPENDENT.items() if least == 0.9])
def test_dependent_rows_are_caught(name):
    assert DEPENDENT[name][0](np.random.default_rng(0))


@pytest.mark.slow
def test_power():
    rng = np.random.default_rng(0)
    caught = {name: np.mean([one(rng) for _ in range(20)]) for name, (one, _) in DEPENDENT.items()}
    print(pd.Series(caught))
    assert [name for name, (_, least) in DEPENDENT.items() if caught[name] < least] == []


@pytest.mark.parametrize("spell", [int, "p{}".format])
@pytest.mark.parametrize("drop", [[], ["who: #1"]])
def test_a_group_is_named_whatever_it_holds_and_naming_it_ends_the_warning(spell, drop):
    frame = drawn.visits(np.random.default_rng(0), 50, 4)
    frame["who: #1"] = frame.pop("who").map(spell)
    # A patient's height makes the same groups, and is no identifier.
    frame.insert(0, "height", pd.factorize(frame["who: #1"])[0] * 0.37)
    text = warned(frame, drop=drop)
    assert "200 rows fall in 50 groups" in text
    assert 'set `group: "who: #1"`' in text
    assert warned(frame, drop=drop, group="who: #1") == ""


def test_only_groups_that_reach_the_counted_rows_matter():
    rng = np.random.default_rng(0)
    frame = drawn.visits(rng, 80, 2)
    later = frame["who"].duplicated()
    text = warned(frame[~later], frame[later], counts_table=False, drop=["who"])
    assert "80 test rows belong to a group of the training file" in text
    assert "join both files" in text
    strangers = drawn.noise(rng, 100).assign(who=np.arange(100))
    assert warned(frame, strangers, counts_table=False, drop=["who"]) == ""
    assert "`group: who`" in warned(frame, strangers, drop=["who"])


def test_a_series_is_found_beside_its_time_and_in_a_test_file_and_in_a_long_file():
    rng = np.random.default_rng(0)
    series, fresh = drawn.series(rng, 300), drawn.noise(rng, 300)
    assert "Neighboring rows" in warned(series.assign(hour=np.arange(300) / 2))
    assert "Neighboring test rows" in warned(fresh, series, counts_table=False)
    assert warned(series, fresh, counts_table=False) == ""
    assert "Neighboring rows" in warned(drawn.series(rng, 10_000, width=3))


def test_a_copy_has_the_same_inputs_and_target_and_an_encoder_makes_none():
    x = np.array([[0.0, 1], [-0.0, 1], [0, 1], [1, 0], [0, 1]])
    table = {"x": x, "y": np.array([0, 0, 1, 0, 0]), "class_names": ["a", "b"]}
    table |= {"test_x": x[[3, 3, 3, 0]], "test_y": np.array([0, -1, -1, 1])}
    source = WholeTable(Table(table))
    assert source.originals("train").tolist() == [True, False, True, True, False]
    assert source.originals("test").tolist() == [False, True, False, False]
    apart = {"row_identity": np.arange(5), "test_row_identity": np.array([3, 5, 6, 7])}
    source = WholeTable(Table(table | apart))
    assert [source.copies(part).count for part in ("train", "test")] == [0, 1]


def test_near_misses_are_those_of_a_plain_search():
    codes = np.unique(np.random.default_rng(0).integers([5, 4, 6], size=(60, 3)), axis=0)
    x = np.column_stack([codes[:, 0] / 3, np.eye(4)[codes[:, 1]] - 0.2, codes[:, 2] ** 2])
    steps = abs(codes[:, None] - codes)
    plain = ((steps == 1) & (steps.sum(axis=2, keepdims=True) == 1)).any(axis=1).T
    found = repeats._near_misses(Points.of(x, np.zeros(len(x), int)), True)[0]
    assert found[1:].tolist() == plain.tolist()


def test_a_table_of_a_few_categories_is_flagged_once_it_is_doubled():
    rng = np.random.default_rng(0)
    frame = drawn.framed(drawn.named(rng.integers(3, size=(600, 3))), y=drawn.noise(rng, 600)["y"])
    assert not flagged(frame)
    assert flagged(pd.concat([frame, frame]))


def test_a_few_copies_that_change_little_raise_no_flag():
    frame = drawn.noise(np.random.default_rng(0), 3000)
    doubled = pd.concat([frame, frame[:10]])
    assert sample(read(doubled)).copies("held_out").unexplained
    assert not flagged(doubled)
