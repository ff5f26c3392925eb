import math

import numpy as np
import pytest
from scipy.stats import binom

import slicebound
from slicebound.cli import main


@pytest.mark.parametrize(("at_most", "delta"), [(0.02, 0.05), (0.5, 0.01), (1e-6, 1e-9)])
def test_a_model_that_never_errs(at_most, delta):
    expected = math.ceil(math.log(delta) / math.log1p(-at_most))
    assert slicebound.rows_needed(at_most, delta=delta) == expected


@pytest.mark.parametrize(
    "asked", [(0.05, 0.02, 0.05, 0.8), (0.3, 0.2, 0.01, 0.95), (0.9, 0.5, 0.3, 0.1)]
)
def test_the_power_stays_from_there_on_and_from_no_earlier(asked):
    at_most, expected, delta, power = asked
    sizes = np.arange(1, 5000)
    allowed = binom.ppf(delta, sizes, at_most) - 1
    failing = sizes[binom.cdf(allowed, sizes, expected) < power]
    assert slicebound.rows_needed(*asked) == failing.max(initial=0) + 1


def test_the_command_prints_the_number_alone_on_its_first_line(capsys):
    assert main(["rows", "--at-most", "0.02"]) == 0
    number, sentence, *_ = capsys.readouterr().out.splitlines()
    assert number == "149"
    assert sentence.startswith("With 149 labeled test rows, ")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ((0.02, 0.02), "No number of rows"),
        ((2,), "0.02 for 2%"),
        ((math.nan,), "0.02 for 2%"),
        ((0.1, 0, 0.05, 1), "power between"),
        ((0.1, 0.1 - 1e-9), "so close"),
    ],
)
def test_what_has_no_answer(asked, message):
    with pytest.raises(slicebound.InputError, match=message):
        slicebound.rows_needed(*asked)


def test_rates_may_be_typed_in_percent(capsys):
    assert main(["rows", "--at-most", "2%"]) == 0
    assert capsys.readouterr().out.startswith("149\n")
