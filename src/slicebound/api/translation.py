"""Turn an experiment with arrays, DataFrames and functions into one that a config can hold."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slicebound.api import data, files
from slicebound.api.capture.script import Captured, capture, name_of
from slicebound.config.extent import MOST_LEVELS, MOST_VALUES, TOO_DEEP, refusal
from slicebound.config.fields import OFFERED_ARGUMENTS, is_plain
from slicebound.config.schema import Experiment
from slicebound.config.sweep import MOST_COMBINATIONS, dotted
from slicebound.errors import InputError
from slicebound.records import Array, Settings

Key = tuple[str, ...]
WITH_FACTORIES = ("data", "features", "model", "estimators")
PATHS = ("path", "test_path", "files", "factory", "model", "matplotlib")


@dataclass
class Translation:
    """For one experiment, or for the top-level settings. `where` starts each key in a refusal.

    Attributes:
        rows: the arrays that were given as data.
        read: for each section, the arrays that its functions read, by function and variable.
    """

    directory: Path
    where: Key = ()
    rows: list[Array] = field(default_factory=list)
    read: dict[str, dict[tuple[str, str], Array]] = field(default_factory=dict)
    _entries: dict[tuple[Key, str], object] = field(default_factory=dict)

    def value(self, given: Any, key: Key = (), level: int = 0) -> Any:
        """What a config would say under this `key` of the experiment."""
        if level > MOST_LEVELS:
            raise self._refusal(key, TOO_DEEP)
        if key == ("data",):
            with self._blaming(key):
                given, rows = data.saved(given, self.directory)
            self.rows += rows
        if len(key) == 1 and key[0] in WITH_FACTORIES and callable(given):
            given = {"name": "custom", "factory": given}
        if key == ("sweep",) and isinstance(given, Mapping):
            return {swept: self._swept(swept, values) for swept, values in dotted(given)}
        if isinstance(given, Mapping):
            return self._section(given, key, level)
        if key[-1:] == ("factory",) and callable(given):
            reference, arrays = self._factory(given, key)
            if arrays:
                raise self._refusal(key, f"reads arrays, so sweep {key[0]} itself over functions")
            return reference
        if _is_several(given):
            if len(given) > MOST_VALUES:
                raise self._refusal(key, f"has over {MOST_VALUES:,} values")
            return [self.value(item, key, level + 1) for item in given]
        return self._scalar(given, key)

    def check_leaks(self, experiment: Experiment) -> None:
        """As for a file: a function that holds the training rows could carry them past a bound."""
        voided = {"features": True, "model": bool(experiment.grids or experiment.certificate)}
        for section in filter(voided.get, self.read if experiment.sampling.trains_once else ()):
            for (function, name), array in self.read[section].items():
                if any(np.shares_memory(array, one) or _is_copy(array, one) for one in self.rows):
                    raise self._refusal(
                        (section,),
                        f"`{function}` reads `{name}`, which holds the training rows or the test "
                        "rows, so no certificate would hold. A model's function is given "
                        "`input_shape` and `classes` if it has such arguments",
                    )

    def _swept(self, swept: str, values: Any) -> Any:
        key = tuple(swept.split("."))
        if not _is_several(values):
            return self.value(values, key)
        return [self.value(one, key) for one in values[: MOST_COMBINATIONS + 1]]

    def _section(self, given: Mapping[Any, Any], key: Key, level: int) -> Settings:
        section = {str(name): one for name, one in given.items()}
        factory = section.pop("factory") if callable(section.get("factory")) else None
        section = {name: self.value(one, (*key, name), level + 1) for name, one in section.items()}
        if factory is None:
            return section
        # As settings, these name the value in a sweep's column, and the file stays the same.
        if key[0] != "estimators" and _has_plain_keywords(factory):
            section["arguments"] = factory.keywords | section.get("arguments", {})
            factory = factory.func
        reference, arrays = self._factory(factory, key)
        if arrays:
            listed = section.get("files", [])
            section["files"] = [*(listed if isinstance(listed, list) else [listed]), *arrays]
        return {"name": "custom", "factory": reference} | section

    def _factory(self, factory: Callable[..., Any], key: Key) -> tuple[str, list[str]]:
        """`file.py:function`, and the files of the arrays that it reads."""
        torch = sys.modules.get("torch")
        is_built = bool(torch and isinstance(factory, torch.nn.Module))
        if is_built and key[0] != "model":
            raise self._refusal(
                key,
                f"is a {type(factory).__name__} that is already built, and jobs need to build "
                "their own. Give its class, or a function that builds it",
            )
        name, number = name_of(factory), 1
        # Functions of one name, such as lambdas, must differ in a sweep's column.
        while self._entries.setdefault((key, name), factory) is not factory:
            number += 1
            name = f"{name_of(factory)}_{number}"
        with self._blaming(key):
            captured = _layers_of(factory, name) if is_built else capture(factory, name)
        arrays = [
            files.saved(self.directory, one, "", file) for file, one in captured.files.items()
        ]
        read = self.read.setdefault(key[0], {})
        read |= {(name, variable): array for variable, array in captured.arrays.items()}
        file = files.saved(self.directory, captured.source.encode(), ".py")
        return f"{file}:{captured.entry}", arrays

    def _scalar(self, given: Any, key: Key) -> Any:
        if isinstance(given, np.generic):
            # As it prints: float32(0.1) is meant as 0.1.
            given = float(str(given)) if isinstance(given, np.floating) else given.item()
        given = os.fspath(given) if isinstance(given, os.PathLike) else given
        if not isinstance(given, str | int | float | None):
            raise self._refusal(key, f"is a {type(given).__name__}, which a config cannot hold")
        names_file = len(key) > 1 and key[-1] in PATHS and "arguments" not in key
        return self._place(given, key) if isinstance(given, str) and names_file else given

    def _place(self, text: str, key: Key) -> str:
        """A file that exists from here is named from `directory`, where the jobs run."""
        file, colon, function = text.rpartition(":") if key[-1] == "factory" else (text, "", "")
        if not os.path.exists(file):  # noqa: PTH110, which would raise on a name that is too long
            return text
        path = Path(os.path.abspath(file))  # noqa: PTH100, which would follow links
        inside = path.is_relative_to(self.directory)
        return f"{path.relative_to(self.directory) if inside else path}{colon}{function}"

    def _refusal(self, key: Key, fix: str) -> InputError:
        return refusal([(".".join((*self.where, *key)), fix)])

    @contextmanager
    def _blaming(self, key: Key) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self._refusal(key, str(error)) from None


def _layers_of(module: Any, name: str) -> Captured:
    # Imported here, since it loads torch.
    from slicebound.api.capture.layers import rebuilding

    captured = rebuilding(module, name)
    warnings.warn(
        f"The model is a {type(module).__name__} that is already built. Its layers are used, and "
        "each run draws new weights. To start from given weights, pass a function that loads them.",
        stacklevel=1,
    )
    return captured


def _is_several(given: Any) -> bool:
    is_array = isinstance(given, np.ndarray | pd.Index | pd.Series) and given.ndim > 0
    return is_array or isinstance(given, range | list | tuple)


def _has_plain_keywords(factory: Any) -> bool:
    if not isinstance(factory, partial) or factory.args:
        return False
    keywords = factory.keywords
    return keywords.keys().isdisjoint(OFFERED_ARGUMENTS) and all(map(is_plain, keywords.values()))


def _is_copy(array: Array, rows: Array) -> bool:
    """Also after a cast to float32, as on the way to a tensor."""
    if array.size != rows.size:
        return False
    if array.dtype.kind == "f" and rows.dtype.kind in "biuf":
        rows = rows.astype(array.dtype)
    return np.array_equal(array.ravel(), rows.ravel())
