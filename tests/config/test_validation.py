import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from support import ROOT, TINY_GAUSSIAN, TINY_IRIS, config, plan_of

from slicebound.config import reference
from slicebound.config.load import read_file, validate
from slicebound.errors import InputError

SHIPPED = [*sorted(ROOT.glob("config/*.yaml")), ROOT / "docs/tutorial/loaves.yaml"]
WHOLE = {"data": {"name": "iris", "sampling": "all"}, "d": 5}


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (config(num_projection=2), r"e\.num_projection: .*nearest is num_projections"),
        (config(epochs=2), r"e\.epochs: .*belongs under train"),
        (config(sampling="all"), "belongs under data"),
        (config(projections=2), "nearest is num_projections"),
        (config(train=yaml.safe_load("{weight_decay: 0,1}")), r"e\.train: .*with a point"),
        (config(data="März.csv"), "{name: table, path: 'März.csv', target: COLUMN}"),
        (config(model="m.py:net"), "{name: custom, factory: 'm.py:net'}"),
        (config(train={"epoch": 2}), r"e\.train\.epoch: .*nearest is epochs"),
        (config(train={"quantizer": {"levels": 3, "rang": 1}}), "nearest is range"),
        (config(quantize={"levels": 3, "range": "fit"}), r"quantize\.range: must be auto or a"),
        (config(quantize={"levels": 3, "range": 0}), r"quantize\.range: must be auto or a"),
        (
            config(quantize={"levels": 3}, train={"quantizer": {"levels": 3, "range": "auto"}}),
            "must equal train.quantizer.range",
        ),
        (config(estimators=[{"name": "mine", "indexes": 2}]), "estimators.indexes.*is indices"),
        (config(estimators={"name": "mine", "lr": 2}), "lr: is not a known key; choose from"),
        (config(figures={"f": {"kind": "risk", "estimator": "a"}}), "nearest is estimators"),
        (config(data={"name": "iris", "dim": 3}), r"data\.dim: is not a known key"),
        (config(top={"sead": 1}), "sead: .*nearest is seed"),
        (config(data="Iris"), r"e\.data: 'Iris' is not a choice; the nearest is iris"),
        (config(data={"dim": 3}), r"data\.name: is missing; add it"),
        (config(data={"path": "a b.CSV", "target": "y"}), "is missing; add name: table"),
        (config(model={"factory": "m.py:net"}), r"model\.name: is missing; add name: custom"),
        (config(data={"name": "table", "path": "a"}), r"data\.target: is missing"),
        (config(top={"device": "gpu"}), "device: 'gpu' is not a choice"),
        (config(d=[5, 68]), r"e\.d: 68 is above D = 67"),
        (config(d=[67, "full"]), "lists 67 twice"),
        (config(d=[5, "5"]), r"e\.d: lists 5 twice"),
        (config(d=0), r"e\.d: must be a whole number from 1, or full"),
        (config(d=2.5), r"e\.d: must be a whole number"),
        (config(d="5, 10"), r"e\.d: .*in brackets"),
        (config(d=[]), r"e\.d: is empty"),
        (config(d=None), r"e\.d: is blank"),
        (config(n=1), r"e\.n: must be at least 2, not 1"),
        (config(n=None), r"e\.n: is missing"),
        (config(num_projections=True), "num_projections: must be a number, not true"),
        (config(train={"learning_rate": "fast"}), "learning_rate: must be a number, not 'fast'"),
        (config(train={"learning_rate": float("nan")}), "learning_rate: must be"),
        (config(train=[1]), r"e\.train: must be a section"),
        (config(name="../up"), "'../up' is not a plain word"),
        (config(name="two words"), "not a plain word"),
        (config(estimators=[{"name": "ksg", "label": "=1+1"}]), "label: .*not a plain word"),
        (config(estimators=["ksg", "ksg"]), "lists ksg twice"),
        (config(estimators="exact"), "exact has no formula for iris"),
        (config(runs_per_projection=31), "crossfit needs at least 32 runs"),
        (config(model="mean"), "iris has class labels"),
        (config(model="logistic", train={}), "two classes, and this data has 3"),
        (config(TINY_GAUSSIAN, model="mlp"), "needs the model mean"),
        (config(TINY_GAUSSIAN, quantize={"levels": 4}), "bounded loss"),
        (config(TINY_GAUSSIAN, train={"epochs": 3}), "takes no training settings"),
        (config(TINY_GAUSSIAN, data={"name": "gaussian_mean", "sigma": [1, 2]}), "sigma lists 2"),
        (config(TINY_GAUSSIAN, data="linear_regression", d=11), "10 rows cannot fit d = 11"),
        (config(certificate={"options": 9}), "add quantize"),
        (config(quantize={"levels": [2, 4]}, certificate={"options": 1}), "offers 2 certificates"),
        (config(data={"name": "iris", "sampling": "split"}, n=150), "leave some of the 150 rows"),
        (config(WHOLE, n=100), "all 150 rows"),
        (config(WHOLE, runs_per_projection=5), "trains once"),
        (config(WHOLE, estimators="ksg"), "estimators: .*sampling: all"),
        (config(WHOLE, data=WHOLE["data"] | {"standardize": True}), "void the certificate"),
        (config(runs_per_projection="1e12"), r"2,000,000,000 jobs.*raise limits\.jobs"),
        (config(num_projections=10**12), r"raise limits\.jobs"),
        (config(train={"epochs": 10**10}), r"hours.*train_ensemble for e d=.*raise limits\.hours"),
        (config(top={"limits": {"hours": 0.001}}), "the limit is 0.001"),
        (config(n=10**11), r"GB.*raise limits\.memory_gb"),
        (config(model={"name": "mlp", "hidden": [3200, 3200]}, d=1000), "kind: kronecker"),
    ],
)
def test_the_message_names_the_key_and_the_fix(project, raw, message):
    with pytest.raises(InputError, match=message) as caught:
        plan_of(raw)
    assert len(str(caught.value).splitlines()) <= 3


def test_the_limit_on_time_can_be_raised(project):
    plan = plan_of(config(train={"epochs": 10**10}, top={"limits": {"hours": 1e6}}))
    assert sum(job.seconds for job in plan.jobs.values()) > 1000 * 3600


def test_values_as_people_type_them_give_the_same_plan():
    typed = yaml.safe_load(
        "{data: iris, model: {name: mlp, hidden: 8}, d: '10', n: 3e1, num_projections: 2.0, "
        "runs_per_projection: '32', train: {epochs: 10, learning_rate: 1e-1, weight_decay: 0}}"
    )
    assert plan_of(config(typed, name=2024)).jobs.keys() == plan_of(config(TINY_IRIS)).jobs.keys()


def test_a_repeated_key_is_refused_with_its_lines(project):
    Path("c.yaml").write_text("experiments:\n  a: {d: 1}\n  a: {d: 2}\n")
    with pytest.raises(InputError, match="a: is set twice, on lines 2 and 3"):
        read_file(Path("c.yaml"))


@pytest.fixture(scope="module")
def editor_schema():
    schema = json.loads((ROOT / reference.SCHEMA).read_bytes())
    kind = jsonschema.validators.validator_for(schema)
    kind.check_schema(schema)
    return kind(schema)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_shipped_configs_pass_validation_and_the_editor_schema(editor_schema, path):
    raw = read_file(path)
    assert validate(raw).experiments.keys() == raw["experiments"].keys()
    editor_schema.validate(raw)


def test_generated_files_are_current():
    for path, text in reference.files().items():
        assert (ROOT / path).read_text(encoding="utf-8") == text, "run `make schema`"
