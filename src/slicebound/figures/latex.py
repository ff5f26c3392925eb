"""The risks, the information and the bounds as LaTeX tables, each ready for `\\input`."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from slicebound.figures import words
from slicebound.figures.latex_text import DOWN, NEAREST, UP, escaped, with_interval
from slicebound.figures.plots import Row, Tables, grouped, with_ends

# A tabular cannot break across pages, so a longer table is written as several.
MOST_ROWS = 36
INTERVALS = "Brackets hold 95% intervals."
ON_TABLE = (
    "Where points are drawn from a table, the test risk is over all of its rows, so a bound says "
    "nothing of other data."
)
MEANINGS = {
    "analytic": "An analytic bound holds for the average over training sets.",
    "estimate": "An estimate rests on estimated information, and guarantees nothing.",
}
SIDES = {"upper": "upper bound", "exact": "exact"}
LIMITS = {"upper": "Upper bounds on", "lower": "Lower bounds on", "absolute": "Upper bounds on"}


@dataclass(frozen=True)
class Column:
    """`cell` gives a row's LaTeX. A column with nothing in it is left out."""

    title: str
    cell: Callable[[Row], str]
    align: str = "l"


def files(tables: Tables) -> dict[str, bytes]:
    """By file name. A table without rows has no file."""
    made = {"risks": _risks, "information": _information, "bounds": _bounds}
    return {
        f"{name}.tex": make(tables).encode() for name, make in made.items() if getattr(tables, name)
    }


def _risks(tables: Tables) -> str:
    sections = {
        f"{predictor.capitalize()} model, {words.loss_title(loss)}": rows
        for (predictor, loss), rows in grouped(tables.risks, "predictor", "loss").items()
    }
    columns = [
        _numbers("Training risk", "train_risk"),
        _numbers("Test risk", "test_risk"),
        _numbers("On unseen rows", "unseen_risk"),
        _numbers("Gap", "gap"),
        _numbers("Exact gap", "exact_gap"),
        FLAGS,
    ]
    notes = ["The test risk is over all rows of the table."] * tables.results.has_unseen_risk
    return _table(tables, sections, columns, notes)


def _information(tables: Tables) -> str:
    def estimate(row: Row) -> str:
        return with_interval(*with_ends(row, "mi"), UP if row["side"] == "upper" else NEAREST)

    sections = {
        f"{tables.words.value('estimator', label)} ({SIDES.get(side, 'estimate')})": rows
        for (label, side), rows in grouped(tables.information, "estimator", "side").items()
    }
    columns = [
        Column("Information", estimate),
        _numbers("Control", "control"),
        _numbers("Floor", "floor", DOWN),
        _numbers("Ceiling", "ceiling", UP),
        FLAGS,
    ]
    note = "Nats per training point. The control is the same estimate on independent data."
    return _table(tables, sections, columns, [note])


def _bounds(tables: Tables) -> str:
    def name(row: Row) -> str:
        estimator = row["estimator"] and tables.words.value("estimator", row["estimator"])
        return escaped(", ".join(filter(None, [tables.words.bound(row["bound"]), estimator])))

    def value(row: Row) -> str:
        safe = DOWN if row["side"] == "lower" else UP
        rounding = NEAREST if row["guarantee"] == "estimate" else safe
        return with_interval(*with_ends(row, "value"), rounding)

    def title(row: Row) -> str:
        quantity = "gap" if row["quantity"] == "gap" else "test risk"
        about = f"the {quantity} of the {row['predictor']} model, {words.loss_title(row['loss'])}"
        return f"{LIMITS[row['side']]} {about}"

    sections: dict[str, list[Row]] = {}
    printed: dict[str, str] = {}
    repeats = []
    for rows in grouped(tables.telling(tables.bounds), "bound", "estimator").values():
        cells = [(title(r), tables.at(r), value(r), r["guarantee"], r["flag"]) for r in rows]
        own = tables.words.bound(rows[0]["bound"])
        if (first := printed.setdefault(repr(cells), own)) != own:
            repeats.append(f"The {own} has the values of the {first}, and is left out.")
            continue
        for row in rows:
            sections.setdefault(title(row), []).append(row)
    columns = [
        Column("Bound", name),
        Column("Value", value),
        Column("Guarantee", lambda row: escaped(row["guarantee"])),
        FLAGS,
    ]
    shown = {row["guarantee"] for rows in sections.values() for row in rows}
    notes = [words.certified(tables.results.deltas, tables.results.loss)] * ("certified" in shown)
    notes += [meaning for guarantee, meaning in MEANINGS.items() if guarantee in shown]
    notes += [ON_TABLE] * tables.results.has_unseen_risk
    notes += ["Valid bounds are rounded to their safe side."] * bool(shown - {"estimate"})
    return _table(tables, sections, columns, [*dict.fromkeys(repeats), *notes])


def _table(
    tables: Tables, sections: Mapping[str, list[Row]], columns: list[Column], notes: list[str]
) -> str:
    """Keys that vary come first in each row, and the others are named in the note below."""
    sections = {
        title: [row | {"at": tables.at(row)} for row in rows] for title, rows in sections.items()
    }
    rows = [row for own in sections.values() for row in own]
    keys, fixed = [], []
    for key in dict.fromkeys(key for row in rows for key in row["at"] if key != "estimator"):
        first, *others = {row["at"].get(key) for row in rows}
        if others:
            keys.append(_key(tables, key))
        else:
            fixed.append((key, first))
    columns = [
        one for one in keys + columns if any(one.cell(row) not in ("", "--") for row in rows)
    ]
    if any("scriptsize" in column.cell(row) for column in columns for row in rows):
        notes = [*notes, INTERVALS]
    notes = [f"All rows have {tables.words.setting(fixed)}."] * bool(fixed) + notes
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}. With graphicx too, it shrinks to fit the line.",
            r"{\footnotesize\setlength{\tabcolsep}{4pt}",
            *(line for page in _pages(sections) for line in _tabular(page, columns)),
            rf"\noindent {escaped(' '.join(notes))}\par}}",
            "",
        ]
    )


def _pages(sections: Mapping[str, list[Row]]) -> Iterator[list[tuple[str, Row]]]:
    rows = [(title, row) for title, own in sections.items() for row in own]
    length = math.ceil(len(rows) / math.ceil(len(rows) / MOST_ROWS))
    return (rows[start : start + length] for start in range(0, len(rows), length))


def _tabular(rows: Sequence[tuple[str, Row]], columns: Sequence[Column]) -> Iterator[str]:
    yield r"\setbox0=\hbox{%"
    yield rf"\begin{{tabular}}{{@{{}}{''.join(one.align for one in columns)}@{{}}}}"
    yield r"\toprule"
    yield " & ".join(column.title for column in columns) + r" \\"
    for title, section in groupby(rows, lambda row: row[0]):
        yield r"\midrule"
        yield rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{\emph{{{escaped(title)}}}}} \\"
        for _, row in section:
            yield " & ".join(column.cell(row) for column in columns) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}}"
    yield r"\ifdefined\resizebox\ifdim\wd0>\linewidth"
    yield r"\setbox0=\hbox{\resizebox{\linewidth}{!}{\copy0}}\fi\fi"
    yield r"\noindent\box0\par\smallskip"


def _key(tables: Tables, key: str) -> Column:
    def cell(row: Row) -> str:
        if key == "d":
            return f"{row['d']:.0f}" + " (full)" * (row["d"] == row["size"])
        return escaped(tables.words.value(key, row["at"][key])) if key in row["at"] else "--"

    name = tables.words.key(key)
    if name in ("d", "n"):
        return Column(f"${name}$", cell, "r")
    # On two lines, since the name is mostly wider than the values.
    first, _, rest = (name[0].upper() + name[1:] if name.isascii() else name).partition(" ")
    stacked = rf"\shortstack[r]{{{escaped(first)}\\{{}}{escaped(rest)}}}"
    return Column(stacked if rest else escaped(first), cell, "r")


def _numbers(title: str, column: str, rounding: str = NEAREST) -> Column:
    return Column(title, lambda row: with_interval(*with_ends(row, column), rounding))


FLAGS = Column("Flags", lambda row: escaped(words.flags([row["flag"]])))
