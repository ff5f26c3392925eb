"""A faulty table is refused with its place, its value and a fix."""

from pathlib import Path

import pytest

from slicebound.data.table import file as table_file
from slicebound.data.table import reader as table
from slicebound.errors import InputError

GOOD = "a,c,y\n1,red,u\n2,blue,v\n"


def rows(header, row, count=12):
    return "\n".join([header, *(row(index) for index in range(count))])


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def refusal(text, **options):
        Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        with pytest.raises(InputError) as caught:
            table.load(**{"path": "t.csv", "target": "y", **options})
        return str(caught.value)

    return refusal


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "t.csv is empty"),
        (bytes(range(256)) * 4, "not a text file"),
        ("a,y\n", "no rows below its header"),
        ("a:y\n1:u\n", "single column, which starts 'a:y'"),
        ("Title\na;yy\n1,5;u\n2;v", "no column 'y' (the target); its columns are 'a', 'yy'. Did"),
        ("Title\n\na,y\n1,u\n\n,v\n,u", "row 6, column 'a': the value is missing, with 1 more"),
        ('c,a,y\n"two\nlines",1,u\nred,,v', "t.csv, row 4, column 'a'"),
        ("a,y\n1,u\n2,\n", "row 3, column 'y': the value is missing"),
        ("a,b,y\n1,,u\n2,,v", "column 'b' is empty"),
        ("a,y\n1,u\nNaN,v", "row 3, column 'a': 'NaN' marks a missing value"),
        ("a,y\nEU,u\nNA,v", "If it is a category, name the column in `categorical`"),
        ("a,y\n1,u\n2,v\nNone,v", "row 4, column 'a': 'None' is not a number"),
        ("a,y\n1,u\ninf,v", "row 3, column 'a': 'inf' is not a number"),
        ("a,y\n1,u\n1e999,v", "'1e999' is too large"),
        ("a,y\nred,u\n2,v\nred,v", "row 3, column 'a': '2' is a number, but most"),
        ("a,y\n1,0\n2,1\n3,one", "row 4, column 'y': 'one' is not a number"),
        ("a,y\n5 kg,u\n7.5 kg,v", "numbers with units or symbols, such as '5 kg'"),
        ("a,y\n$5,u\n7 €,v", "numbers with units or symbols, such as '$5'"),
        ('a,y\n"so,u\nb,v\nc,u\nd",v\nb,u', "row 2 opens a quote that spans 4 lines"),
        ('{"a": 1, "y": "u"}\n{"a": 2, "y"', "row 2 is not one JSON object"),
        ("a,y\n2024-01-02,u\n2024-01-03,v", "dates or times"),
        ("a,y\n1,yes\n2,no\n3,Yes", "row 4, column 'y': 'Yes' is also written 'yes'"),
        ("a;y\n2;u\n1.234;v", "row 3, column 'a': '1.234' could have a decimal mark"),
        ('a,y\n"1,234",u\n2,v', "Set `decimal`"),
        ("a;b;y\n1,5;2.5;u\n2;3;v", "'2.5' is not a number with a decimal comma"),
        ("a,y\n1,u\n2,u", "column 'y' has a single class, 'u'"),
        ("a,y\n1,0.5\n2,1.7", "looks continuous: it has fractions, such as '0.5'"),
        (rows("a,y", lambda i: f"1,{i % 60 * 3}", 200), "60 different values in 200 rows"),
        (rows("a,y", lambda i: f"1,p{i}", 30), "column 'y' looks like an identifier"),
        ("a,A ,y\n1,2,u\n3,4,v", "columns 1 and 2 are both named 'A'"),
        ("a,b,y\n1,2,u\n3,v", "row 3 has 2 cells, and row 1 has 3"),
        ("a,y\n1,u\n2,5,v", "row 3 has 3 cells, and row 1 has 2"),
        ('a,y\n1,u\n2,"v\n3,u\n', "row 3 has a quote that is not closed"),
        ("a,y\nred,u\na,y\nred,v", "row 3 repeats the header"),
        ("1,u\na,y\n2,u\n3,v", "row 1 looks like data"),
        (",a,y\n0,5,u\n1,6,v", "Put 'Unnamed: 0' in `drop`"),
        ("Unnamed: 0,a,y\n0,5,u\n1,6,v", "Put 'Unnamed: 0' in `drop`"),
        (rows("n,y", lambda i: f"{i + 1},{i % 2}"), "column 'n' counts the rows (1 to 12)"),
        (rows("n,y", lambda i: f"{i + 1001},{i % 2}"), "counts the rows (1001 to 1012)"),
        (rows("Nr.,y", lambda i: f"{7 * i},{i % 2}"), "looks like an identifier"),
        (rows("PatientId,y", lambda i: f"{i * 37},{i % 2}"), "Name it in `drop`"),
        (rows("name,y", lambda i: f"p{i},{i % 2}"), "12 different texts, such as 'p0'"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_faulty_file(refusal, text, expected):
    assert expected in refusal(text)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"path": "absent.csv"}, "absent.csv cannot be read"),
        ({"drop": ["cc"]}, "no column 'cc' (named in `drop`)"),
        ({"categorical": ["z"]}, "no column 'z' (named in `categorical`)"),
        ({"drop": ["Y"]}, "also in `drop`"),
        ({"drop": ["a", "c"]}, "no column left"),
        ({"decimal": ";"}, "`decimal` is ';'"),
    ],
)
def test_faulty_options(refusal, options, expected):
    assert expected in refusal(GOOD, **options)


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("a,c,y\n1,red,w", "test.csv, row 2, column 'y': 'w' is not among the training classes"),
        ("a,c,y\nfew,red,u", "row 2, column 'a': 'few' is not a number"),
        ("a,y\n1,u", "test.csv has no column 'c'"),
        ("a,b,c,y\n1,2,red,u", "has a column 'b' that t.csv lacks"),
    ],
)
def test_faulty_test_file(refusal, test, expected):
    Path("test.csv").write_text(test)
    assert expected in refusal(GOOD, test_path="test.csv")


@pytest.mark.parametrize(
    ("name", "limit", "expected"),
    [
        ("MAX_BYTES", 10, "holds 23 bytes, and the limit is 10"),
        ("MAX_VALUES", 5, "holds 6 cells, and the limit is 5"),
    ],
)
def test_size_limits(refusal, monkeypatch, name, limit, expected):
    monkeypatch.setattr(table_file, name, limit)
    assert expected in refusal(GOOD)


def test_limit_counts_one_hot_columns(refusal, monkeypatch):
    monkeypatch.setattr(table_file, "MAX_VALUES", 50)
    message = refusal(rows("c,y", lambda i: f"c{i % 6},{i % 2}"))
    assert "12 rows of 6 values" in message
    assert "Column 'c' takes 6" in message


def test_one_refusal_lists_every_problem(refusal):
    def row(i):
        return f"{7 * i},{'' if i == 2 else 1},{'n/k' if i == 5 else 2},{i % 2}" + ",9" * (i == 8)

    heading, *problems = refusal(rows("id,a,b,y", row), drop=["c"]).split("\n- ")
    assert heading == "There are 5 problems:"
    for told in ("row 10 has 5 cells", "no column 'c'", "row 4, column 'a'", "'n/k'", "identifier"):
        assert sum(told in problem for problem in problems) == 1
