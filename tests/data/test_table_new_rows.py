"""Rows to predict on: each gets its own answer, whatever rows stand beside it."""

import csv
import io
import tracemalloc
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from slicebound.data.table import inputs
from slicebound.data.table import reader as table
from slicebound.data.table.cells import Form
from slicebound.errors import InputError

WORDS = ["well,", "the", '24"', '"big"', "lamp;", "#", "a|b", "7", "label", "two\nlines"]


def cell(kind, rng, mark):
    if kind == "number":
        return f"{rng.normal() * 10.0 ** rng.integers(3):.{rng.integers(4)}f}".replace(".", mark)
    if kind == "price":
        return f"${rng.uniform(1, 90):.2f}".replace(".", mark)
    if kind == "text":
        return " ".join(rng.choice(WORDS, rng.integers(1, 5)))
    return str(rng.choice(["red", "dark blue", "grün", "a, b"]))


def write(path, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    Path(path).write_text(text.getvalue(), encoding="utf-8")


def encoded(data, path="new.csv", **form):
    """For each row, its inputs and its text, or None."""
    read = inputs.read(path, data.layout, Form("", **{"header": True, **form}), data.class_names)
    rows = zip(read.x[:].tolist(), read.text or [None] * len(read.x), strict=True)
    return [next(rows) if used else None for used in read.used]


@pytest.mark.parametrize("seed", range(60))
def test_any_subset_in_any_order_is_encoded_as_in_training(project, seed):
    rng = np.random.default_rng(seed)
    separator, header = str(rng.choice([*",;\t|"])), bool(rng.integers(2))
    missing = str(rng.choice(["refuse", "drop", "mark"]))
    mark = "," if separator == ";" else "."
    kinds = [*rng.choice(["number", "category", "price"], rng.integers(4)).tolist()]
    kinds += ["text"] * int(rng.integers(2) or not kinds)
    target = int(rng.integers(len(kinds) + 1))
    rows = [[cell(kind, rng, mark) for kind in kinds] for _ in range(30)]
    for row in rows[8:] if missing != "refuse" else ():
        row[:] = ["" if rng.random() < 0.3 else value for value in row]

    def labeled(row, label):
        return [*row[:target], label, *row[target:]]

    names = labeled([f"c{at}" for at in range(len(kinds))], "y")
    write(
        "t.csv",
        [names] * header + [labeled(row, "pq"[at % 2]) for at, row in enumerate(rows)],
        separator,
    )
    names = names if header else [*map(str, range(len(names)))]
    text = [name for name in names if name != names[target]][-1] if "text" in kinds else None
    options = {"header": header, "missing": missing}
    data = table.load(path="t.csv", target=names[target], text=text, separator=separator, **options)
    trained = zip(data.x.tolist(), data.text or [None] * len(data.x), strict=True)
    expected = [next(trained) if missing != "drop" or all(row) else None for row in rows]
    for size in (1, 1, 2, 5, 30):
        chosen, with_target = rng.permutation(30)[:size], bool(rng.integers(2))
        lines = [labeled(rows[at], "p") if with_target else rows[at] for at in chosen]
        heading = [name for name in names if with_target or name != names[target]]
        write("new.csv", [heading] * header + lines, separator)
        assert encoded(data, **options) == [expected[at] for at in chosen]


@pytest.fixture
def trained(project):
    def trained(content, new, **options):
        Path("t.csv").write_text(content)
        Path("new.csv").write_text(new)
        return table.load(path="t.csv", **{"target": "y", **options})

    return trained


@pytest.mark.parametrize(
    ("missing", "answer"), [("refuse", None), ("drop", None), ("mark", ([0, 0, 1, 1], None))]
)
def test_a_row_of_empty_cells_keeps_its_place(trained, missing, answer):
    data = trained("a,b,y\n1,2,u\n3,4,v", "a,b\n1,2\n\n,\n3,4\n,\n\n", missing=missing)
    assert encoded(data, missing=missing)[1::2] == [answer] * 2
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], [], [3, 4]):
        book.active.append(row)
    book.save("new.xlsx")
    assert encoded(data, "new.xlsx", missing=missing) == encoded(data, missing=missing)[:3]


def test_lines_of_text_are_rows(trained):
    lines = ["# well, so", '"never again', "", "it was", '24"']
    data = trained("u\tso good\nv\tnot, so", "", header=False, target=0, text=1)
    Path("new.txt").write_text("\n".join(lines) + "\n")
    found = encoded(data, "new.txt", header=False)
    assert [one and one[1] for one in found] == [line or None for line in lines]


def test_a_text_is_not_taken_for_a_label_and_a_text(trained):
    data = trained("u,so good\nv,not so", "well, the lamp", header=False, target=0, text=1)
    with pytest.raises(InputError, match="'well' is no class"):
        encoded(data, header=False)
    assert encoded(data, header=False, separator="tab") == [([], "well, the lamp")]


def test_trailing_separators_mean_what_they_meant_in_training(trained):
    options = {"header": False, "missing": "mark"}
    padded = trained("0,1,2,\n1,3,4,", "5,6,", target=0, **options)
    assert encoded(padded, **options) == [([5, 6, 0, 0], None)]
    plain = trained("0,1,2\n1,3,4", "5,6,", target=0, **options)
    assert encoded(plain, **options) == [([6, 0, 0, 1], None)]
    Path("new.csv").write_text("5,6\n1,6,")
    with pytest.raises(InputError, match="row 2 has 3 cells, and row 1 has 2"):
        encoded(plain, **options)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("a,b\n1.234,1", [1.234]),
        ("a;b\n1,234;1\n2,5;1", [1.234, 2.5]),
        ("a;b\n1,234;1", "could have a decimal mark"),
        ("a;b\n1.234;1\n2,5;1", "could have a decimal mark"),
        ('a,b\n"1,234",1\n"2,5",1', "could have a decimal mark"),
    ],
)
def test_no_number_is_read_by_the_mark_of_another_row(trained, new, expected):
    data = trained("a,b,y\n0.5,2,u\n3,4,v", new)
    if isinstance(expected, list):
        assert [x[0] for x, _ in encoded(data)] == expected
    else:
        with pytest.raises(InputError, match=expected):
            encoded(data)
        assert encoded(data, decimal=",")[0][0][0] in (1.234, 1234)


def test_units_must_be_those_of_training(trained):
    data = trained("a,b,y\n$1.5,2%,u\n$3,4%,v", "a,b\n7,0.5%")
    assert encoded(data) == [([7, 0.5], None)]
    for new, told in (("a,b\n7,0.5", "has no % sign"), ("a,b\n€7,5%", "'€7' is not a number")):
        Path("new.csv").write_text(new, encoding="utf-8")
        with pytest.raises(InputError, match=told):
            encoded(data)


def test_many_categories_take_no_memory_until_a_batch_is_asked_for(trained):
    rows = "".join(f"c{at % 600},{'uv'[at % 2]}\n" for at in range(1200))
    data = trained(f"a,y\n{rows}", "a,y\n" + 200 * rows)
    tracemalloc.start()
    read = inputs.read("new.csv", data.layout, Form("", header=True))
    last = read.x[-1200:]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(read.x), last.tolist()) == (240_000, data.x.tolist())
    assert peak < 240_000 * 600 * 8 / 10


def test_a_workbook_s_empty_last_cell_does_not_shift_the_columns(trained):
    data = trained("0,1,2\n1,3,4", "", target=0, header=False, missing="mark")
    book = openpyxl.Workbook()
    book.active.append([1, 6, None])
    book.save("new.xlsx")
    with pytest.raises(InputError, match="may be the target"):
        encoded(data, "new.xlsx", header=False, missing="mark")


def test_a_lone_column_of_another_name_is_named(trained):
    data = trained("says,y\nso,u\nno,v", "review\nwell, good\nso, bad", text="says")
    with pytest.raises(InputError, match=r"no column 'says'.*its columns are 'review'"):
        encoded(data)
