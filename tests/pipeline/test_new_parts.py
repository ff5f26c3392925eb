"""A new part is a module, a registration and a config section, and changes no existing digest."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, plan_of, tables

from slicebound.config.load import read_file
from slicebound.store import fingerprint

MODULES = {
    "data/ladder.py": """
import numpy as np
from slicebound.data.dataset import Dataset

def load(rows):
    x = np.arange(rows) - rows // 4 + 0.5
    return Dataset(np.stack([x, x], axis=1), (x > 0).astype(int), ("low", "high"))
""",
    "models/vote.py": """
import numpy as np
from slicebound.models.logistic import Logistic

class build(Logistic):
    def __init__(self, input_shape, classes):
        self.size = 1

    def logits(self, weights, points):
        lead = np.broadcast_to(weights, (len(weights), points.shape[-1]))
        return np.stack([0 * lead, lead])
""",
    "training/learners/stubborn.py": """
import numpy as np
from slicebound.training.learners.exact_fit import ExactFit
from slicebound.training.task import Trained

def build(weight):
    def train(task):
        weights = np.full((len(task.generators), 1), weight)
        return Trained(weights, extras={"twice": 2 * weights})

    return ExactFit(train)
""",
    "information/echo.py": """
from slicebound.information.ensemble import by_index
from slicebound.records import Estimate

def estimate_ensemble(ensemble, indices, progress, scale):
    nats = scale * ensemble.extras["twice"].mean()
    return by_index(ensemble, indices, progress, lambda *pair: Estimate(nats * (1 - pair[2]), 0))
""",
    "losses/halved.py": """
from slicebound.losses.zero_one import ZeroOne

class build(ZeroOne):
    name, title, counts_errors = "halved", "half the 0-1 loss", False

    def values(self, model, weights, points):
        return super().values(model, weights, points) / 2

    def constant_risk(self, targets):
        return super().constant_risk(targets) / 2
""",
    "sampling/first.py": """
import numpy as np
from slicebound.sampling.iid import Independent
from slicebound.sampling.sampling import Derived

class FirstRows(Derived):
    def draw(self, generators, n):
        return self.table[np.tile(np.arange(n), (len(generators), 1))]

    def test_points(self, samples):
        return self.law.test_points(samples)

class build(Independent):
    def source(self, law, streams):
        return FirstRows(law)
""",
    "tables/half_bounds.py": """
from slicebound.tables.bound import Bound
from slicebound.tables.family import Family
from slicebound.tables.intervals import Interval

def bounds(cell):
    yield Bound("half", cell.sliced, Interval(0.5))

FAMILY = Family(bounds, lambda study: study.loss == "halved")
""",
}
REGISTRATIONS = """
STAGES["count"] = "count_rows"
PARTS["dataset"]["ladder"] = "slicebound.data.ladder"
PARTS["model"]["vote"] = "slicebound.models.vote"
PARTS["learner"]["stubborn"] = "slicebound.training.learners.stubborn"
PARTS["estimator"]["echo"] = "slicebound.information.echo"
PARTS["loss"]["halved"] = "slicebound.losses.halved"
PARTS["sampling"]["first"] = "slicebound.sampling.first"
PARTS["bounds"]["half"] = "slicebound.tables.half_bounds"
"""
# By file: the line that opens the list of choices, and what takes its place.
SECTIONS = {
    "data.py": (
        "Data = Annotated[",
        """
class Ladder(Finite):
    name: Literal["ladder"]
    rows: Count
    sampling: Literal["first"] = "first"
    loss = property(lambda self: Selection("halved"))

Data = Annotated[Ladder |""",
    ),
    "models.py": (
        "Model = Annotated[",
        """
class Vote(ModelSection):
    is_network = False
    name: Literal["vote"]

    def learner(self, train, penalty):
        return Selection("stubborn", {"weight": 3.0})

    def size(self, features, classes):
        return 1

Model = Annotated[Vote |""",
    ),
    "estimators.py": (
        "Estimator = Annotated[",
        """
class Echo(Common):
    side = "upper"
    name: Literal["echo"]
    scale: Positive

    def work(self, load):
        return Work(working_mb=7000)

Estimator = Annotated[Echo |""",
    ),
    "sampling.py": ("SAMPLINGS = {", 'SAMPLINGS = {"first": SamplingRules("the first rows"),'),
}
NEW = {
    "data": {"name": "ladder", "rows": 40},
    "model": "vote",
    "d": "full",
    "n": 16,
    "quantize": {"levels": 4},
    "num_projections": 1,
    "runs_per_projection": 4,
    "estimators": [{"name": "echo", "scale": 0.03}],
}
SCRIPT = """
import json, sys
from pathlib import Path
from support import plan_of, run_here

existing, new = json.load(sys.stdin)
run_here(new)
memory = {job.stage: job.memory_mb for job in plan_of(new).jobs.values()}
names = [list(plan_of(raw).jobs) for raw in existing]
Path("found.json").write_text(json.dumps([names, memory]))
"""


def test_new_parts_run_and_leave_every_digest_as_it_was(project):
    copy = shutil.copytree(fingerprint.PACKAGE, project / "src/slicebound")
    for name, text in MODULES.items():
        (copy / name).write_text(text)
    (copy / "registry.py").write_text((copy / "registry.py").read_text() + REGISTRATIONS)
    for name, edit in SECTIONS.items():
        file = copy / "config" / name
        file.write_text(file.read_text().replace(*edit))
    existing = [read_file(ROOT / f"config/{name}.yaml") for name in ("paper", "extensions")]
    subprocess.run(
        [sys.executable, "-c", SCRIPT],
        input=json.dumps([existing, {"experiments": {"e": NEW}}]).encode(),
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(copy.parent), str(ROOT / "tests")])},
        check=True,
    )
    names, memory = json.loads((project / "found.json").read_text())
    assert names == [list(plan_of(raw).jobs) for raw in existing]
    assert memory["information"] > 7000 > memory["ensemble"]

    # The model always says high. The first 10 rows of 40 are low, and it trains on the first 16.
    found = tables("results/e")
    risks = found["risks"][["loss", "train_risk", "test_risk"]]
    assert risks.values.tolist() == [["halved", 10 / 16 / 2, 10 / 40 / 2]] * 2
    assert found["information"]["mi"].tolist() == pytest.approx([0.03 * 2 * 3] * 16)
    bounds = found["bounds"].set_index("bound")
    assert bounds.loc["half", "value"] == 0.5
    assert bounds.loc["individual_mi", "value"] == pytest.approx(np.sqrt(0.18 / 2))
    assert bounds.loc["individual_mi", "estimator"] == "echo"
    assert bounds.loc["codebook", "loss"] == "halved"
    assert (project / "results/e/risk.png").exists()
