"""One table gives the same arrays in every format, and limits hold before memory is spent."""

import bz2
import gzip
import io
import json
import lzma
import tracemalloc
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from slicebound.api import files
from slicebound.data.table import file as table_file
from slicebound.data.table import reader as table
from slicebound.data.table import text as table_text
from slicebound.errors import InputError

FRAME = pd.DataFrame(
    {
        "girth": [0.1 + 0.2, 1.234, -2e-7],
        "rings": [12, 7, 30],
        "soil": ["dry sand", "clay", "clay"],
        "tree": ["oak", "érable", "oak"],
    }
)
X = [[0.1 + 0.2, 12, 0, 1], [1.234, 7, 1, 0], [-2e-7, 30, 1, 0]]
CSV = FRAME.to_csv(index=False).encode()
SPACED = FRAME.to_csv(index=False, sep=" ")
ARFF = """\
% Three trees
@RELATION some trees

@attribute girth\tinteger
@attribute 'rings' real [0, 50]
@attribute soil string
@attribute tree{oak, érable, fir}
@data
0.30000000000000004, 12, 'dry sand', oak
% A comment

1.234,7,clay,érable
{0 -2e-7, 1 30, 2 clay}
"""


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def as_parquet(columns, **options):
    parquet.write_table(pa.table(columns), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


FILES = {
    "gz": gzip.compress(CSV),
    "bz2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped(**{"d/": "", "d/t.csv": CSV, "__MACOSX/d/._t.csv": "x", "d/README.txt": "x"}),
    "gz in zip": zipped(t=gzip.compress(CSV)),
    "spaces": SPACED.encode(),
    "aligned": ("  " + SPACED.replace("2 ", "2 \t  ").replace("\n", " \n   ")).encode(),
    "title above spaces": f"Each tree is a row here\n{SPACED}".encode(),
    "numpy's header": f"# {SPACED}".encode(),
    "json lines": "\n".join([*map(json.dumps, FRAME.to_dict("records")), ""]).encode(),
    "json array": json.dumps(FRAME.to_dict("records"), indent=1).encode(),
    "arff": ARFF.encode(),
    "arff from Windows": gzip.compress(ARFF.replace("\n", "\r\n").encode("cp1252")),
    "parquet": FRAME.to_parquet(),
    "parquet with an index": FRAME.set_axis([5, 9, 2]).astype({"soil": "category"}).to_parquet(),
    "parquet of deltas": as_parquet(
        FRAME, use_dictionary=False, column_encoding={"soil": "DELTA_BYTE_ARRAY"}
    ),
}


@pytest.fixture
def load(project):
    def load(content, **options):
        Path("t").write_bytes(content.encode() if isinstance(content, str) else content)
        return table.load(path="t", **{"target": "tree", **options})

    return load


@pytest.mark.parametrize("name", FILES)
def test_formats(load, name):
    data = load(FILES[name])
    assert (data.x.tolist(), data.y.tolist(), data.notes) == (X, [0, 1, 0], ())
    assert data.class_names == ("oak", "érable")
    assert data.feature_names == ("girth", "rings", "soil=clay", "soil=dry sand")


def test_json_lines_may_lack_keys_and_order_them_freely(load):
    text = '{"a": 1.5, "b": true, "tree": 1}\n\n{"tree": 2, "b": false}\n{"a": null, "tree": 1}'
    data = load(text, missing="mark")
    assert data.x.tolist() == [[1.5, 0, 1, 0, 0], [0, 1, 0, 1, 0], [0, 0, 0, 1, 1]]


def test_parquet_durations_are_seconds_and_decimals_are_numbers(load):
    columns = {
        "a": pa.array([1500, 2000], pa.duration("ms")),
        "b": pa.array([1_500_000, 2_000_000], pa.duration("us")),
        "c": [Decimal("1.100"), Decimal("2.000")],
    }
    data = load(as_parquet(columns | {"tree": ["u", "v"]}), decimal=",")
    assert data.x.tolist() == [[1.5, 1.5, 1.1], [2, 2, 2]]


def test_a_frame_s_intervals_are_categories(load):
    frame = pd.DataFrame({"a": pd.cut([1, 7, 3], [0, 5, 10]), "tree": [*"uvu"]})
    assert load(files.parquet(frame, "x")).feature_names == ("a=(0, 5]", "a=(5, 10]")


def test_an_old_encoding_does_not_depend_on_which_detector_is_installed(load, monkeypatch):
    monkeypatch.setattr("bs4.dammit._chardet_dammit", lambda data: "koi8-r")
    kinds = ["これは桜の木です", "それは松の木でした"]
    data = load(("a,tree\n" + "".join(f"1,{kind}\n" for kind in 10 * kinds)).encode("shift_jis"))
    assert data.class_names == (*kinds,)
    assert f"was read as {data.layout.encoding}" in data.notes[0]


def test_row_names_from_r_are_a_saved_index(load):
    text = '"a" "tree"\n"1" 5 "oak"\n"2" 6 "elm"\n'
    assert load(text, drop=["Unnamed: 0"]).x.tolist() == [[5], [6]]


def test_workbook(load):
    rows = [
        ["Trees"],
        [],
        [None, "a", "wet", "tree"],
        [None, 1.234, True, 1],
        [None, "2", False, 2],
    ]
    book = workbook(Notes=[["Read", "me"]], Data=rows)
    data = load(book, sheet="data")
    assert (data.x.tolist(), data.class_names) == ([[1.234, 0, 1], [2, 1, 0]], ("1", "2"))
    assert load(zipped(t=workbook(Data=rows))).x.tolist() == data.x.tolist()
    with pytest.raises(InputError, match="`sheet` chooses among 'Notes', 'Data'"):
        load(book)
    with pytest.raises(InputError, match="no sheet 'Trees'"):
        load(book, sheet="Trees")
    with pytest.raises(InputError, match="not a workbook"):
        load(CSV, sheet="Data")


def test_text_with_a_decimal_comma_leaves_a_workbook_s_numbers_alone(load):
    book = workbook(S=[["a", "tree"], [1.234, "u"], ["2,5", "v"]])
    assert load(book, decimal=",").x.tolist() == [[1.234], [2.5]]
    with pytest.raises(InputError, match=r"row 3, column 'a': '2,5' .* `decimal`"):
        load(book)


def test_types_of_parquet_and_arff(load):
    columns = {"a": pa.array([0.1, None, np.nan], pa.float32()), "b": [True, False, True]}
    content = as_parquet(columns | {"c": [[1], [2], []], "tree": [3, 1, 3]})
    data = load(content, missing="mark", drop=["c"])
    assert data.x.tolist() == [[np.float32(0.1), 0, 1, 0, 0], [0, 1, 0, 1, 0], [0, 0, 1, 1, 0]]
    with pytest.raises(InputError, match="column 'c' holds list"):
        load(content)
    text = "@relation r\n@attribute a {1,2}\n@attribute tree {u,v}\n@data\n2,u\n?,u\n1,v"
    assert load(text, missing="drop").feature_names == ("a=1", "a=2")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (gzip.compress(CSV)[:-9], "t is not an intact file"),
        (zipped(**{"a.csv": CSV, "b.csv": CSV}), "holds 'a.csv', 'b.csv', not a single table"),
        (zipped(**{"[Content_Types].xml": "<"}), "not an intact .xlsx workbook"),
        (FILES["parquet"][:-20], "not an intact Parquet file"),
        (FRAME[:0].to_parquet(), "has no rows"),
        (ARFF.replace("clay,érable", "clay,ash"), "ash .* line 12"),
        (ARFF.replace("1.234", "?"), "row 12, column 'girth': the value is missing"),
        (workbook(S=[["a", "tree"], [], [1, "u"], [None, "v"]]), "sheet 'S', row 4, column 'a'"),
        ("a b tree\n1 2 u\n3   v  \n", "row 3 has 2 cells, and row 1 has 3"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_faults(load, content, expected):
    with pytest.raises(InputError, match=expected):
        load(content)


def test_a_very_long_cell(load):
    for note in ("a" * 200_000, "a\n" * 700_000 + "b"):
        assert load(f'note,tree\n"{note}",u\nb,v', text="note").text == (note, "b")


@pytest.mark.parametrize("delimiter", "\t,;")
def test_quotes_within_cells_are_kept(load, delimiter):
    data = load('pot|tree\n12"|"u"\n"big" one|v\n'.replace("|", delimiter))
    assert (data.feature_names, data.class_names) == (('pot="big" one', 'pot=12"'), ("u", "v"))


@pytest.mark.parametrize("end", ["", "\t"])
def test_lone_quotes_between_tabs_join_no_rows(load, end):
    data = load(f'says\ttree\n"hello\tu\nbye"\tv\nso\tv{end}\n"two\nlines"\tu', text="says")
    assert data.text == ('"hello', 'bye"', "so", "two\nlines")


def test_prose_of_several_lines_is_not_taken_for_rows(load):
    prose = "Dear all, hello\nso, then\nbye, 5\nyours, me"
    data = load(f'tree,says\nu,"{prose}"\nv,b', text="says")
    assert (data.text, data.notes) == ((prose, "b"), ())
    assert "were read as one row" in load('tree,says\nu,"a\nv,b"\nv,b', text="says").notes[0]


@pytest.mark.parametrize("mark", ".,")
def test_numbers_are_rounded_as_python_does_on_both_paths(load, monkeypatch, mark):
    rng = np.random.default_rng(0)
    values = (rng.standard_normal(600) * 10.0 ** rng.integers(-20, 20, 600)).tolist()
    cells = [f"{value:.{digits}g}" for value in values for digits in (15, 17, 25)]
    rows = (f'{cell.replace(".", mark)};"c;""{at % 3}";{at % 2}' for at, cell in enumerate(cells))
    text = "a;b;tree\n\n" + "\n".join(rows)
    fast = load(text)
    assert fast.x[:, 0].tolist() == [*map(float, cells)]
    monkeypatch.setattr(table_text, "_split_plain", lambda *arguments: None)
    monkeypatch.setattr("slicebound.data.table.cells.floats", lambda cells: None)
    plain = load(text)
    assert (plain.x.tobytes(), plain.feature_names) == (fast.x.tobytes(), fast.feature_names)


LONG = "a" * 20_000
BOMBS = {
    "gz": lambda: gzip.compress(bytes(20_000_000), 1),
    "zip": lambda: zipped(t=bytes(20_000_000)),
    "xlsx": lambda: zipped(**{"[Content_Types].xml": bytes(20_000_000)}),
    "shared text in parquet": lambda: as_parquet({"a": [LONG] * 1000}),
    "shared starts in parquet": lambda: as_parquet(
        {"a": [LONG] * 1000}, use_dictionary=False, column_encoding={"a": "DELTA_BYTE_ARRAY"}
    ),
    "rows in parquet": lambda: as_parquet({"a": np.zeros(2_000_000)}),
    "sparse arff": lambda: (
        "@relation r\n"
        + "".join(f"@attribute a{at} real\n" for at in range(1000))
        + "@data\n"
        + "{}\n" * 2000
    ),
}


@pytest.mark.parametrize("name", BOMBS)
def test_limits_apply_to_the_unpacked_size_before_it_is_held(load, monkeypatch, name):
    load(FILES["arff"]), load(FILES["parquet"])
    content = BOMBS[name]()
    monkeypatch.setattr(table_file, "MAX_BYTES", 4_000_000)
    monkeypatch.setattr(table_file, "MAX_VALUES", 1_000_000)
    before = pa.total_allocated_bytes()
    tracemalloc.start()
    with pytest.raises(InputError, match="the limit is") as caught:
        load(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000
    # The traceback keeps alive whatever Arrow had read.
    assert caught.tb is not None
    assert pa.total_allocated_bytes() - before < 8_000_000
