"""The LaTeX tables."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from figures.made_up import GRID, results

from slicebound.figures import latex
from slicebound.figures.latex_text import DOWN, UP, escaped, number, with_interval
from slicebound.figures.plots import Tables

AWKWARD = [r"[a]_b$c%d&e#f{g}~h^i\input", '*<|>"--x', "é ł ą ð λ 实验"]


def tables(made):
    return {name: text.decode() for name, text in latex.files(Tables(made)).items()}


def only_bound(**columns):
    made = results(d=[10])
    one = made.bounds[:1].assign(ci_low=np.nan, ci_high=np.nan).assign(**columns)
    return tables(replace(made, bounds=one))["bounds.tex"]


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ({"guarantee": "certified", "value": 0.12301}, "$0.124$ & certified"),
        ({"guarantee": "analytic", "value": 0.123}, "$0.123$ & analytic"),
        ({"guarantee": "analytic", "value": -0.12301, "side": "lower"}, "$-0.124$ & analytic"),
        ({"guarantee": "estimate", "value": 0.12301}, "$0.123$ & estimate"),
        ({"value": np.inf, "flag": "below_floor;vacuous"}, r"$\infty$ & estimate & below floor, v"),
    ],
)
def test_a_valid_bound_is_rounded_to_its_safe_side_and_marked(columns, cells):
    assert cells in only_bound(**columns)


def test_bounds_on_a_table_say_that_they_are_about_its_rows_alone():
    made = results()
    on_table = replace(made, risks=made.risks.assign(unseen_risk=0.2))
    assert "says nothing of other data" in tables(on_table)["bounds.tex"]
    assert "other data" not in tables(made)["bounds.tex"]


def test_rounding_never_crosses_the_value():
    rng = np.random.default_rng(0)
    for value in (rng.standard_normal(500) * 10.0 ** rng.integers(-12, 12, 500)).tolist():
        low, high = (
            float(number(value, side).replace(r"\times10^{", "e").rstrip("}"))
            for side in (DOWN, UP)
        )
        assert low <= value <= high <= low + 0.011 * abs(value)


def test_an_interval_is_rounded_outward_to_the_digits_of_its_value():
    assert with_interval(0.15249, 0.1329, 0.1711) == r"$0.152$ {\scriptsize$[0.132, 0.172]$}"
    assert with_interval(0.0123, -0.00004, 0.0246) == r"$0.0123$ {\scriptsize$[-0.0001, 0.0246]$}"


def test_the_width_of_an_interval_decides_the_digits():
    assert with_interval(20.0098, 20.0091, 20.0105).startswith("$20.010$")
    assert with_interval(0.5, 0.5 - 1e-15, 0.5 + 1e-15) == "$0.500$"
    assert with_interval(0.0123, 0, 250).startswith("$0.012")


def test_text_is_escaped():
    assert escaped("a_b $5 & 6% λ") == r"a\_b \$5 \& 6\% $\lambda$"


def test_every_row_but_the_ceiling_and_repeats_is_there_with_the_keys_that_vary():
    made = results(GRID)
    text = tables(made)["bounds.tex"]
    rows = [line for line in text.splitlines() if line.startswith("{[}")]
    left_out = made.bounds["bound"].isin(["population_ceiling", "loss_difference_cmi"])
    assert len(rows) == (~left_out).sum()
    assert "The loss-difference CMI has the values of the evaluated CMI, and is left out." in text
    assert rows[0].startswith("{[}16{]} & 0.01 & 5 & MI bound, cross-fit & $")
    assert "All rows have n = 50." in text
    assert "guarantees nothing" in text


@pytest.mark.parametrize("other", [{"value": 0.9}, {"guarantee": "analytic"}, {"flag": "vacuous"}])
def test_a_bound_that_differs_in_one_cell_is_no_repeat(other):
    made = results()
    last = made.bounds.query("bound == 'loss_difference_cmi'").index[-1]
    made.bounds.loc[last, list(other)] = list(other.values())
    assert tables(made)["bounds.tex"].count("& loss-difference CMI &") == 3


def test_a_certificate_comes_with_its_delta():
    assert "probability 1 $-$ 0.01 if" in tables(replace(results(), deltas=(0.01,)))["bounds.tex"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("shrinks", [False, True])
def test_the_tables_compile(tmp_path, shrinks):
    files = tables(results({"data.path": AWKWARD}, estimators=["a_b"]))
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    body = "".join(rf"\input{{{name}}}" for name in files)
    packages = "booktabs" + ",graphicx" * shrinks
    start = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (tmp_path / "main.tex").write_text(start + body + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "main.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    log = (tmp_path / "main.log").read_text(errors="replace")
    assert done.returncode == 0, log
    assert "Missing character" not in log
    assert r"Overfull \vbox" not in log
    assert (r"Overfull \hbox" in log) != shrinks
