"""Publish the finished cells of an experiment that is not finished.

The tables and figures are computed in a scratch store that links to the real one, which is only
read. Their folder lies beside the whole results, and every file in it says that it is partial.
"""

import io
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from slicebound.config.schema import Config
from slicebound.errors import InputError
from slicebound.execution import typed_json
from slicebound.execution.loaded_code import LATE_IMPORTS
from slicebound.execution.runner import compute
from slicebound.plan import figures
from slicebound.plan.builder import Builder
from slicebound.plan.inventory import Inventory
from slicebound.plan.planned import Plan
from slicebound.results.folders import replace_folder
from slicebound.results.publish import MARKER, PARTIAL, publish
from slicebound.results.summary.layout import SUMMARY
from slicebound.tables.joined import stacked

COLUMN = "partial"
BANNER_SHARE = 1 / 32


def publish_finished_cells(config: Config, held: Inventory, name: str, results: Path) -> Path:
    """At least one of the experiment's cells must be done. Returns the folder."""
    folder, cells = results / f"{name}{PARTIAL}", held.plan.experiments[name].cells
    if folder.name in config.experiments or (folder.exists() and not (folder / MARKER).exists()):
        raise InputError(f"{folder} is taken, so the finished cells of {name} cannot go there.")
    share = f"{sum(map(held.is_done, cells))} of {len(cells)} cells"
    notice = (
        f"PARTIAL RESULTS: {share}. Whatever is called best here is the best of those alone. "
        "Certificates still pay for every option of the whole experiment."
    )
    with TemporaryDirectory(prefix="slicebound-") as temporary:
        scratch = Path(temporary, name, name)
        plan = _narrowed(config, held, name, Path(temporary, "_store"))
        _fill(plan, name, held)
        summary = publish(plan, name, scratch).text().replace(str(scratch), str(folder))
        files = _marked(scratch, share)
        texts = {MARKER: f"{notice}\n", SUMMARY: f"{notice}\n\n{summary}"}
        replace_folder(folder, files | {file: text.encode() for file, text in texts.items()})
    return folder


def _narrowed(config: Config, held: Inventory, name: str, store: Path) -> Plan:
    """Only the list of cells changes. What a certificate pays for is in the study, which stays."""
    builder, experiment = Builder(config.limits), held.plan.experiments[name]
    builder.jobs = {key: job for key, job in held.plan.jobs.items() if key not in held.pending}
    variants = []
    for variant in experiment.variants:
        if cells := [cell for cell in variant.cells if held.is_done(cell)]:
            whole = held.plan.jobs[variant.tables]
            settings = whole.recipe["settings"] | {"cells": typed_json.encode(cells)}
            # The subgroups of `by` belong to no cell.
            read = (held.plan.jobs[file] for file in whole.recipe["inputs"])
            shared = {one.name: one for one in read if one.stage == "dataset"}
            builder.jobs |= shared
            inputs = sorted({*shared, *(file for cell in cells for file in cell.names)})
            job = replace(whole, recipe=whole.recipe | {"settings": settings, "inputs": inputs})
            builder.jobs[job.name] = job
            variants.append(replace(variant, cells=cells, tables=job.name))
    drawn = figures.of_experiment(builder, config, name, variants)
    narrowed = replace(experiment, variants=variants, figures=drawn)
    return Plan(held.plan.config | {"store": str(store)}, builder.jobs, {name: narrowed})


def _fill(plan: Plan, name: str, held: Inventory) -> None:
    real, needed = held.plan.store.resolve(), set(plan.needed(name))
    plan.store.mkdir()
    (plan.store / LATE_IMPORTS).symlink_to(real / LATE_IMPORTS)
    for file, job in plan.jobs.items():
        if file in needed and file in held.headers and file not in held.pending:
            (plan.store / file).parent.mkdir(exist_ok=True)
            (plan.store / file).symlink_to(real / file)
        elif file in needed:
            with redirect_stdout(io.StringIO()):
                compute(job, plan.store)


def _marked(scratch: Path, share: str) -> dict[str, bytes | Path]:
    """What is made for a paper, PDF and LaTeX, is left out, and so is the manifest."""
    files: dict[str, bytes | Path] = {}
    for path in (path for path in scratch.rglob("*") if path.is_file()):
        file = path.relative_to(scratch).as_posix()
        if path.parent != scratch:
            # A certificate holds whatever else is finished, and its checksums cover its files.
            files[file] = path
        elif path.suffix == ".csv":
            files[file] = stacked([({COLUMN: share}, path.read_bytes())])
        elif path.suffix == ".png":
            files[file] = _with_banner(path, f"PARTIAL: {share}")
    return files


def _with_banner(png: Path, text: str) -> bytes:
    from PIL import Image, ImageDraw, ImageOps

    with Image.open(png) as figure:
        size = max(12, round(figure.width * BANNER_SHARE))
        marked = ImageOps.expand(figure.convert("RGB"), (0, 2 * size, 0, 0), fill="darkred")
    middle = (marked.width / 2, size)
    ImageDraw.Draw(marked).text(middle, text, "white", anchor="mm", font_size=size)
    content = io.BytesIO()
    marked.save(content, "png")
    return content.getvalue()
