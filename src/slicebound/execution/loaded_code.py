"""The user's code that a factory really loads, as a part of the digest.

The probe runs a factory before any job does, and so sees nearly all of its imports. One that
happens only later, on a branch that the probe did not take, is noted in the store by the job that
meets it. While such a file stays as noted, the stored results are valid. Once it differs, its
content enters the digest too.
"""

import json
import os
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from slicebound.errors import SliceboundError
from slicebound.store import fingerprint
from slicebound.store.artifact import TEMPORARY, write_atomically
from slicebound.usercode.functions import entry_file
from slicebound.usercode.scope import Scope

LATE_IMPORTS = "imports"


@dataclass(frozen=True)
class LoadedCode:
    """`key` enters the recipes. `files` gives the hash of each loaded file, by its location."""

    key: str
    files: dict[str, str]

    def changed(self, project: Path = Path()) -> list[str]:
        return _changed(self.files, project)


@dataclass(frozen=True)
class Trace:
    """What one trial of a factory touched.

    Attributes:
        files: the hash of each file of code that it loaded, by its location.
        folders: for each folder that imports search, a hash of the names of the modules in it.
        reads: the other files that it read.
    """

    files: dict[str, str]
    folders: dict[str, str]
    reads: list[str]

    def is_current(self) -> bool:
        """Whether another trial would load the same code."""
        listed = all(_listing(Path(folder)) == names for folder, names in self.folders.items())
        return listed and not _changed(self.files, Path())


@dataclass(frozen=True)
class _LateImport:
    """`search` stands for where imports were looked for, which decides the file that is found."""

    location: str
    content: str
    search: str


def trace(scope: Scope) -> Trace:
    return Trace(
        _hashes(scope),
        {str(folder): _listing(folder) for folder in scope.searched_folders()},
        sorted(map(_location, scope.data)),
    )


def planned(factory: str, seen: Trace, store: Path) -> LoadedCode:
    """From what the probe has `seen` loaded. The key holds no name, so files can move."""
    entry = _location(entry_file(factory))
    contents = [seen.files[location] for location in sorted(seen.files.keys() - {entry})]
    key = fingerprint.digest([fingerprint.user_file("code", factory), contents])
    return with_late_imports(factory, LoadedCode(key, seen.files), store)


def with_late_imports(factory: str, code: LoadedCode, store: Path) -> LoadedCode:
    key, files, search = code.key, dict(code.files), _search(factory)
    while noted := _late_imports(store, key):
        now = {one.location: fingerprint.code_file(Path(one.location)) for one in noted}
        files |= now
        if all(one == _LateImport(one.location, now[one.location], search) for one in noted):
            break
        key = fingerprint.digest([key, search, now])
    return LoadedCode(key, files)


def account_for(factory: str, code: LoadedCode, scope: Scope, store: Path) -> None:
    """Before a job stores its result: check what it loaded, and note what was not planned."""
    search = _search(factory)
    noted = {one.location: one.content for one in _late_imports(store, code.key)}
    known, beside = noted | code.files, fingerprint.imported_files(entry_file(factory))
    for location, content in _hashes(scope).items():
        if known.get(location, content) != content:
            raise changed_during_the_run(location)
        if location not in known and Path(location).absolute() not in beside:
            note = json.dumps(vars(_LateImport(location, content, search))).encode()
            path = store / LATE_IMPORTS / code.key / f"{fingerprint.digest(location)}.json"
            write_atomically(path, note, store / TEMPORARY)


def changed_during_the_run(what: str) -> SliceboundError:
    return SliceboundError(
        f"{what} changed during the run, so this job stopped and stored nothing. "
        "Run the same command again."
    )


def _hashes(scope: Scope) -> dict[str, str]:
    """Of each file as it was when the scope loaded it."""
    return {_location(path): fingerprint.code(path, source) for path, source in scope.code.items()}


def _changed(files: Mapping[str, str], project: Path) -> list[str]:
    return [place for place in files if fingerprint.code_file(project / place) != files[place]]


def _listing(folder: Path) -> str:
    return fingerprint.digest([module.name for module in pkgutil.iter_modules([str(folder)])])


def _late_imports(store: Path, key: str) -> list[_LateImport]:
    notes = (store / LATE_IMPORTS / key).glob("*.json")
    return [_LateImport(**json.loads(path.read_bytes())) for path in notes]


def _search(factory: str) -> str:
    folder = _location(entry_file(factory).parent)
    return fingerprint.digest([folder, os.environ.get("PYTHONPATH", "")])


def _location(path: Path) -> str:
    """Relative within the project, so that the project can be moved."""
    path = Path(os.path.normpath(path))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
