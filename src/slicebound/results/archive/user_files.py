"""The user's files behind a plan, and where each lies in an archive."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from slicebound import registry
from slicebound.config.features import Transformers
from slicebound.config.models import Pretrained
from slicebound.config.schema import Config
from slicebound.execution import loaded_code
from slicebound.features import encoder_files
from slicebound.plan.planned import Plan
from slicebound.results.folders import absolute
from slicebound.store import fingerprint
from slicebound.usercode.functions import entry_file

OUTSIDE = "outside"
# The keys of a config or a manifest under which text may name a file.
NAMING = ("path", "test_path", "files", "factory", "model", "matplotlib", "user_files")


class UserFiles:
    """A file in the project keeps its place. The others keep theirs among one another.

    Attributes:
        members: each file, by its name in the archive.
        moved: for the text that names a file or folder now, the text that will.
        on_the_path: the archive's folders with code that only Python's own path found.
    """

    def __init__(self, config: Config, plan: Plan) -> None:
        jobs = plan.jobs.values()
        named = {place: kind for job in jobs for kind, place in job.user_files.values()}
        named |= dict.fromkeys(config.style.sheet_files, "file")
        imported = {
            place: entry_file(factory).parent
            for job in jobs
            for factory, code in job.loaded_code.items()
            for place in loaded_code.with_late_imports(factory, code, plan.store).files
        }
        named = dict.fromkeys(imported, "file") | named
        read = [file for place, kind in named.items() for file in _read_from(kind, place)]
        files = [absolute(file) for file in read if file.is_file()]
        places = {place: absolute(_file_in(kind, place)) for place, kind in named.items()}
        outside = [one.parent for one in (*files, *places.values()) if not _is_inside(one)]
        self._outer_root = Path(os.path.commonpath(outside or [Path.cwd()]))
        self.members = {self._name(file): file for file in sorted(files)}
        self.moved = {
            place: self._name(places[place]) + place.removeprefix(_file_in(kind, place))
            for place, kind in named.items()
        }
        for section in _encoders(config):
            folder = str(encoder_files.locate(section.model, section.revision))
            self.moved[section.model] = self.moved[folder]
        self.on_the_path = sorted(
            {
                self._name(places[place].parent)
                for place, beside in imported.items()
                if not (_is_inside(places[place]) or places[place].is_relative_to(beside))
            }
        )

    def relocated(self, value: Any, key: str = "") -> Any:
        """A config or a manifest, naming the files as they lie in the archive."""
        if isinstance(value, list):
            return [self.relocated(item, key) for item in value]
        if isinstance(value, str) and key.rpartition(".")[2] in NAMING:
            return self.moved.get(value, value)
        if not isinstance(value, Mapping) or key == "arguments":
            return value
        if key == "loaded_code":
            return {
                code: {self.moved.get(place, place): files[place] for place in files}
                for code, files in value.items()
            }
        # The archive holds one revision of an encoder, as a folder.
        return {
            name: self.relocated(item, key if key == "user_files" else str(name))
            for name, item in value.items()
            if (key, name) not in (("features", "revision"), ("model", "revision"))
        }

    def _name(self, path: Path) -> str:
        if _is_inside(path):
            return path.relative_to(Path.cwd()).as_posix()
        return Path(OUTSIDE, path.relative_to(self._outer_root)).as_posix()


def _read_from(kind: str, place: str) -> Iterable[Path]:
    """The files that `fingerprint.user_file` covers, and no other of their folder."""
    if kind == "code":
        beside, typed = entry_file(place).parent, absolute(_file_in(kind, place))
        found = fingerprint.imported_files(entry_file(place))
        return [typed, *(typed.parent / file.relative_to(beside) for file in found)]
    if kind == "encoder":
        return encoder_files.files(Path(place))
    if kind == "file":
        return [Path(place)]
    read = registry.load("dataset", kind).contents(place).values()
    return [file for one in read for file in ([one] if isinstance(one, Path) else one)]


def _encoders(config: Config) -> Iterator[Transformers | Pretrained]:
    for name in config.experiments:
        experiments = (variant.experiment for variant in config.variants(name))
        sections = (one.features or one.model for one in experiments)
        yield from (one for one in sections if isinstance(one, Transformers | Pretrained))


def _file_in(kind: str, place: str) -> str:
    return place.rpartition(":")[0] if kind == "code" else place


def _is_inside(path: Path) -> bool:
    return path.is_relative_to(Path.cwd())
