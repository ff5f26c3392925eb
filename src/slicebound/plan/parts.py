"""Normalized settings of the parts that a job selects, with user files named by content."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from slicebound.config.data import SCALING, Finite
from slicebound.config.fields import Section
from slicebound.execution.jobs import USER_FILE, UserFiles
from slicebound.execution.loaded_code import LoadedCode, Trace, planned
from slicebound.records import Selection, Settings
from slicebound.registry import PARTS
from slicebound.store import fingerprint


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


def part(kind: str, section: Section, exclude: set[str], path_kind: str = "file") -> Part:
    """`path_kind` says how `fingerprint.user_file` is to hash the section's paths."""
    settings, user_files = section.model_dump(exclude=exclude), {}

    def by_content(file_kind: str, location: str) -> Settings:
        content = fingerprint.user_file(file_kind, location)
        user_files[content] = [file_kind, location]
        return {USER_FILE: content}

    for key, file_kind in {"factory": "code", "path": path_kind, "test_path": path_kind}.items():
        if settings.get(key) is not None:
            settings[key] = by_content(file_kind, settings[key])
    if settings.get("arguments") == {}:
        del settings["arguments"]
    if "files" in settings:
        settings["files"] = [by_content("file", location) for location in settings["files"]]
    return Part(kind, Selection(settings.pop("name"), settings), user_files)


def dataset_part(data: Finite, only_text: bool = False) -> Part:
    whole = part("dataset", data, set(), data.name if data.is_folder else "file")
    reader = data.reader_options(whole.selection.options)
    reader |= {"only_text": True} if only_text else {}
    for key in {"drop", "categorical", "keep"} & reader.keys():
        reader[key] = sorted(reader[key])
    options = {key: whole.selection.options[key] for key in SCALING} | {"reader": reader}
    return replace(whole, selection=Selection(data.name, options))
