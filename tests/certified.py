"""Small tables with certificates, and ways to alter a certificate's folder."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import config, run_here

from slicebound.certificates import folder
from slicebound.execution import typed_json
from slicebound.plan.probe import answers as probe

FOLDER = Path("results/e/certificate")
HOLDOUT = {
    "data": {"name": "table", "path": "rows.csv", "target": "kind", "sampling": "all"},
    "model": {"name": "mlp", "hidden": []},
    "d": "full",
    "train": {"epochs": 10},
    "certificate": {"options": 1, "holdout": 0.4},
}
OCCAM = {"d": 4, "quantize": {"levels": 9, "range": 4}}


def table(rows=300, seed=0, names=("no", "yes")):
    """Two noisy measurements in units far from 1, and a column of categories."""
    rng = np.random.default_rng(seed)
    y = rng.integers(len(names), size=rows)
    return pd.DataFrame(
        {
            "mass": (500 + 40 * (3 * y + rng.standard_normal(rows))).round(3),
            "color": rng.choice(["red", "green", "blue"], rows),
            "kind": np.array(names)[y],
            "width": (0.01 * (y + rng.standard_normal(rows))).round(6),
        }
    )


def _build_here(blueprint, weights, x):
    """The second build of a user's model, which otherwise gets an interpreter of its own."""
    from slicebound.models.custom import module, twin

    return twin.Build.of(module.CustomNetwork(blueprint), weights, x)


def probe_here(monkeypatch):
    """Planning reads the data in this process, which spares each plan a new interpreter."""

    def ask(request):
        with pytest.MonkeyPatch.context() as patch:
            if request.kind == "model" and request.data:
                patch.setattr("slicebound.models.custom.twin._build_elsewhere", _build_here)
            answer = probe.answer(typed_json.decode(probe.Request, typed_json.encode(request)))
        return typed_json.decode(probe.Answer, json.loads(json.dumps(typed_json.encode(answer))))

    monkeypatch.setattr("slicebound.plan.probing.ask", ask)


def run(monkeypatch, data=None, top=None, **changes):
    """The certified rows of bounds.csv, by name."""
    raw = config(HOLDOUT, top=top, data=HOLDOUT["data"] | (data or {}), **changes)
    bounds = run_here(raw, monkeypatch)["bounds"]
    return bounds[bounds["guarantee"] == "certified"].set_index("bound")


def summary():
    return " ".join(Path("results/e/summary.txt").read_text().split())


def record(place=FOLDER):
    return json.loads(Path(place, "certificate.json").read_text())


def forge(place=FOLDER, arrays=None, **changes):
    """Alter a folder as a forger would, with every hash made right again."""
    fields = record(place) | changes
    del fields["checksum"]
    if arrays:
        np.savez(Path(place, "model.npz"), **dict(np.load(Path(place, "model.npz"))) | arrays)
        fields["files"]["model.npz"] = folder.file_sha256(Path(place, "model.npz"))
    Path(place, "certificate.json").write_bytes(folder.sealed(fields))
