"""Make a certificate's folder from one row of bounds.csv and the store. It needs no torch."""

import copy
import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from slicebound.certificates import draws, folder
from slicebound.certificates.conditions import tries
from slicebound.certificates.experiment import Owner, TrainedCertificate
from slicebound.certificates.report.edition import files_with_report
from slicebound.certificates.rule import rule_of
from slicebound.certificates.tuned import base_hashes
from slicebound.certificates.versions import installed
from slicebound.claims.families import Claim
from slicebound.claims.outcomes import confusion
from slicebound.config.data import Images
from slicebound.data.dataset import READING, Layout
from slicebound.execution import loaded_code, typed_json
from slicebound.execution.jobs import Job
from slicebound.execution.recipes import read_spec
from slicebound.features import encoder_files, probes
from slicebound.models.adapted import ADAPTER, naming_base
from slicebound.plan.planned import Plan
from slicebound.projections.subspace import Subspace
from slicebound.records import Arrays, Settings
from slicebound.results.folders import absolute
from slicebound.stages import aggregate_bounds, train_ensemble
from slicebound.store import artifact
from slicebound.store.layout import CERTIFIED, FACTORS, of_projection, prefixed, under
from slicebound.tables.bound import Evidence, claims_of
from slicebound.tables.cell import CellFiles, load_cell
from slicebound.tables.family import bounds_of, stored_arrays

CODE = "code"
ENCODER = "encoder"
# A job may have loaded these, and no number of a certificate depends on them.
UNRELATED = ("python", "h5py", "llvmlite")


def certificate_files(
    plan: Plan, name: str, row: pd.Series, further: folder.Files | None = None
) -> folder.Files:
    """The folder for a `certified` row of the experiment `name`, with its `variant` column.

    `further` files go into it too, and are hashed as the others are.
    """
    planned = plan.experiments[name].variants[int(row["variant"])]
    cells = [one for one in planned.cells if (one.d, one.n) == (row["d"], row["n"])]
    # A number may lose its last digit on the way through a CSV file.
    cell = min(cells, key=lambda one: abs((one.penalty or 0) - row["penalty"]))
    job = plan.jobs[cell.ensembles[0]]
    problem = read_spec(train_ensemble.Spec, job.recipe["settings"], job.user_files).problem
    jobs = [plan.jobs[file] for file in plan.behind([planned.tables])]
    trained_on = (plan.jobs[file] for file in plan.behind([job.name]))
    sources = {one.stage: one.name for one in reversed([*trained_on])}
    dataset = _read(plan, sources["dataset"]) if "dataset" in sources else {}
    code = Code(plan, [job, *(one for one in jobs if one.stage == "features")])
    settings = _portable(planned.settings, code)
    base = _base(settings, job)
    encoder, weights = (None, {}) if base else _encoder(settings, jobs)
    if problem.units:
        settings["data"] |= problem.loss.options
    facts = json.loads(dataset["facts"].tobytes()) if dataset else {}
    names = [one.decode() for one in dataset.get("class_names", ())]
    levels = None if pd.isna(row["levels"]) else int(row["levels"])
    claims, evidence = _evidence(plan, planned.tables, cell, row["bound"], levels)
    ensemble = _read(plan, job.name)
    encoded = under(CERTIFIED, _read(plan, sources["features"])) if "features" in sources else {}
    hashes, kept = _frozen({"model": under(CERTIFIED, ensemble), "encoder": encoded})
    certificate = TrainedCertificate(
        bound=row["bound"],
        value=claims[0].value,
        delta=settings["certificate"]["delta"],
        options=tries(row["bound"], settings) * len(planned.certificates),
        n=int(row["counted"]),
        errors=int(row["errors"]) if planned.classes else float(row["errors"]),
        nats=float(row["nats"]),
        flags=[flag for flag in row["flag"].split(";") if flag],
        claims=claims,
        baseline=evidence.rows.constant_risk,
        confusion=confusion(evidence.outcomes) if evidence.outcomes else None,
        error_scale=problem.loss.options.get("error_scale"),
        data_sha256=facts.get("sha256"),
        test_sha256=facts.get("test_sha256"),
        has_test_set="test_y" in dataset,
        training_rows=cell.n,
        seed=problem.seed,
        d=cell.d,
        levels=levels,
        projection=cell.projection,  # type: ignore[arg-type]
        input_shape=_input_shape(settings, dataset, planned.input_shape),
        feature_shape=tuple(planned.input_shape),
        class_names=tuple(names or map(str, range(planned.classes))),
        units=problem.units,
        layout=typed_json.decode(Layout, facts.get("layout")),
        reading=READING,
        encoder=encoder,
        frozen=hashes,
        base_files=base_hashes(base) if base else {},
        versions=_versions(plan, [job.name, *sources.values()]),
        experiment=settings,
        project=code.project,
    )
    stored = of_projection(ensemble, 0)
    scaling = {
        key: dataset.get(key, np.array([default]))
        for key, default in (("center", 0.0), ("scale", 1.0))
    }
    arrays = _model(certificate, stored, planned.size) | scaling | kept | _split(ensemble)
    scored = _read(plan, cell.evaluations[0]) if levels else ensemble
    run = under(CERTIFIED + (f"quantized_{levels}/" if levels else "trained/"), scored)
    arrays |= _probes(run) | prefixed("encoder_", _probes(encoded))
    held_out = folder.row_list(ensemble.get("held_out_rows"), dataset.get("places"))
    listed = {folder.HELD_OUT: held_out} if held_out else {}
    if base:
        made = {name: one.tobytes() for name, one in under(ADAPTER, run).items()}
        made = naming_base(made, settings["model"]["model"], settings["model"]["revision"])
        listed |= {ADAPTER + name: content for name, content in made.items()}
    carried: folder.Files = {**code.files, **weights, **listed, **(further or {})}
    # Only running an encoder shows such things as inputs that it merged.
    of_features = plan.stored_warnings(one.name for one in jobs if one.stage == "features")
    warnings = [*plan.experiments[name].doubts, *of_features]
    return files_with_report(certificate, arrays, carried, warnings, _paths(jobs))


def _paths(jobs: list[Job]) -> list[Path]:
    places = sorted({at for job in jobs for _, at in job.user_files.values()})
    return [*map(absolute, places), *map(Path, places)]


def _read(plan: Plan, name: str) -> Arrays:
    return artifact.read(plan.store / name)[1]


def _versions(plan: Plan, names: list[str]) -> dict[str, str]:
    """As the jobs had them, which may be long before this. The first job's come first."""
    versions = {"torch": installed("torch")}
    for name in reversed(names):
        versions |= artifact.read_header(plan.store / name).provenance["versions"]
    return {name: version for name, version in versions.items() if name not in UNRELATED}


def _frozen(owners: dict[Owner, Arrays]) -> tuple[dict[Owner, dict[str, str]], Arrays]:
    """The hashes of the numbers in custom code, and the numbers that were kept."""
    hashes = {}
    kept: Arrays = {}
    for owner, arrays in owners.items():
        if own := under("frozen/", arrays):
            hashes[owner] = json.loads(own.pop("hashes").tobytes())
            kept |= prefixed("frozen/", dict(sorted(own.items())))
    return hashes, kept


def _probes(arrays: Arrays) -> Arrays:
    return {name: arrays[name] for name in (probes.INPUTS, probes.OUTPUTS) if name in arrays}


def _split(ensemble: Arrays) -> Arrays:
    """A table's rows by their part, and the draws that show whether a machine draws alike."""
    rows = {
        "training_rows": of_projection(ensemble, 0).get("sample_rows", [None])[0],
        "held_out_rows": ensemble.get("held_out_rows"),
        "reserved_rows": ensemble.get(f"{CERTIFIED}reserved_rows"),
        "test_rows": ensemble.get("test_rows"),
    }
    kept = {name: one.astype(np.int32) for name, one in rows.items() if one is not None}
    return kept | {draws.WITNESS: draws.witness()}


def _evidence(
    plan: Plan, tables: str, files: CellFiles, name: str, levels: int | None
) -> tuple[tuple[Claim, ...], Evidence]:
    """What lies behind one row of bounds.csv, from the very code that made the row."""
    study = read_spec(aggregate_bounds.Spec, plan.jobs[tables].recipe["settings"], {}).study
    cell = load_cell(study, files, partial(_read, plan), stored_arrays(study))
    bound = next(
        one for one in bounds_of(cell) if (one.name, one.predictor.levels) == (name, levels)
    )
    assert bound.evidence
    return claims_of(cell, bound), bound.evidence


def _input_shape(settings: Settings, dataset: Arrays, generated: list[int]) -> tuple[int, ...]:
    """The stored table has no pixels where an encoder reads the pictures itself."""
    data = settings["data"]
    own = Images.model_validate(data).shape if data["name"] == "images" else None
    return own or (dataset["x"].shape[1:] if dataset else tuple(generated))


def _base(settings: Settings, job: Job) -> Path | None:
    """A pretrained model's folder. `settings` is changed to name it from anywhere, and for good."""
    model = settings["model"]
    for place in (Path(at) for kind, at in job.user_files.values() if kind == "encoder"):
        is_folder = Path(model["model"]).expanduser().is_dir()
        model |= {"model": str(absolute(place))} if is_folder else {"revision": place.name}
        return place
    return None


def _encoder(settings: Settings, jobs: list[Job]) -> tuple[str | None, dict[str, Path]]:
    """A pretrained encoder's name and files. `settings` is changed to name the folder's copy."""
    for job in jobs:
        for place in (at for kind, at in job.user_files.values() if kind == "encoder"):
            name = settings["features"]["model"]
            settings["features"] |= {"model": ENCODER, "revision": None}
            files = {
                f"{ENCODER}/{own}": one for own, one in encoder_files.named(Path(place)).items()
            }
            return Path(place).resolve().name if Path(name).expanduser().is_dir() else name, files
    return None, {}


def _model(certificate: TrainedCertificate, stored: Arrays, size: int) -> Arrays:
    """The weights of run 0, and what its kind of certificate needs beside them."""
    factors, offset = under(FACTORS, stored), stored.get("offset")
    subspace = Subspace(certificate.projection, factors, size, certificate.d, offset)
    run = {name: array[0] for name, array in stored.items()}
    if grid := certificate.grid:
        centers = grid.rounded(run["weights"])
        weights = subspace.certified_weights(centers.astype(run["weights"].dtype))
    else:
        weights = subspace.certified_weights(run["weights"]) + run.get("residual", 0)
    rule = rule_of(certificate.bound)
    drawn = prefixed(FACTORS, factors) | ({} if offset is None else {"offset": offset})
    return {"weights": weights} | rule.evidence(certificate, run) | (drawn if rule.price else {})


class Code:
    """The user's files that these jobs load or declare, laid out as they lie around the project."""

    def __init__(self, plan: Plan, jobs: list[Job]) -> None:
        places = []
        for job in jobs:
            places += [at for kind, at in job.user_files.values() if kind == "file"]
            if job.user_files:
                job.check_unchanged()
            for factory, code in job.loaded_code.items():
                places += [factory.rpartition(":")[0]]
                places += loaded_code.with_late_imports(factory, code, plan.store).files
        paths = [path for path in map(absolute, places) if path.is_file()]
        self.root = Path(os.path.commonpath([Path.cwd(), *paths]))
        self.files = {self.name(path): path for path in paths}
        self.project = self.name(Path.cwd()) if paths else "."

    def name(self, place: str | Path) -> str:
        return Path(CODE, absolute(place).relative_to(self.root)).as_posix()


def _portable(experiment: Settings, code: Code) -> Settings:
    """Without this machine's paths, and without what has no bearing on a certificate."""
    settings: Settings = copy.deepcopy(experiment) | {"estimators": [], "figures": {}}
    for section in (one for one in settings.values() if isinstance(one, dict)):
        for key in ("path", "test_path"):
            if section.get(key):
                section[key] = absolute(section[key]).name
        if "factory" in section:
            file, _, function = section["factory"].rpartition(":")
            section["factory"] = f"{code.name(file)}:{function}"
            section["files"] = [code.name(one) for one in section["files"]]
    return settings
