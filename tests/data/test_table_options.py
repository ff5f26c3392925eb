"""`header`, `missing`, `keep`, `text` and `task`, and the notes that come with a table."""

from pathlib import Path

import numpy as np
import pytest

from slicebound.data.table import reader as table
from slicebound.errors import InputError

GAPS = "a,c,y\n1.5,red,u\n?,pink,w\n3,,v\n4,blue,v\n"


@pytest.fixture
def load(project):
    def load(content, test=None, **options):
        Path("t.csv").write_text(content, encoding="utf-8")
        if test:
            Path("test.csv").write_text(test)
            options["test_path"] = "test.csv"
        return table.load(path="t.csv", **{"target": "y", **options})

    return load


def rows(header, row, count=12):
    return "\n".join([header, *(row(index) for index in range(count))])


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,u\n3,4.5,v\n5,6,u\n",
        "1.5, 2, u,\n3, 4.5, v,\n\n5, 6, u,\n",
        "1,5;2;u\n3;4,5;v\n5;6;u",
        "1.5\t2\tu\n3\t\t4.5\tv\n5\t6\tu",
        ' 1.5   2\t"u"\n 3   4.5\t"v"\n 5     6\t"u"',
    ],
)
def test_no_header(load, text):
    data = load(text, header=False, target=-1)
    assert (data.x.tolist(), data.y.tolist()) == ([[1.5, 2], [3, 4.5], [5, 6]], [0, 1, 0])
    assert (data.feature_names, data.notes) == (("0", "1"), ())


def test_every_option_names_columns_by_position(load):
    options = {"target": "0", "drop": [-1], "categorical": [1], "test": "Title\nv,7,9"}
    data = load("u,7,1\nv,8,2", header=False, **options)
    assert (data.x.tolist(), data.test_x.tolist()) == ([[1, 0], [0, 1]], [[1, 0]])
    assert data.notes == ("test.csv: the text down to row 1 was skipped as a title.",)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1.5,2,u\n3,4,v\n5,6,u", {"target": "u"}),
        ("1.5,2,u\n3,4,v\n5,6,u", {"target": "v"}),
        ("1.5,2,u\n3,4,v\n5,6,u", {"target": -1}),
        ("1.5,?,1\n3,4,0\n5,6,1", {"target": 1}),
        ("1.5 2 24.5\n3 4 20.1\n5 6 7", {"target": "24.5", "task": "regression"}),
        ("low,big,no\nlow,small,yes\nhigh,big,yes\nhigh,small,no", {"target": "yes"}),
    ],
)
def test_a_row_of_data_is_not_taken_for_the_header(load, text, options):
    with pytest.raises(InputError, match="`header: false`"):
        load(text, **options)


@pytest.mark.parametrize(
    ("text", "target", "doubtful"),
    [
        ("400,410,y\n1,2,u\n3,4,v", "y", True),
        ("0,1,2\n1,2,2\n3,4,0", "2", True),
        ("0,1,y\n1,2,u\n3,4,v", "y", False),
        ("size,spam\n1,spam\n2,ham", "spam", False),
    ],
)
def test_a_header_that_may_be_data_is_noted_unless_it_is_declared(load, text, target, doubtful):
    data = load(text, target=target)
    assert (len(data.y), "`header: false`" in "".join(data.notes)) == (2, doubtful)
    assert load(text, target=target, header=True).notes == ()


def test_a_header_is_not_taken_for_data(load):
    with pytest.raises(InputError, match="remove `header: false`"):
        load("a,y\n1,u\n2,v", header=False, target=-1)
    assert "looks like a header" in load("a,y\np,u\np,v", header=False, target=-1).notes[0]


def test_dropping_rows_equals_deleting_them(load):
    data = load(GAPS, missing="drop", test="a,c,y\nNA,green,z\n2,red,v")
    assert (data.x.tolist(), data.class_names) == ([[1.5, 0, 1], [4, 1, 0]], ("u", "v"))
    assert (data.test_x.tolist(), data.test_y.tolist()) == ([[2, 0, 1]], [1])
    assert "2 of 4 rows have a missing value, in 'a', 'c'" in data.notes[0]
    assert "test.csv: 1 of 2 rows" in data.notes[1]


def test_marks_follow_the_features_whether_or_not_a_column_has_gaps(load):
    data = load(GAPS, missing="mark", test="a,c,y\n,red,u")
    assert data.x.tolist() == [
        [1.5, 0, 0, 1, 0, 0],
        [0, 0, 1, 0, 1, 0],
        [3, 0, 0, 0, 0, 1],
        [4, 1, 0, 0, 0, 0],
    ]
    assert data.test_x.tolist() == [[0, 0, 0, 1, 1, 0]]
    assert data.feature_names[-2:] == ("a is missing", "c is missing")
    assert load("a,y\n1,u\n2,v", missing="mark").x.tolist() == [[1, 0], [2, 0]]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (GAPS, {}, "row 3, column 'a'.*`missing: drop`.*`missing: mark`"),
        ("a,y\n1,u\n2,\n3,v", {"missing": "mark"}, "row 3, column 'y'.*`missing: drop`"),
        ("a,b,y\n1,,u\n,2,v", {"missing": "drop"}, "2 of 2 rows"),
        ("a,b,y\n1,,u\n2,,v", {"missing": "mark"}, "column 'b' is empty"),
        ("a,y\n,u\n1,u\nx,v\n2,v", {"missing": "drop"}, "row 4, column 'a': 'x' is not a number"),
        ("a,y\n1,0.5\n2,1.7", {}, "`task: regression`"),
        ("a,y\n1,2\n2,v", {"task": "regression"}, "row 3, column 'y': 'v' is not a number"),
        ("a,y\n1,2\n2,2", {"task": "regression"}, "is 2 in every row"),
        (GAPS, {"text": "y"}, "also in another key"),
        ("u 1:0.5\nv 1:2\n", {"header": False, "target": 0}, "LIBSVM"),
    ],
)
def test_faults(load, text, options, expected):
    with pytest.raises(InputError, match=expected):
        load(text, **options)


def test_regression_keeps_the_units(load):
    data = load("a;y\n1;1.250.000,5\n2;-3", task="regression", test="a;y\n1;1,234")
    assert (data.y.tolist(), data.y.dtype, data.class_names) == ([1250000.5, -3], np.float64, ())
    assert data.test_y.tolist() == [1.234]


def test_a_counter_is_read_with_a_note_even_if_rows_are_dropped(load):
    text = rows("week,a,y", lambda i: f"{i},{'' if i == 4 else 5},{i % 2}")
    assert "column 'week' counts the rows (0 to 11)" in load(text, missing="drop").notes[1]


@pytest.mark.parametrize("name", ["week", "id", "n", "Unnamed: 0"])
def test_keep_overrules_a_guess(load, name):
    data = load(rows(f"{name},y", lambda i: f"{i},{i % 2}"), keep=[name])
    assert (data.x[:, 0].tolist(), data.notes) == ([*range(12)], ())


def test_the_column_that_pandas_shows_for_a_trailing_comma_can_be_dropped(load):
    assert load("a,y,\n1,u\n2,v,\n", drop=["Unnamed: 2"]).x.tolist() == [[1], [2]]


@pytest.mark.parametrize("labels", ["fir fir.", "fir ｆｉｒ", "Ã©rable érable"])
def test_classes_that_look_alike_are_noted(load, labels):
    first, second = labels.split()
    text = f"a,y\n1,{first}\n2,{second}\n3,猫\n4,犬"
    (note,) = load(text).notes
    assert f"'{first}' and '{second}' look alike" in note
    assert load(text, categorical=["y"]).notes == ()


def test_free_text_is_no_feature_and_follows_its_rows(load):
    texts = ("NA", "12", 'He said "no",\nand left', "2024-01-02", "née", "Née")
    cells = ['"{}"'.format(text.replace('"', '""')) for text in ("gone", *texts)]
    content = rows("a,says,y", lambda i: f"{i or ''},{cells[i]},{i % 2}", 7)
    data = load(content, text="Says", missing="drop", test="y,says,a\n1,hello,0")
    assert (data.text, data.test_text, data.feature_names) == (texts, ("hello",), ("a",))


def test_recurring_identifiers_are_noted_and_an_emptyish_column_may_be_dropped(load):
    text = rows("Bird ID,y", lambda i: f"b{i // 2},{i % 2}", 20)
    assert "named like an identifier" in load(text).notes[0]
    assert load(text, keep=["bird id"]).notes == ()
    with pytest.raises(InputError, match="Most of it is missing: name it in `drop`"):
        load("a,b,y\n1,,u\n2,,v\n3,so,v")
