"""Normalized settings of the parts that a job selects, with user files named by content."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from slicebound.config.data import DRAWING, SCALING, Bundled, Finite
from slicebound.config.fields import Section
from slicebound.execution.jobs import USER_FILE, UserFiles
from slicebound.execution.loaded_code import LoadedCode, Trace, planned
from slicebound.records import Selection, Settings
from slicebound.registry import PARTS
from slicebound.store import fingerprint

FILE_KINDS = {"factory": "code", "path": "file", "test_path": "file"}
FOLDERS = ("idx", "images")


@dataclass(frozen=True)
class Part:
    """One registered part of some `kind`: what goes in a recipe, and where its code is.

    An encoder `reads` the table of another part.
    """

    kind: str
    selection: Selection
    user_files: UserFiles = field(default_factory=dict)
    loaded_code: dict[str, LoadedCode] = field(default_factory=dict)
    reads: "Part | None" = None

    @property
    def factory(self) -> str | None:
        """The user's `file.py:function`, if the part has one."""
        return next((place for kind, place in self.user_files.values() if kind == "code"), None)

    @property
    def module(self) -> str:
        return PARTS[self.kind][self.selection.name]

    def with_options(self, **options: Any) -> "Part":
        selection = Selection(self.selection.name, self.selection.options | options)
        return replace(self, selection=selection)


def with_loaded_code(part: Part, traces: Mapping[str, Trace], store: Path) -> Part:
    """The part with all the code that its factory was seen to load."""
    if part.factory is None:
        return part
    code = planned(part.factory, traces[part.factory], store)
    return replace(part.with_options(loaded_code=code.key), loaded_code={part.factory: code})


def part(kind: str, section: Section, exclude: set[str] | None = None) -> Part:
    settings, user_files = section.model_dump(exclude=exclude), {}

    def by_content(file_kind: str, location: str) -> Settings:
        content = fingerprint.user_file(file_kind, location)
        user_files[content] = [file_kind, location]
        return {USER_FILE: content}

    for key in FILE_KINDS.keys() & settings.keys():
        if settings[key] is not None:
            file_kind = settings["name"] if settings["name"] in FOLDERS else FILE_KINDS[key]
            settings[key] = by_content(file_kind, settings[key])
    if settings.get("arguments") == {}:
        del settings["arguments"]
    if "files" in settings:
        settings["files"] = [by_content("file", location) for location in settings["files"]]
    return Part(kind, Selection(settings.pop("name"), settings), user_files)


def dataset_part(data: Finite) -> Part:
    whole = part("dataset", data, DRAWING)
    reader = {key: value for key, value in whole.selection.options.items() if key not in SCALING}
    for key in {"drop", "categorical", "keep"} & reader.keys():
        reader[key] = sorted(reader[key])
    if isinstance(data, Bundled):
        reader = {"table": data.name}
    options = {key: whole.selection.options[key] for key in SCALING} | {"reader": reader}
    return replace(whole, selection=Selection(data.name, options))
