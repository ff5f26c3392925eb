"""`slicebound.run`: a config from Python, through the same workflow and store."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slicebound.api import files
from slicebound.api.results import Results, of_folders
from slicebound.api.translation import Translation
from slicebound.config.load import validate
from slicebound.errors import InputError
from slicebound.execution.launch import run_workflow


def run(
    experiments: Mapping[str, Mapping[str, Any]],
    directory: str | os.PathLike[str] | None = None,
    cores: int | None = None,
    *,
    progress: bool = True,
    **settings: Any,
) -> Results:
    """Compute what the store lacks of these experiments, and return their tables.

    Args:
        experiments: the `experiments` section of a config. There, `data` may also be `(x, y)`, and
            `model` a function or class that builds a torch module.
        directory: where `store/` and `results/` go. By default the working directory.
        cores: how many to use. By default all.
        progress: whether to show a progress bar.
        settings: the config's other top-level keys, such as `seed` and `style`.

    Raises:
        InputError: if the experiments cannot be used, naming the key at fault.
        SliceboundError: if a job fails, with that job's own error. InputError is one too.
    """
    _check(experiments, cores)
    folder = Path(directory or ".").expanduser().resolve()
    translations = {name: Translation(folder, ("experiments", str(name))) for name in experiments}
    raw = Translation(folder).value(settings)
    raw["experiments"] = {
        str(name): translations[name].value(experiments[name]) for name in experiments
    }
    config = validate(raw)
    for name, translation in zip(config.experiments, translations.values(), strict=True):
        for variant in config.variants(name):
            translation.check_leaks(variant.experiment)
    text = json.dumps(raw, indent=1, ensure_ascii=False)
    configfile = folder / files.saved(folder, text.encode(), ".json")
    run_workflow(configfile, folder, cores, progress=progress)
    results = folder / config.pathvars.get("results", "results")
    return of_folders([results / name for name in config.experiments], configfile)


def _check(experiments: Any, cores: Any) -> None:
    example = '{"first": {"data": "iris", "d": 10, "n": 50}}'
    if not isinstance(experiments, Mapping):
        raise InputError(f"`experiments` must map names to experiments, as in {example}.")
    if isinstance(inner := experiments.get("experiments"), Mapping) and "data" not in inner:
        raise InputError("That is a whole config. Pass it as slicebound.run(**config).")
    if "d" in experiments and "data" in experiments:
        raise InputError(f"That is one experiment. Give it a name, as in {example}.")
    if cores is not None and (not hasattr(cores, "__index__") or cores < 1):
        raise InputError(f"`cores` must be a whole number from 1, or None for all, not {cores!r}.")
