"""The files that lie directly in the results folder: tables and figures across experiments.

That folder is not ours alone, so an index lists what we wrote there, and no other file is touched.
"""

import hashlib
import json
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from slicebound.plan.planned import Plan
from slicebound.store import artifact, claims
from slicebound.tables.joined import stacked

INDEX = "experiments.json"
TABLES = ("risks.csv", "information.csv", "bounds.csv")


@dataclass(frozen=True)
class Index:
    """What the files were made from.

    Attributes:
        experiments: the checksum of each experiment's own tables, in the config's order.
        files: the SHA-256 of each file that we wrote.
        figures: the artifact with the figures across experiments, if there are any.
    """

    experiments: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    figures: str | None = None

    @classmethod
    def read(cls, results: Path) -> "Index":
        """An empty one if there is none, or if the file of that name is somebody else's."""
        try:
            return cls(**json.loads((results / INDEX).read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()


def publish(plan: Plan, results: Path) -> list[str]:
    """After every experiment of the plan is published. Returns warnings."""
    files = {
        table: stacked(
            [
                ({"experiment": name}, (results / name / table).read_bytes())
                for name in plan.experiments
            ],
            first=["experiment"],
        )
        for table in TABLES
    }
    warnings = []
    if plan.figures:
        header, figures = artifact.read(plan.store / plan.figures)
        files |= {name: array.tobytes() for name, array in figures.items()}
        warnings += header.provenance["warnings"]
    for name in files.keys() & plan.experiments.keys():
        warnings.append(f"{results / name} is an experiment's folder, so that file is left out.")
        del files[name]
    _remove(results, Index.read(results))
    index = Index(
        {name: _tables_checksum(results / name) for name in plan.experiments},
        {name: _checksum(content) for name, content in files.items()},
        plan.figures,
    )
    # The index comes first, so that a file is known for ours even if we are killed.
    for name, content in {INDEX: json.dumps(asdict(index), indent=1).encode(), **files}.items():
        path = results / name
        if path.exists():
            kept = path.rename(path.with_stem(f"{path.stem}.kept-{uuid.uuid4().hex[:8]}"))
            warnings.append(f"{path} was not written by slicebound, and is now {kept}.")
        artifact.write_atomically(path, content, results)
    if plan.figures or claims.is_finished(plan.store, results):
        claims.record(plan.store, results, filter(None, [plan.figures]), finished=True)
    return warnings


def withdraw_if_stale(folder: Path) -> None:
    """After one experiment's `folder` is replaced: nothing may go on showing its old numbers."""
    index = Index.read(folder.parent)
    if index.experiments.get(folder.name) not in (None, _tables_checksum(folder)):
        _remove(folder.parent, index)


def _remove(results: Path, index: Index) -> None:
    """A file that was edited since is the user's."""
    for name, checksum in index.files.items():
        path = results / Path(name).name
        # Experiments are published side by side, and another may have been quicker.
        with suppress(FileNotFoundError):
            if _checksum(path.read_bytes()) == checksum:
                path.unlink()
    if index.experiments:
        (results / INDEX).unlink(missing_ok=True)


def _tables_checksum(folder: Path) -> str:
    return _checksum(b"".join((folder / table).read_bytes() for table in TABLES))


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
