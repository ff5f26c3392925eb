"""Try the user's data, model or estimator before any job starts, and report its shape.

The planner runs this in a subprocess, with a request on standard input and the answer's path as
the argument, so that planning itself loads neither torch nor the user's code.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from slicebound import registry, seeding
from slicebound.data import dependence
from slicebound.data.categories import has_categories, unique_share
from slicebound.data.finite import Table
from slicebound.data.source import Source
from slicebound.data.synthetic.independence import check_independence
from slicebound.errors import InputError, SliceboundError
from slicebound.execution import devices, loaded_code, typed_json
from slicebound.models.adapted import Adapted
from slicebound.plan.probe import encoding
from slicebound.plan.probe.data_text import description
from slicebound.plan.request import Answer, Request
from slicebound.records import Settings
from slicebound.stages import prepare_data
from slicebound.usercode import functions

TRIAL_ROWS = 64
ENCODED_ROWS = 8


def answer(request: Request) -> Answer:
    with functions.workspace() as workspace:
        facts = PROBES[request.kind](request)
    parts = [request.part, request.data.part] if request.data else [request.part]
    factories = [part.options["factory"] for part in parts if "factory" in part.options]
    scopes = {factory: workspace.scope(factory) for factory in factories}
    return Answer(facts, {key: loaded_code.trace(scope) for key, scope in scopes.items() if scope})


def _cuda(request: Request) -> Settings:
    return {"obstacle": devices.obstacle()}


def _estimator(request: Request) -> Settings:
    functions.load_function(request.part.options["factory"])
    return {}


def _data(request: Request) -> Settings:
    law, reading = _read(request)
    if law.table is None:
        check_independence(law)
    rows = None if law.table is None else law.table.shape[0]
    facts = {"rows": rows, "input_shape": law.input_shape, "classes": law.classes} | reading
    if law.classes or request.part.options.get("reader", {}).get("task") == "language":
        return facts
    # Nothing that shapes the model may come from held-out rows.
    targets = law.targets[law.rows.training] if isinstance(law, Table) else law.targets
    if targets.min() == targets.max():
        raise InputError(f"The target is always {targets[0]:g}, so there is nothing to predict.")
    return facts | {"target_mean": targets.mean(), "target_spread": targets.std()}


def _features(request: Request) -> Settings:
    return asdict(encoding.tried(request, ENCODED_ROWS)[1])


def _model(request: Request) -> Settings:
    model = registry.build("model", request.part, tuple(request.input_shape), request.classes)
    findings = {}
    if request.data and isinstance(model, Adapted):
        return _adapted(model, _read(request.data)[0])
    if request.data is not None:
        from slicebound.models.custom.examination import examine

        law, _ = _read(request.data)
        points = law.draw([seeding.generator(0, "trial")], TRIAL_ROWS)[0]
        findings = asdict(examine(model, points))
    stack = None if findings.get("one_at_a_time") else model.stack
    sizes = {"size": model.size, "activations": model.activations, "products": model.products}
    return sizes | {"fits_kernel": bool(stack and stack.fits_kernel)} | findings


def _adapted(model: Any, law: Source) -> Settings:
    """Peft must agree with it before hours are spent, and not only at weights of 0."""
    assert law.table
    x = law.table.x
    model.verify_adapter(seeding.generator(0, "trial").normal(0, 0.01, model.size), x)
    activations, products = model.work_at(x)
    sizes = {"size": model.size, "activations": activations, "products": products}
    return sizes | {"one_at_a_time": True, "frozen": model.base.network.num_parameters()}


def _read(request: Request) -> tuple[Source, Settings]:
    """A law that gives its points exactly as it would in a job, and what to tell of reading it."""
    if request.kind == "source":
        return registry.build("source", request.part, 0, TRIAL_ROWS), {}
    if request.kind == "features":
        return encoding.tried(request, TRIAL_ROWS)[0], {}
    settings = typed_json.encode(request.part)
    # Only a table that is taken as a sample comes with this.
    counts_table = settings.pop("counts_table", None)
    spec = typed_json.decode(prepare_data.Spec, settings)
    dataset = prepare_data.read(spec)
    reading: Settings = {"notes": [description(dataset)], "warnings": [*dataset.notes]}
    if counts_table is not None:
        reading["warnings"] += dependence.warnings(dataset, spec.division, counts_table)
    reading |= {"has_categories": has_categories(dataset), "unique_share": unique_share(dataset)}
    reading["class_names"] = dataset.class_names
    law = Table(prepare_data.stored(spec, dataset), spec.division)
    tested = law.test_table.shape[0] if law.test_table else 0
    return law, reading | {"groups": len(law.rows.used), "test_rows": tested}


PROBES = {
    "cuda": _cuda,
    "estimator": _estimator,
    "dataset": _data,
    "source": _data,
    "features": _features,
    "model": _model,
}

if __name__ == "__main__":
    try:
        reply = typed_json.encode(answer(typed_json.decode(Request, json.load(sys.stdin))))
    except SliceboundError as error:
        reply = {"error": str(error)}
    Path(sys.argv[1]).write_text(json.dumps(reply), encoding="utf-8")
