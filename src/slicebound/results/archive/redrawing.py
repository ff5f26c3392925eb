"""Draw a config's figures from its published tables, with no store, no data and no user code."""

import warnings
from pathlib import Path

from slicebound.config.load import read_file, validate
from slicebound.config.schema import Config
from slicebound.errors import InputError
from slicebound.plan import figures
from slicebound.results.archive.agreement import changed_key
from slicebound.results.manifest import MANIFEST
from slicebound.results.published import Published
from slicebound.stages import plot_figures
from slicebound.stages.context import Context


def redraw(configfile: Path, out: Path) -> tuple[int, list[str]]:
    """Lay the files out in `out` as in the results folder. Returns their count, and warnings."""
    config = validate(read_file(configfile))
    results = Path(config.pathvars.get("results", "results"))
    if any((out / name / MANIFEST).exists() for name in config.experiments):
        raise InputError(f"{out} holds results, which only a run may change. Choose another --out.")
    read = {name: _published(config, name, results / name).parts() for name in config.experiments}
    parts = {name: [part for part, _ in pairs] for name, pairs in read.items()}
    context = Context(
        {part.file: files for pairs in read.values() for part, files in pairs}.__getitem__
    )
    specs = {out / name: figures.own_spec(config, name, parts[name]) for name in parts}
    if across := figures.across_spec(config, parts):
        specs[out] = across
    count = 0
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", UserWarning)
        for folder, spec in specs.items():
            folder.mkdir(parents=True, exist_ok=True)
            for name, content in plot_figures.run(spec, context).items():
                (folder / name).write_bytes(content.tobytes())
                count += 1
    return count, list(dict.fromkeys(str(one.message) for one in raised))


def _published(config: Config, name: str, folder: Path) -> Published:
    """Refused if the config now describes other numbers than the tables hold."""
    published = Published.read(folder)
    if key := changed_key(published.manifest, config, name):
        raise InputError(
            f"{folder} was made with another `{key}` than the config now has. Restore that, or "
            "compute the new results with `slicebound run`."
        )
    return published
