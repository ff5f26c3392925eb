"""`manifest.json`: how an experiment's results were made, and where their store is."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from slicebound.errors import InputError, StoreError
from slicebound.execution import loaded_code, typed_json
from slicebound.execution.runner import versions
from slicebound.figures.request import TablePart
from slicebound.plan.planned import Plan, PlannedExperiment
from slicebound.records import Arrays, Settings
from slicebound.results.summary.layout import Summary
from slicebound.store import artifact, claims
from slicebound.tables.cell import CellFiles

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class PublishedVariant:
    """One combination of a sweep: its tables, and the artifacts behind each of its cells."""

    part: TablePart
    cells: list[CellFiles]


@dataclass(frozen=True)
class Manifest:
    """The manifest in the results `folder`, as any release wrote it."""

    folder: Path
    entries: Settings

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            entries = json.loads((folder / MANIFEST).read_bytes())
            version = entries["format_version"]
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"{folder} is not an experiment's results folder: {error}") from error
        if version > artifact.FORMAT_VERSION:
            raise StoreError(f"{folder} was written by a newer slicebound. Upgrade to read it.")
        return cls(folder, entries)

    @property
    def name(self) -> str:
        return self.entries["experiment"]

    @property
    def project(self) -> Path:
        return (self.folder / self.entries["project_from_here"]).resolve()

    @property
    def variants(self) -> list[PublishedVariant]:
        settings = self.entries["config"]["experiments"][self.name]
        estimators, delta = settings["estimators"], (settings.get("certificate") or {}).get("delta")
        exact = [one["label"] or one["name"] for one in estimators if one["name"] == "exact"]
        return [
            PublishedVariant(
                TablePart(one["tables"], one["size"], exact, one.get("values", {}), delta),
                [typed_json.decode(CellFiles, cell) for cell in one["cells"]],
            )
            for one in self.entries.get("variants", [self.entries])
        ]

    def store(self) -> Path:
        """The store that moved with the folder. Falling back on the original is never silent."""
        nearby = (self.folder / self.entries["store_from_here"]).resolve()
        original = Path(self.entries["store"])
        if nearby.exists():
            return nearby
        # An archive's manifests name no original.
        if not (original.is_absolute() and original.exists()):
            raise StoreError(
                f"The store of {self.folder} is neither at {nearby} nor where it was when that "
                "was written. Pass store=..., or share results with `slicebound archive`."
            )
        warnings.warn(
            f"{self.folder} has moved, and has no store at {nearby}. Reading the original store, "
            f"{original}, which others may lack. Pass store=... to choose one, and share results "
            "with `slicebound archive`.",
            stacklevel=3,
        )
        return original

    def stored(self, store: Path, name: str) -> Arrays:
        """An artifact, if it is still the very one that the results were made from."""
        header, arrays = artifact.read(store / name)
        if header.checksum != self.entries["checksums"][name]:
            raise StoreError(f"{store / name} was replaced after {self.folder} was written. Rerun.")
        return arrays


def written(
    plan: Plan, name: str, folder: Path, headers: Mapping[str, artifact.Header], summary: Summary
) -> bytes:
    """The manifest of the experiment `name`, whose artifacts have these `headers`."""
    used: dict[str, set[str]] = {library: {version} for library, version in versions().items()}
    for header in headers.values():
        for library, version in header.provenance["versions"].items():
            used.setdefault(library, set()).add(version)
    loaded = {key: code for file in headers for key, code in plan.jobs[file].loaded_code.items()}
    entries = {
        "format_version": artifact.FORMAT_VERSION,
        "experiment": name,
        "config": plan.config | {"experiments": {name: plan.config["experiments"][name]}},
        "versions": {library: ", ".join(sorted(found)) for library, found in sorted(used.items())},
        "devices": sorted({header.provenance["device"] for header in headers.values()}),
        "store": str(plan.store.resolve()),
        "store_from_here": claims.relative_path(plan.store, folder),
        "project_from_here": claims.relative_path(Path.cwd(), folder),
        "user_files": {
            key: at for file in headers for key, at in plan.jobs[file].user_files.items()
        },
        "loaded_code": {
            code.key: loaded_code.with_late_imports(factory, code, plan.store).files
            for factory, code in loaded.items()
        },
        **_files_behind(plan.experiments[name]),
        "checksums": {file: header.checksum for file, header in headers.items()},
        "summary": typed_json.encode(summary),
    }
    return json.dumps(entries, indent=1, ensure_ascii=False).encode()


def _files_behind(experiment: PlannedExperiment) -> Settings:
    """Without a sweep, the one variant's entries stand at the top, as in the first release."""
    entries = typed_json.encode(experiment)
    if experiment.variants[0].values:
        return entries
    (only,) = entries.pop("variants")
    return {key: only[key] for key in only if key not in ("values", "settings")} | entries
