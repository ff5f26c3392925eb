"""The same module built in another process, as every job and every reader will build it.

Only another process shows what a file draws when it is imported, or takes from the clock or from
the order of a set.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from slicebound.errors import InputError
from slicebound.models.custom import state
from slicebound.models.custom.module import Blueprint, CustomNetwork
from slicebound.models.custom.trial import Trial
from slicebound.models.network import trainable
from slicebound.models.randomness import seeded
from slicebound.records import Array

ADVICE = (
    "Draw inside the factory, from the global random functions of torch, NumPy or Python, which "
    "are seeded there, or give your own generator a fixed seed."
)


@dataclass(frozen=True)
class Build:
    """What one process makes of a blueprint.

    Attributes:
        layout: the name and shape of each trainable parameter, in order.
        held: all else that the module holds.
        initial: the weights (D,) that one seed gives.
        outputs: those of the given weights on the given rows, (m, outputs).
    """

    layout: list[str]
    held: state.Snapshot
    initial: Array
    outputs: Array

    @classmethod
    def of(cls, network: CustomNetwork, weights: Array, x: Array) -> "Build":
        layout = [f"{name}{list(shape)}" for name, shape in network.shapes.items()]
        outputs = np.zeros(0)
        if network.size == len(weights):
            with seeded(0):
                # Were it to remember the first batch in a global, that batch must be another.
                network.plain(network.module(weights), x[len(x) // 2 :])
                outputs = network.plain(network.module(weights), x)
        initial = network.initial_weights(np.random.default_rng(0))
        return cls(layout, state.snapshot(network.fresh()), initial, outputs)


def check_layout(network: CustomNetwork) -> None:
    """Each run draws its own initialization, and must get the same parameters."""
    for seed in (1, 2, 3):
        with seeded(seed):
            shapes = [(name, one.shape) for name, one in trainable(network.factory()).items()]
        if shapes != list(network.shapes.items()):
            names = {name for name, _ in set(shapes) ^ set(network.shapes.items())}
            _refuse_layout(sorted(names) or list(network.shapes))


def check_builds(trial: Trial, another_process: bool) -> None:
    network, member = trial.network, trial.members[0]
    ours = Build.of(network, member.weights, trial.x)
    if another_process:
        theirs = _build_elsewhere(network.blueprint, member.weights, trial.x)
    else:
        theirs = Build.of(CustomNetwork(network.blueprint), member.weights, trial.x)
    if ours.layout != theirs.layout:
        _refuse_layout(
            [one or other for one, other in zip_longest(ours.layout, theirs.layout) if one != other]
        )
    changed = state.differences(ours.held, theirs.held)
    # A name or a time of creation may differ, since it changes no output.
    saved = network.template.state_dict()
    names = [name for name in changed if name in saved]
    moved = ~np.isclose(ours.initial, theirs.initial, equal_nan=True)
    ends = np.cumsum([shape.numel() for shape in network.shapes.values()])[:-1]
    pieces = zip(network.shapes, np.split(moved, ends), strict=True)
    names += [name for name, piece in pieces if piece.any()]
    if names or not member.matches(theirs.outputs):
        raise InputError(
            f"The factory does not build {state.listed(names or changed)} repeatably, so every job "
            f"would get another model. {ADVICE}"
        )


def _refuse_layout(names: list[str]) -> None:
    raise InputError(
        f"The parameters differ from build to build, in name, shape or order: {state.listed(names)}"
        ". Build the same layers in the same order every time."
    )


def _build_elsewhere(blueprint: Blueprint, weights: Array, x: Array) -> Build:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "build.npz")
        np.savez(path, blueprint=json.dumps(asdict(blueprint)), weights=weights, x=x)
        process = subprocess.run(
            [sys.executable, "-P", "-m", __name__, path],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if process.returncode:
            last = process.stderr.strip().rpartition("\n")[2]
            raise InputError(f"The model could not be built a second time: {last}")
        with np.load(path) as answer:
            layout, held = json.loads(answer["names"].item())
            return Build(layout, held, answer["initial"], answer["outputs"])


def _answer(path: str) -> None:
    with np.load(path) as request:
        fields = json.loads(request["blueprint"].item())
        blueprint = Blueprint(**fields | {"input_shape": tuple(fields["input_shape"])})
        build = Build.of(CustomNetwork(blueprint), request["weights"], request["x"])
    names = json.dumps([build.layout, build.held])
    np.savez(path, names=names, initial=build.initial, outputs=build.outputs)


if __name__ == "__main__":
    _answer(sys.argv[1])
