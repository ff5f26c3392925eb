"""Copy each experiment's tables and figures from the store to its results folder."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

from slicebound.errors import SliceboundError, StoreError
from slicebound.execution import typed_json
from slicebound.execution.follow.job_log import logged
from slicebound.figures.results import Results
from slicebound.plan.planned import Plan
from slicebound.records import Arrays
from slicebound.results import manifest, overview
from slicebound.results.folders import kept_name, replace_folder
from slicebound.results.manifest import MANIFEST, Manifest
from slicebound.results.summary import dimensions
from slicebound.results.summary.certificates import best_certificate
from slicebound.results.summary.content import summarize
from slicebound.results.summary.layout import SUMMARY, Summary, on_screen
from slicebound.store import artifact, claims, lineage
from slicebound.tables.joined import stacked

CERTIFICATE = "certificate"
# The ending of a folder of finished cells, and the file that shows it to be ours.
PARTIAL, MARKER = ".partial", "PARTIAL.txt"


def publish_all(snapshot: str, results: str, log: str) -> None:
    """Publish what this run has not yet published, and print the summaries."""
    with logged(log, "publishing") as console:
        plan = Plan.from_json(Path(snapshot).read_text(encoding="utf-8"))
        text = publish_plan(plan, Path(results))
        print(text)
    console.flush()
    print("", text, "", sep="\n", flush=True)


def publish_plan(plan: Plan, results: Path) -> str:
    """Every experiment, and the files across them. Returns a screenful of the summaries."""
    summaries = [_once(plan, name, results / name) for name in plan.experiments]
    warnings = [f"Warning: {warning}" for warning in overview.publish(plan, results)]
    screen = on_screen(summaries, str(results))
    said = " ".join(screen.split())
    return "\n".join([screen, *(warning for warning in warnings if warning not in said)])


def publish_finished(plan: Plan, names: list[str], results: str) -> None:
    """After a failed run: publish those of the experiments that are whole, and name the rest."""
    left = []
    for name in names:
        folder = Path(results, name)
        if all((plan.store / file).exists() for file in plan.needed(name)):
            try:
                print("", _once(plan, name, folder).text(), sep="\n", flush=True)
                continue
            except SliceboundError as error:
                left.append(str(error))
        earlier = f" {folder} still holds the results of an earlier run." * folder.exists()
        left.append(f"The experiment {name} did not finish.{earlier}")
    for line in left:
        print(f"slicebound: {line}", file=sys.stderr, flush=True)


def publish(plan: Plan, name: str, folder: Path) -> Summary:
    """Replace the folder whole, and return the summary."""
    store, experiment, needed = plan.store, plan.experiments[name], plan.needed(name)
    headers = {file: artifact.read_header(store / file) for file in needed}
    if outdated := lineage.outdated(headers):
        raise StoreError(
            f"{store / min(outdated)} was computed from a file that has since been replaced, so "
            f"{name} was not published. Run the same command again, without forcing."
        )
    stored = {one.tables: artifact.read(store / one.tables)[1] for one in experiment.variants}
    noted = {note for header in headers.values() for note in header.provenance["warnings"]}
    warnings = [*sorted(noted), *experiment.warnings]
    kept = _aside(folder)
    warnings += [f"{folder} was not written by slicebound, and is now {kept}."] * bool(kept)
    results = Results.joined([one.part for one in experiment.variants], stored.__getitem__)
    settings = [one.settings for one in experiment.variants]
    rows = (
        experiment.variants[0].rows if len({one.rows for one in experiment.variants}) == 1 else None
    )
    summary = summarize(name, settings, results, warnings, folder, experiment.notes, rows)
    certificate: dict[str, bytes | Path] = {}
    if (best := best_certificate(results.bounds)) is not None:
        # Imported here, since it loads the config's models, which are slow to build.
        from slicebound.results.export import certificate_files

        made = certificate_files(plan, name, best)
        certificate = {f"{CERTIFICATE}/{file}": content for file, content in made.items()}
        line = f"The certified model, for `slicebound predict` and `check`: {folder / CERTIFICATE}/"
        own = settings[best["variant"]]
        further = own["certificate"]["per_class"] or own["certificate"]["by"]
        which = "claims about each class or subgroup" if further else "further claims"
        where = [f"The {which} are in its report.html, and in claims.csv."]
        summary = replace(summary, closing=[line] + where * bool(further or not results.bounded))
    parts = [(one.values, stored[one.tables]) for one in experiment.variants]
    tables = {
        file: stacked([(values, own[file].tobytes()) for values, own in parts if file in own])
        for file in dict.fromkeys(file for _, own in parts for file in own)
    }
    figures = _as_bytes(artifact.read(store / experiment.figures)[1])
    texts = {
        MANIFEST: manifest.written(plan, name, folder, headers, summary),
        SUMMARY: summary.text().encode(),
    }
    replace_folder(
        folder, {**tables, **dimensions.files(results), **figures, **texts, **certificate}, kept
    )
    overview.withdraw_if_stale(folder)
    claims.record(store, folder, needed, finished=True)
    return summary


def export(
    snapshot: str, name: str, results: str, artifacts: list[str], folder: str, log: str
) -> None:
    """Publish an experiment as soon as it is done, and unpack its `artifacts` into `folder`.

    That second copy is for Snakemake's report, which only shows a rule's outputs.
    """
    with logged(log, f"publishing {name}"):
        plan = Plan.from_json(Path(snapshot).read_text(encoding="utf-8"))
        print(publish(plan, name, Path(results, name)).text())
        files = {
            file: array
            for path in artifacts
            for file, array in artifact.read(Path(path))[1].items()
        }
        replace_folder(Path(folder), _as_bytes(files))


def withdraw_partial(results: Path, name: str) -> None:
    """Once the whole results are there."""
    if (results / f"{name}{PARTIAL}" / MARKER).exists():
        shutil.rmtree(results / f"{name}{PARTIAL}", ignore_errors=True)


def _once(plan: Plan, name: str, folder: Path) -> Summary:
    """The summary, from publishing the experiment unless this run has done so already."""
    if claims.is_finished(plan.store, folder) and (folder / MANIFEST).exists():
        entries = Manifest.read(folder).entries
        if sorted(entries["checksums"]) == plan.needed(name):
            return typed_json.decode(Summary, entries["summary"])
    return publish(plan, name, folder)


def _as_bytes(files: Arrays) -> dict[str, bytes]:
    return {name: array.tobytes() for name, array in files.items()}


def _aside(folder: Path) -> Path | None:
    """A folder of this name that we did not write holds someone's work, and needs a new name."""
    if not folder.exists() or (folder / MANIFEST).exists():
        return None
    return None if folder.is_dir() and not any(folder.iterdir()) else kept_name(folder)
