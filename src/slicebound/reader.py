"""Open a stored ensemble, to try your own ideas on it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slicebound.config.sweep import is_text_of
from slicebound.data.text import unpacked
from slicebound.errors import InputError
from slicebound.execution.jobs import UserFiles, changed_files
from slicebound.execution.loaded_code import LoadedCode
from slicebound.execution.recipes import read_spec
from slicebound.models.model import Model
from slicebound.models.posterior import Posterior
from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Arrays, Points, Settings
from slicebound.results.manifest import Manifest, PublishedVariant
from slicebound.stages import evaluate_ensemble, train_ensemble
from slicebound.stages.problem import Problem
from slicebound.store import artifact
from slicebound.store.layout import EXTRAS, join_shards, under
from slicebound.tables.cell import CellFiles
from slicebound.training.quantizer import Grid, Range
from slicebound.usercode import functions

__all__ = ["Posterior", "StoredEnsemble", "read_ensemble"]


@dataclass(frozen=True, repr=False)
class StoredEnsemble:
    """All runs of one projection.

    Attributes:
        weights: w′, of shape (runs, d).
        samples: the training samples; `.x` is (runs, n, ...) and `.y` is (runs, n).
        train_loss: the reported loss at each training point, (runs, n).
        fresh_loss: the same at one fresh point for each, or None.
        test_risk, diverged: one value for each run.
        residual: under a penalty, the weights' part off the subspace, (runs, D).
        dataset: a table's stored arrays, with its names and the `center` and `scale` applied.
        posterior: each run's Gaussian Q, of which `weights` is the one draw, or None if the learner
            is deterministic.
    """

    weights: Array
    samples: Points
    train_loss: Array
    fresh_loss: Array | None
    test_risk: Array
    diverged: Array
    residual: Array | None
    subspace: Subspace
    model: Model
    grids: dict[int, Range] = field(default_factory=dict)
    dataset: Arrays = field(default_factory=dict)
    posterior: Posterior | None = None
    results: Path = Path()

    @property
    def text(self) -> tuple[str, ...] | None:
        """The free text of each of the table's rows, if `data.text` names a column."""
        return unpacked("text", self.dataset)

    @property
    def test_text(self) -> tuple[str, ...] | None:
        """The same for the test file."""
        return unpacked("test_text", self.dataset)

    def full_weights(self, run: int, levels: int | None = None) -> Array:
        """A member's D weights: as trained, or quantized to one of the experiment's `levels`."""
        if levels is None:
            weights = self.subspace.weights(self.weights[run])
            return weights if self.residual is None else weights + self.residual[run]
        if levels not in self.grids:
            raise InputError(f"No grid has {levels} levels; there are {sorted(self.grids)}.")
        centers = Grid(levels, self.grids[levels]).rounded(self.weights[run])
        return self.subspace.weights(centers.astype(self.model.dtype))

    def member(self, run: int, levels: int | None = None) -> Any:
        """A member as a torch.nn.Module, in eval mode. For the certified one, see `certified`."""
        return self.model.module(self.full_weights(run, levels))

    def certified(self) -> Any:
        """The model of the experiment's best certificate, with its scaling and class names.

        That is often not `member(0)`, which is not quantized. `slicebound.load_model` gives the
        same model without a store.
        """
        from slicebound.certificates import folder, model, parts

        opened = folder.read(self.results)
        best = parts.Parts(opened, run_code=True).certificate
        if not np.allclose(opened.arrays["weights"], self.full_weights(0, best.levels), atol=1e-6):
            raise InputError(
                f"The best certificate is of another ensemble, at d = {best.d} and n = "
                f"{best.training_rows}. slicebound.load_model({str(self.results)!r}) gives it."
            )
        return model.load_model(opened, run_code=True)


def read_ensemble(
    results: str | Path,
    d: int | str,
    n: int,
    projection: int = 0,
    *,
    penalty: float | None = None,
    sweep: Mapping[str, Any] | None = None,
    store: str | Path | None = None,
) -> StoredEnsemble:
    """Read one ensemble of the experiment whose results folder is `results`.

    `sweep` gives the value of each swept key, as in `{"model.hidden": [16]}`. `store` is only
    needed if it has moved. A custom model or sampler is loaded from your file, which must still be
    as it was.
    """
    folder = Path(results)
    manifest = Manifest.read(folder)
    root, project = Path(store) if store else manifest.store(), manifest.project
    read = partial(manifest.stored, root)
    variant = _variant(manifest.variants, sweep or {})
    cell = _cell(variant, variant.part.size if d == "full" else d, n, penalty)

    def settings(name: str) -> Settings:
        return artifact.read_header(root / name).recipe["settings"]

    user_code = _user_code(manifest.entries, project, settings(cell.ensembles[0]))
    specs = {
        name: read_spec(train_ensemble.Spec, settings(name), user_code) for name in cell.ensembles
    }
    names = [name for name, spec in specs.items() if projection in range(*spec.projections)]
    if not names:
        count = max(spec.projections[1] for spec in specs.values())
        raise InputError(f"There is no projection {projection}; they run from 0 to {count - 1}.")
    with functions.workspace(project):
        problem = Problem(specs[names[0]].problem, read)
    stored = join_shards([read(name) for name in names], projection)
    grids = [
        read_spec(evaluate_ensemble.Spec, settings(name), user_code).grids
        for name in cell.evaluations[:1]
    ]
    return StoredEnsemble(
        stored["weights"],
        problem.samples(projection, np.arange(len(stored["weights"])), stored),
        stored["train_loss"],
        stored.get("fresh_loss"),
        stored["test_risk"],
        stored["diverged"],
        stored.get("residual"),
        problem.subspace(stored),
        problem.model,
        dict(*grids),
        read(problem.spec.dataset) if problem.spec.dataset else {},
        Posterior.stored_in(under(EXTRAS, stored)),
        folder.resolve(),
    )


def _variant(variants: list[PublishedVariant], sweep: Mapping[str, Any]) -> PublishedVariant:
    found = [
        one
        for one in variants
        if all(is_text_of(one.part.values.get(key), value) for key, value in sweep.items())
    ]
    if len(found) == 1:
        return found[0]
    if not variants[0].part.values:
        raise InputError("This experiment has no sweep; remove the argument `sweep`.")
    choices = "; ".join(
        f"{key} from {', '.join(dict.fromkeys(one.part.values[key] for one in variants))}"
        for key in variants[0].part.values
    )
    raise InputError(f"Choose one combination of the sweep with sweep={{key: value}}: {choices}.")


def _cell(variant: PublishedVariant, d: int | str, n: int, penalty: float | None) -> CellFiles:
    cells: dict[tuple[object, ...], CellFiles] = {
        (cell.d, cell.n, cell.penalty): cell for cell in variant.cells
    }
    if (d, n, penalty) not in cells:
        raise InputError(
            f"There is no cell with (d, n, penalty) = {(d, n, penalty)}; there are {list(cells)}."
        )
    return cells[d, n, penalty]


def _user_code(manifest: Settings, project: Path, problem: Settings) -> UserFiles:
    files = {
        content: [kind, str(project / location)]
        for content, (kind, location) in manifest["user_files"].items()
        if content in json.dumps(problem)
    }
    changed = changed_files(files)
    for key, hashes in manifest.get("loaded_code", {}).items():
        if key in json.dumps(problem):
            changed += LoadedCode(key, hashes).changed(project)
    if changed:
        raise InputError(f"{changed[0]} has changed since training. Restore it, or rerun.")
    return files
