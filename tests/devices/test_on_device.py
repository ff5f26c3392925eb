"""Everything that can take a GPU, against the CPU. Without one, test_emulated.py runs these."""

import json
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from cuda_agreement import CHECKS, difference, passes
from cuda_cases import BRIEFLY, CASES, Case, made_up
from support import config, run_here

from slicebound import registry
from slicebound.errors import JobWarning
from slicebound.execution import devices
from slicebound.features import custom as custom_encoder
from slicebound.features.encoder import features
from slicebound.kernels import availability
from slicebound.models.custom import module as custom
from slicebound.reader import read_ensemble
from slicebound.records import Selection

HABITS = Path(__file__).with_name("habits.py")
SPECIMENS = Path(__file__).parents[1] / "models/specimens.py"
BATCHED = """additive_mask padding_mask layer_used_twice tied_weights closure kept_activation
    weight_norm frozen_batch_norm instance_norm unsaved_buffer numpy_features
    features_from_the_files_generator same_instance cached_positions call_counter lazy
    unused_parameter changes_its_input double insists_on_double squeezes tokens tokens_padded"""
# old_weight_norm is left out: torch cannot move it to a device whose tensors are a subclass.
ALONE = """lstm item branches parameters_in_a_list caches_its_weights merges_in_eval_mode
    python_layer_drop tokens_max_norm tokens_packed_gru"""

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*is deprecated", "error::slicebound.errors.JobWarning"
)


@pytest.fixture(autouse=True)
def nothing_to_compile():
    with availability.allowed(False):
        yield


def case_of(file, name, one_at_a_time=False):
    table, tokens = made_up((8,), 3), name.startswith("tokens")
    if tokens:
        table["x"] = np.random.default_rng(0).integers(6, size=table["x"].shape)
    options = {"tokens": tokens, "conventions": 2, "one_at_a_time": one_at_a_time}
    model = Selection("custom", {"factory": f"{file}:{name}"} | options)
    return Case(model, BRIEFLY | {"epochs": 1}, table=table, n=33, offset=True, runs=2)


def assert_as_on_the_cpu(case, device):
    on_cpu, there = case.ensemble("cpu"), case.ensemble(device)
    assert difference(on_cpu["weights"], there["weights"]) < 2e-3
    assert (on_cpu["train_loss"] != there["train_loss"]).sum() <= 1


def test_the_checks_cover_every_learner_and_model():
    """Fine-tuning needs more libraries than those checks may, and has `test_fine_tuning`."""
    learners, models = registry.PARTS["learner"].keys(), registry.PARTS["model"].keys()
    assert {case.learner for case in CASES.values()} == learners - {"tuning"}
    assert {case.model.name for case in CASES.values()} == models - {"pretrained"}


@pytest.mark.parametrize("name", CHECKS)
def test_the_device_computes_what_the_cpu_does(device, name):
    assert passes(name, device)


def test_the_emulation_refuses_what_cuda_does(device):
    there = torch.ones(2, 2, device=device)
    for slip in (
        there.numpy,
        lambda: there + torch.ones(2),
        lambda: torch.ones(2, 2)[there.long()],
        lambda: there.long() @ there.long(),
    ):
        with pytest.raises((RuntimeError, TypeError)):
            slip()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["mlp, penalty", "convnet", "custom, attention", "posterior, full"]
)
def test_longer_training_reads_no_more_from_the_device(device, calls, name):
    reads = []
    for epochs in (1, 2):
        calls.clear()
        replace(CASES[name], train=CASES[name].train | {"epochs": epochs}).ensemble(device)
        reads.append(calls["read"])
    assert reads[0] == reads[1] > 0


@pytest.mark.parametrize("name", ["mlp", "mlp, regression", "custom, LSTM"])
def test_scoring_runs_on_the_device(device, calls, name):
    problem = CASES[name].problem()
    assert problem.use(device) == device
    calls.clear()
    weights = problem.model.initial_weights(np.random.default_rng(0))[None]
    problem.model.outputs(weights, problem.law.table)
    assert calls["bmm"] + calls["addmm"] + calls["mm"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "one_at_a_time"),
    [
        ("nested_attributes", False),
        ("unregistered_layer", False),
        ("writes_into_zeros", True),
        ("puts_itself_on_the_gpu", False),
    ],
)
def test_a_module_written_for_one_device_runs_on_both(device, name, one_at_a_time):
    assert_as_on_the_cpu(case_of(HABITS, name, one_at_a_time), device)


def test_plain_attributes_move_once_and_a_shared_list_is_left_alone(device):
    network = case_of(HABITS, "nested_attributes").problem().model
    module = network.for_training(torch.empty(0, device=device))
    assert module.parts["mix"][0][0].device.type == module.shifts[0].device.type == device
    assert network.fresh().shifts[0].device.type == "cpu"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause"),
    [("through_numpy", "fails on the GPU"), ("keeps_a_view_of_its_weights", "other outputs")],
)
def test_a_module_that_cannot_work_there_stays_on_the_cpu(device, name, cause):
    case = case_of(HABITS, name, one_at_a_time=True)
    with pytest.warns(JobWarning, match=f"ran on the CPU, since the model.*{cause}"):
        stored = case.ensemble(device)
    assert np.array_equal(stored["weights"], case.ensemble("cpu")["weights"])


def test_attention_under_vmap_may_take_no_fused_kernel(device):
    network = custom.build(
        (8,), 3, factory=f"{HABITS}:reports_its_attention_kernels", conventions=2
    )
    weights = torch.zeros(2, network.size, device=device)
    module = network.for_training(weights)
    network.forward(module, weights, torch.ones(2, 4, 8, device=device))
    assert not module.seen
    module(torch.ones(4, 8, device=device))
    assert module.seen


def test_tf32_is_off_whatever_the_users_code_asked_for(device):
    torch.set_float32_matmul_precision("high")
    torch.backends.fp32_precision = "tf32"
    CASES["convnet"].problem().use(device)
    assert not torch.backends.cudnn.allow_tf32
    assert not torch.backends.cuda.matmul.allow_tf32


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nested_attributes", "puts_itself_on_the_gpu", "through_numpy"])
def test_a_custom_encoder(device, name):
    x = made_up((8,), 3)["x"]
    expected = features(custom_encoder.build(factory=f"{HABITS}:{name}"), x)
    warning = pytest.warns(JobWarning, match="encoder fails on the GPU")
    with warning if name == "through_numpy" else nullcontext():
        found = features(custom_encoder.build(device, factory=f"{HABITS}:{name}"), x)
    assert difference(expected, found) < 5e-5


@pytest.mark.slow
@pytest.mark.parametrize("name", [*BATCHED.split(), *ALONE.split()])
def test_every_accepted_specimen(device, name):
    assert_as_on_the_cpu(case_of(SPECIMENS, name, name in ALONE.split()), device)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dropout", "attention_dropout", "unused_draw"])
def test_a_random_module_repeats_itself(device, name):
    first, second = (case_of(SPECIMENS, name).ensemble(device)["weights"] for _ in range(2))
    assert difference(first, second) < 2e-3


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["text", "vit", "resnet"])
def test_a_pretrained_encoder(device, tmp_path, kind):
    from features.encoders import save_image_encoder, save_text_encoder

    from slicebound.features import pretrained

    if kind == "text":
        save_text_encoder(tmp_path)
        batch = ["the red cat", "dog", "a bird"]
    else:
        save_image_encoder(tmp_path, kind)
        batch = np.random.default_rng(0).random((3, 3, 12, 12))
    expected, found = (pretrained.build(one, model=str(tmp_path))(batch) for one in ("cpu", device))
    assert difference(expected, found) < 5e-5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "model", "train"),
    [
        ("llama", {}, {}),
        ("gpt2", {}, {"posterior": {}, "epochs": 2}),
        ("bert", {"prompt": "{text} {mask}", "words": {"cat": "good", "dog": "bad"}}, {}),
    ],
)
def test_fine_tuning(device, family, model, train, project, monkeypatch):
    from tuning import tiny

    tiny.write_texts(Path("a.csv"), 32)
    data = {"name": "table", "path": "a.csv", "text": "text", "sampling": "all"}
    data |= {"task": "language"} if family == "llama" else {"target": "animal"}
    model = {"name": "pretrained", "model": str(tiny.save("base", family))} | model
    own = {"data": data, "model": model, "d": 8, "train": train}
    run_here(config(own, top={"device": "cpu", "store": "cpu"}), monkeypatch)
    expected = read_ensemble("results/e", 8, 32)
    if device != "cuda":
        monkeypatch.setattr(
            devices, "held", lambda wanted: nullcontext(("cpu" if wanted == "cpu" else device, []))
        )
    run_here(config(own, top={"device": "cuda"}), monkeypatch)
    found = read_ensemble("results/e", 8, 32)
    assert device in json.loads(Path("results/e/manifest.json").read_text())["devices"]
    assert difference(expected.weights, found.weights) < 2e-3
    assert np.abs(expected.train_loss.astype(float) - found.train_loss).mean() < 0.04


@pytest.mark.slow
def test_a_whole_experiment_gives_the_cpus_tables(device, project, monkeypatch):
    estimators = ["crossfit", {"name": "mine", "indices": 1, "epochs": 3, "gpu": True}]
    changes = {"train": {"epochs": 3, "penalty": 1}, "quantize": {"levels": [4]}}
    changes |= {"estimators": estimators, "num_projections": 1}
    expected = run_here(config(top={"device": "cpu", "store": "cpu"}, **changes), monkeypatch)
    monkeypatch.setattr("slicebound.plan.gpu_costs.WORTH_A_GPU_SECONDS", 0)
    if device != "cuda":
        monkeypatch.setattr(
            devices, "held", lambda wanted: nullcontext(("cpu" if wanted == "cpu" else device, []))
        )
    found = run_here(config(top={"device": "cuda"}, **changes), monkeypatch)
    assert json.loads(Path("results/e/manifest.json").read_text())["devices"] == ["cpu", device]
    pd.testing.assert_frame_equal(found["risks"], expected["risks"], atol=0.01)
    np.testing.assert_allclose(found["information"].mi, expected["information"].mi, atol=0.02)
