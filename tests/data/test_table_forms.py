"""A table gives the same numbers however it was saved."""

import unicodedata

import numpy as np
import pytest

from slicebound.data.table import reader as table
from slicebound.errors import InputError

CLEAN = """\
size,city,income,kind
3,Zürich,1250.5,rose
5,Malmö,-0.25,iris
4,Zürich,43000,rose
"""
X = [[3, 0, 1, 1250.5], [5, 1, 0, -0.25], [4, 0, 1, 43000]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1250", "1.250").replace("43000", "43.000"),
    "thousands spaces": SEMICOLONS.replace("1250", "1\u00a0250"),
    "thousands commas": CLEAN.replace("43000", '"43,000"'),
    "exponent and minus sign": CLEAN.replace("-0.25", "−2.5E-1"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n  \n,,,\n"),
    "title": "Flowers, by kind\n\n" + CLEAN,
    "title naming the target": "Target,kind,,\nRows,3,,\n" + CLEAN,
    "title with quotes": '"Flowers" of 2024\n' + CLEAN,
    "header spelling": " Size , CITY,income,Kind \n" + BODY,
    "spaces in cells": CLEAN.replace(",", " , "),
    "sep line": "sep=;\n" + SEMICOLONS,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "separate accents": CLEAN.replace("Zürich", unicodedata.normalize("NFD", "Zürich"), 1),
}


@pytest.fixture
def load(tmp_path):
    def load(content, encoding="utf-8", test=None, **options):
        (tmp_path / "t.csv").write_bytes(content.encode(encoding))
        if test:
            (tmp_path / "test.csv").write_bytes(test.encode())
            options["test_path"] = str(tmp_path / "test.csv")
        return table.load(path=str(tmp_path / "t.csv"), **{"target": "kind", **options})

    return load


@pytest.mark.parametrize("form", FORMS)
def test_forms(load, form):
    data = load(FORMS[form])
    assert (data.x.tolist(), data.y.tolist(), data.class_names) == (X, [1, 0, 1], ("iris", "rose"))
    assert (data.x.dtype, data.y.dtype, data.test_x) == (np.float64, np.int64, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(load, encoding):
    assert load(CLEAN, encoding).x.tolist() == X


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_encoding_gives_the_same_spelling(load, encoding):
    assert load(CLEAN, encoding, target="city").class_names == ("Malmö", "Zürich")


def test_options_ignore_case_and_spaces(load):
    data = load(CLEAN, target=" KIND", drop=["City ", "INCOME"], categorical=["Size"])
    assert data.x.tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 0]]


def test_row_order_does_not_change_the_encoding(load):
    first, second, third = BODY.split()
    assert load(f"{HEADER}\n{second}\n{first}\n{third}").x.tolist() == [X[1], X[0], X[2]]


@pytest.mark.parametrize(
    ("labels", "names", "y"),
    [
        ("10 2 -1", ("-1", "2", "10"), [2, 1, 0]),
        ("1.0 1 0.000e+00", ("0", "1"), [1, 1, 0]),
        ("010 002 002", ("002", "010"), [1, 0, 0]),
        ("b10 b2 None", ("None", "b10", "b2"), [1, 2, 0]),
    ],
)
def test_class_order(load, labels, names, y):
    data = load("a,kind\n" + "".join(f"7,{label}\n" for label in labels.split()))
    assert (data.class_names, data.y.tolist()) == (names, y)


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("a,kind\n1.234,u\n2,v", None, 1.234),
        ("a;kind\n1.234;u\n2;v", ".", 1.234),
        ("a;kind\n1.234;u\n2;v", ",", 1234),
        ("a;kind\n1,234;u\n2;v", ",", 1.234),
        ("a;b;kind\n1,234;0,5;u\n2;1;v", None, 1.234),
        ("a;b;kind\n1,234;0.5;u\n2;1;v", None, 1234),
    ],
)
def test_decimal_mark(load, text, decimal, value):
    assert load(text, decimal=decimal).x[0, 0] == value


@pytest.mark.parametrize("levels", ["EU NA", "2 5more", "A a", "1.1 1.10", "3G 4G", "714 714.0"])
def test_categorical_keeps_doubtful_values(load, levels):
    first, second = levels.split()
    data = load(f"a,kind\n{second},{first}\n{first},{second}", categorical=["a", "kind"])
    assert (data.x.tolist(), data.class_names) == ([[0, 1], [1, 0]], (first, second))


@pytest.mark.parametrize(("name", "start", "step"), [("year", 1990, 1), ("acid", 0, 7)])
def test_distinct_measurements_are_kept(load, name, start, step):
    values = [start + step * row for row in range(30)]
    data = load(f"{name},kind\n" + "".join(f"{value},{value % 2}\n" for value in values))
    assert data.x[:, 0].tolist() == values


def test_saved_index_can_be_dropped(load):
    assert load(",a,kind\n0,5,u\n1,6,v", drop=["Unnamed: 0"]).x.tolist() == [[5], [6]]


def test_test_file_is_encoded_as_the_first(load):
    data = load(CLEAN, drop=["size"], test="Kind;income;city\nrose;2,5;Zürich\n")
    assert (data.test_x.tolist(), data.test_y.tolist()) == ([[0, 1, 2.5]], [1])


def test_first_file_settles_the_decimal_mark_of_the_test_file(load):
    data = load(SEMICOLONS, test="size;city;income;kind\n1;Malmö;1,234;iris")
    assert data.test_x.tolist() == [[1, 1, 0, 1.234]]


def test_a_lone_unicode_minus_sign_is_read_as_one(load):
    assert load("a,y\n−1.5,p\n2,q\n", target="y").x.tolist() == [[-1.5], [2]]


def test_the_first_row_is_the_header_whatever_a_later_text_holds(load):
    data = load("kind\tsays\nu\tgood, kind, fair\nv\tbad", text="says")
    assert data.text == ("good, kind, fair", "bad")


def test_sentences_of_one_length_are_not_split_at_spaces(load):
    data = load("u\tso very good\nv\tnot so good", header=False, target=0, text=1)
    assert data.text == ("so very good", "not so good")


def test_two_separators_that_both_fit_are_not_guessed_between(load, tmp_path):
    text, options = "u\tgood, fair\nv\tbad, poor", {"header": False, "target": 0, "text": 1}
    with pytest.raises(InputError, match="Name the right one in `separator`"):
        load(text, **options)
    assert load(text, separator=",", **options).text == ("fair", "poor")
    named = (tmp_path / "t.csv").rename(tmp_path / "t.tsv")
    assert table.load(path=str(named), **options).text == ("good, fair", "bad, poor")
    assert load("a:kind\n1:u\n2:v", separator=":").x.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("$5.36|$1,200|-$3|($4.50)", [5.36, 1200, -3, -4.5]),
        ("5,36\u00a0€|1.200 €|-3€|4 €", [5.36, 1200, -3, 4]),
        ("12%|0.5 %|-3%|100%", [12, 0.5, -3, 100]),
    ],
)
def test_currency_and_percent_are_numbers(load, cells, values):
    rows = (f"{cell};{cell};{at % 2}" for at, cell in enumerate(cells.split("|")))
    data = load("\n".join(["a;b;kind", *rows]), target="b", task="regression")
    assert data.x[:, 0].tolist() == data.y.tolist() == values


def test_price_bands_stay_categories(load):
    assert load("a,kind\n$,u\n$$,v").feature_names == ("a=$", "a=$$")


def test_what_only_the_test_file_has_is_scored(load):
    data = load(CLEAN, test=f"{HEADER}\n1,Oslo,2,rose\n1,Malmö,2,lily\n")
    assert (data.test_x.tolist(), data.test_y.tolist()) == ([[1, 0, 0, 2], [1, 1, 0, 2]], [1, -1])
    assert "'Oslo' is not a category" in data.notes[0]
    assert "1 of 2, count as errors" in data.notes[1]


def test_a_second_header_is_noted(load):
    rows = "".join(f"{'pq'[at % 2]},{'uv'[at // 10]}\n" for at in range(20))
    (note,) = load(f"a,kind\nResponse,Response\n{rows}").notes
    assert "row 2" in note
    assert "second header" in note
    assert load(f"a,kind\nrare,u\n{rows}").notes == ()
