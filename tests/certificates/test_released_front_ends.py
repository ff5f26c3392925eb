"""Release 0.2.0 made these certificates, and gave these outputs. Never regenerate them.

Today their inputs would be read otherwise. The pictures are not square, some are pale on a clear
ground, their classes are named like a split, and one is a TGA file. The encoders are a CLIP model
and a sentence-transformers model, whose own vectors that release did not take.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import slicebound

KEPT = Path(__file__).parent / "version_1_front_ends"
EXPECTED = json.loads((KEPT / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_certificate_is_confirmed_and_gives_the_outputs_that_it_gave(name):
    data, model = KEPT / EXPECTED[name]["data"], slicebound.load_model(KEPT / name)
    assert slicebound.check(KEPT / name, data).flags == []
    inputs = model.read(data)
    assert model.predict(inputs) == EXPECTED[name]["predictions"]
    outputs = model.outputs(model.prepared(inputs.x, inputs.text))
    np.testing.assert_allclose(outputs, EXPECTED[name]["outputs"], atol=1e-3)
