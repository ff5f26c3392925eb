"""A new part is a module, a registration and a config section, and changes no existing digest."""

import json
import os
import shutil
import subprocess
import sys

from support import ROOT, TINY_IRIS, config, plan_of, tables

from slicebound.config.load import read_file
from slicebound.store import fingerprint

MODULES = {
    "stages/count_rows.py": """
from dataclasses import dataclass

@dataclass(frozen=True)
class Spec:
    dataset: str

def run(spec, context):
    return {"rows": len(context.read(spec.dataset)["y"])}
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
    "sampling/again.py": "from slicebound.sampling.iid import Independent as build",
    "training/lazy.py": "from slicebound.training.learners.mean import build",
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
PARTS["loss"]["halved"] = "slicebound.losses.halved"
PARTS["sampling"]["again"] = "slicebound.sampling.again"
PARTS["learner"]["lazy"] = "slicebound.training.lazy"
PARTS["bounds"]["half"] = "slicebound.tables.half_bounds"
"""
SECTION = """
Bundled.loss = property(lambda self: Selection("halved" if self.name == "wine" else "zero_one"))
"""
SCRIPT = """
import json, sys
from pathlib import Path
from support import compute_missing, plan_of, publish

existing, new = json.load(sys.stdin)
plan = plan_of(new)
compute_missing(plan, figures=True)
publish(plan, "e", Path("results/e"))
Path("names.json").write_text(json.dumps([list(plan_of(raw).jobs) for raw in existing]))
"""


def test_new_parts_work_and_leave_every_digest_as_it_was(project):
    copy = shutil.copytree(fingerprint.PACKAGE, project / "src/slicebound")
    for name, text in MODULES.items():
        (copy / name).write_text(text)
    for name, text in (("registry.py", REGISTRATIONS), ("config/data.py", SECTION)):
        (copy / name).write_text((copy / name).read_text() + text)
    existing = [read_file(ROOT / f"config/{name}.yaml") for name in ("paper", "extensions")]
    new = config(TINY_IRIS, data="wine", num_projections=1, quantize={"levels": 4})
    subprocess.run(
        [sys.executable, "-c", SCRIPT],
        input=json.dumps([existing, new]).encode(),
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(copy.parent), str(ROOT / "tests")])},
        check=True,
    )
    names = json.loads((project / "names.json").read_text())
    assert names == [list(plan_of(raw).jobs) for raw in existing]

    bounds = tables("results/e")["bounds"]
    assert set(bounds["loss"]) == {"halved"}
    assert {"half", "individual_mi", "codebook"} <= set(bounds["bound"])
    assert tables("results/e")["risks"]["test_risk"].between(0, 0.5, "right").all()
    assert (project / "results/e/risk.png").exists()
