"""The first tuned folders keep being confirmed. Never regenerate them.

They pin what a code stands for: the tokens, the layers and their order, the head and the mixtures.
"""

from pathlib import Path

import pytest

import slicebound

KEPT = Path(__file__).parents[1] / "certificates/version_2_tuned"


@pytest.mark.parametrize("name", ["language", "prompt", "head"])
def test_a_certificate_is_confirmed(name):
    checked = slicebound.check(KEPT / name, KEPT / "train.csv", model=KEPT / "base")
    assert (checked.not_redrawn, checked.on_test is not None) == ([], name == "language")
