"""Users' modules: which are batched, which run one at a time, and which are refused."""

from pathlib import Path

import numpy as np
import pytest
import torch
from support import generators, random_subspace

from slicebound.errors import InputError
from slicebound.losses.zero_one import ZeroOne
from slicebound.models import mlp
from slicebound.models.custom import module as custom
from slicebound.models.custom.examination import examine
from slicebound.records import Points
from slicebound.training.descent import descend
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task

SPECIMENS = Path(__file__).with_name("specimens.py")
LOSS = ZeroOne().values
RECIPE = {"epochs": 2, "batch_size": 8, "learning_rate": 0.1}

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*is deprecated", "ignore:There is a performance drop"
)


def build(name, **options):
    options = {"tokens": name.startswith("tokens"), "conventions": 2} | options
    return custom.build((8,), 3, factory=f"{SPECIMENS}:{name}", **options)


def points(network, *shape):
    rng = np.random.default_rng(0)
    x = rng.integers(6, size=(*shape, 8)) if network.tokens else rng.normal(size=(*shape, 8))
    return Points.of(x, rng.integers(3, size=shape))


def examined(name, another_process=False):
    network = build(name)
    return examine(network, points(network, 32), another_process)


def trained(network, runs=2, **changes):
    """Weights (runs, D) and samples. With 17 points, each epoch ends on a batch of one."""
    samples = points(network, runs, 17)
    offset = network.initial_weights(np.random.default_rng(0))
    subspace = random_subspace(network.size, 10, offset=offset)
    task = Task(network, subspace, samples, generators(runs))
    return subspace.weights(descend(task, Recipe(**RECIPE | changes)).coordinates), samples


def assert_scored_as_members(network):
    weights, samples = trained(network)
    logits = network.logits(weights, samples)
    for run, own in enumerate(weights):
        member = network.module(own)
        with torch.no_grad():
            without_gradients = member(network.inputs(samples.x[run]))
        for outputs in (without_gradients, member(network.inputs(samples.x[run])).detach()):
            np.testing.assert_allclose(logits[:, run].T, outputs, atol=1e-4)
    network.verify(weights.__getitem__, samples, LOSS(network, weights, samples), LOSS)


@pytest.mark.parametrize(
    "name",
    [
        "additive_mask",
        "padding_mask",
        "attention_dropout",
        "dropout",
        "layer_used_twice",
        "tied_weights",
        "closure",
        "kept_activation",
        "old_weight_norm",
        "weight_norm",
        "frozen_batch_norm",
        "instance_norm",
        "unsaved_buffer",
        "numpy_features",
        "features_from_the_files_generator",
        "same_instance",
        "timestamp",
        "cached_positions",
        "call_counter",
        "lazy",
        "unused_parameter",
        "changes_its_input",
        "double",
        "insists_on_double",
        "squeezes",
        "discontinuous",
        "tokens",
        "tokens_padded",
    ],
)
def test_batched(name):
    assert not examined(name).one_at_a_time
    network = build(name)
    assert_scored_as_members(network)
    assert not network.one_at_a_time


@pytest.mark.parametrize("name", ["undefined_far_away", "unused_draw"])
def test_harmless_oddities_draw_no_remark(name):
    assert examined(name).notes == []


@pytest.mark.parametrize(
    "name",
    [
        "lstm",
        "tokens_packed_gru",
        "item",
        "branches",
        "parameters_in_a_list",
        "gradient_hook",
        "caches_its_weights",
        "merges_in_eval_mode",
        "python_layer_drop",
        "scripted",
        "tokens_max_norm",
        "tokens_sparse",
    ],
)
def test_one_at_a_time(name):
    findings = examined(name)
    assert findings.one_at_a_time
    assert "one at a time" in findings.notes[-1]
    assert_scored_as_members(build(name, one_at_a_time=True))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("batch_norm", r"'1' \(BatchNorm1d\).*running_mean.*LayerNorm"),
        ("batch_norm_without_statistics", "other points in its batch"),
        ("tracking_instance_norm", "'2.running_mean'"),
        ("spectral_norm", "_u'.*matrix_norm"),
        ("old_spectral_norm", "'1.weight_u'.*matrix_norm"),
        ("remembers_in_a_buffer", "'memory'.*void the bound"),
        ("remembers_in_an_attribute", "'seen'.*void the bound"),
        ("remembers_in_a_global", "global variable.*void the bound"),
        ("remembers_its_first_batch", "came before it, through 'center'"),
        ("anneals", "'gain'"),
        ("batch_statistics", "other points in its batch"),
        ("batch_maximum", "other points in its batch"),
        ("place_in_the_batch", "its place among them"),
        ("sequence_along_the_batch", "other points in its batch"),
        ("dropout_always_on", "changes from call to call"),
        ("seldom_random", "changes from call to call"),
        ("draws_at_its_first_call", "draws 'directions'"),
        ("unseeded_attribute", "'directions' repeatably"),
        ("unseeded_initialization", "'weight' repeatably"),
        ("random_width", "differ from build to build.*'spare.bias'"),
        ("complex_weights", "'weight' is complex"),
        ("too_few_outputs", r"returns \(6, 2\).*\(6, 3\)"),
        ("too_few_inputs", r"fails on a batch of shape \(6, 8\)"),
        ("embedding_of_floats", r"on line \d+ of specimens.py: .*set data.tokens"),
        ("no_weights", "no trainable parameters"),
        ("no_module", "returned int"),
        ("raises", r"raises failed on line \d+ of \w+\.py: ZeroDivisionError"),
    ],
)
def test_refused(name, message):
    with pytest.raises(InputError, match=message):
        examined(name)


def test_a_module_that_differs_between_processes_is_refused():
    with pytest.raises(InputError, match="'gain' repeatably"):
        examined("from_the_process", another_process=True)


def test_the_factory_is_told_the_shapes_and_frozen_layers_are_no_weights(project):
    Path("net.py").write_text(
        "from torch import nn\n"
        "def make(classes, input_shape):\n"
        "    first = nn.Linear(input_shape[0], 9).requires_grad_(False)\n"
        "    return nn.Sequential(first, nn.Linear(9, classes))\n"
    )
    assert custom.build((4,), 3, factory="net.py:make").size == 30


@pytest.mark.parametrize("name", ["layer_used_twice", "tokens_padded", "squeezes"])
def test_both_paths_train_to_the_same_weights(name):
    together, alone = (trained(build(name, one_at_a_time=way))[0] for way in (False, True))
    np.testing.assert_allclose(together, alone, atol=1e-4)


def test_training_starts_again_one_at_a_time_if_vmap_fails_late():
    assert not examined("branches_late").one_at_a_time
    with pytest.warns(RuntimeWarning, match="one at a time"):
        late, _ = trained(build("branches_late"), epochs=10)
    assert np.array_equal(late, trained(build("branches_late", one_at_a_time=True), epochs=10)[0])


def test_scoring_turns_to_one_at_a_time_if_vmap_fails():
    weights, samples = trained(alone := build("lstm", one_at_a_time=True))
    with pytest.warns(RuntimeWarning, match="one at a time"):
        logits = build("lstm").logits(weights, samples)
    assert np.array_equal(logits, alone.logits(weights, samples))


def test_draws_from_python_are_seeded_in_training():
    first, again = (trained(build("python_layer_drop", one_at_a_time=True))[0] for _ in range(2))
    assert np.array_equal(first, again)


def test_a_diverged_member_that_cannot_run_is_wrong_everywhere():
    network = build("item", one_at_a_time=True)
    assert LOSS(network, np.full((1, network.size), np.nan), points(network, 9)).all()


def test_the_padding_row_stays_zero_except_in_ensembles_stored_with_it_free():
    weights = np.ones(build("tokens_padded").size)
    table = build("tokens_padded").module(weights).embed.weight
    assert table.tolist() == [[0, 0]] + 5 * [[1, 1]]
    assert build("tokens_padded", conventions=1).module(weights).embed.weight.all()


@pytest.mark.filterwarnings("ignore:The model's members")
@pytest.mark.parametrize(("run", "token"), [(0, 6), (1, -1)])
def test_a_token_out_of_range_never_reads_another_members_table(run, token):
    network = build("tokens")
    x = points(network, 2, 4).x
    x[run, 0, 0] = token
    with pytest.raises(InputError, match=f"Its tokens run from.* {token}"):
        network.logits(np.ones((2, network.size)), Points.of(x, np.zeros((2, 4), int)))


def test_members_of_a_factory_with_one_instance_are_separate():
    network = build("same_instance")
    zeros, _ = network.module(np.zeros(network.size)), network.module(np.ones(network.size))
    assert not zeros[0].weight.any()


def test_a_member_leaves_fused_attention_on_for_other_modules():
    network = build("additive_mask")
    member = network.module(np.zeros(network.size))
    member(torch.zeros(2, 8))
    with pytest.raises(AssertionError):
        member.blocks(torch.zeros(2, 2, 5))
    assert torch.backends.mha.get_fastpath_enabled()


def test_one_wrong_loss_stops_a_job():
    network = mlp.build((8,), 3, [5])
    weights, samples = trained(network)
    losses = LOSS(network, weights, samples)
    losses[-1, 3] ^= 1
    with pytest.raises(InputError, match="at 1 of 17 training points"):
        network.verify(weights.__getitem__, samples, losses, LOSS)


@pytest.mark.parametrize("name", ["batch_norm_without_statistics", "dropout_always_on"])
def test_a_job_catches_what_an_examination_missed(name):
    network = build(name)
    weights = np.random.default_rng(0).normal(size=(2, network.size))
    samples = points(network, 2, 400)
    with pytest.raises(InputError, match="rebuilt as a plain torch module"):
        network.verify(weights.__getitem__, samples, LOSS(network, weights, samples), LOSS)


def test_ties_and_diverged_runs_stop_no_job():
    network = mlp.build((8,), 3, [])
    samples = points(network, 2, 17)
    tied = np.concatenate([np.ones(24), [1, 1 + 1e-7, 1]])
    weights = np.stack([tied, np.full(27, np.nan)])
    for losses in (np.zeros((2, 17)), np.ones((2, 17))):
        network.verify(weights.__getitem__, samples, losses, LOSS)
    weights[0, -2] = 1.1
    with pytest.raises(InputError):
        network.verify(weights.__getitem__, samples, np.zeros((2, 17)), LOSS)
