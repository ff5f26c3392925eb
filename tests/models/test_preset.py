"""A factory that loads trained weights, which a subspace through 0 would drop."""

from pathlib import Path

import numpy as np
import pytest
from support import config, plan_of

FACTORY = """
import numpy as np, torch
from torch import nn

def build(loads):
    model = nn.Sequential(nn.Linear(4, 5), nn.LayerNorm(5), nn.Linear(5, 3))
    if loads:
        model[0].weight.data = torch.from_numpy(np.load("trained.npy"))
    return model
"""


@pytest.mark.parametrize(
    ("loads", "changes", "warns"),
    [
        (True, {"d": [10, "full"]}, True),
        (True, {"projection": {"offset": True}}, False),
        (True, {"d": "full"}, False),
        (False, {}, False),
    ],
)
def test_dropping_them_is_told(project, loads, changes, warns):
    Path("model.py").write_text(FACTORY)
    np.save("trained.npy", np.linspace(-1, 1, 20, dtype=np.float32).reshape(5, 4))
    model = {"name": "custom", "factory": "model.py:build", "arguments": {"loads": loads}}
    told = " ".join(plan_of(config(model=model, **changes)).experiments["e"].warnings)
    assert ("20 of its 53 weights" in told) == ("`projection.offset: true`" in told) == warns
