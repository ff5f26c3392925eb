"""What an archive holds: a project of its own, in which nothing is left to compute."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from slicebound import __version__
from slicebound.config.load import read_file, validate
from slicebound.config.schema import Config
from slicebound.config.writing import as_yaml
from slicebound.errors import InputError
from slicebound.execution.loaded_code import LATE_IMPORTS
from slicebound.plan.build import Plan, build_plan
from slicebound.records import Settings
from slicebound.results import overview
from slicebound.results.archive.agreement import changed_key
from slicebound.results.archive.user_files import UserFiles
from slicebound.results.manifest import MANIFEST, Manifest
from slicebound.store import artifact, claims

Members = dict[str, bytes | Path]
"""By its name in the archive, each file's content, or the file to copy."""
CONFIG = "config.yaml"
GUIDE = """\
These are results of slicebound {version}, with all that they were made from.

{config} describes the experiments, results/ has their tables and figures, and store/ has the
trained weights and the estimates. Run the commands below in this folder.

To draw every figure again, perhaps after editing `style` or `figures` in the config:

    slicebound redraw --configfile {config} --out figures

That trains nothing, and runs none of the code in this folder. It works with any later slicebound.

To check the store's files, and then to extend the study or fill results/ again:

    slicebound verify
    slicebound run --configfile {config}

`run` executes any Python files that the config names, so read those first. With the version above
it reuses all that is stored. With another, `slicebound plan` says what would be computed again.
"""


@dataclass(frozen=True)
class Contents:
    """`own` counts the user's files among the `members`, and `stored` the store's."""

    members: Members
    own: int
    stored: int
    warnings: list[str]


def gathered(configfile: Path) -> Contents:
    """Raises InputError unless the results are those of the config and the files as they are."""
    raw = read_file(configfile)
    config = validate(raw)
    plan = build_plan(config)
    results = Path(config.pathvars.get("results", "results"))
    manifests = [
        _current(config, plan, name, results / name, configfile) for name in plan.experiments
    ]
    index = overview.Index.read(results)
    user_files = UserFiles(config, plan)
    name = CONFIG if CONFIG not in user_files.members else f"slicebound-{CONFIG}"
    members: Members = {**user_files.members, name: _config(configfile, raw, user_files)}
    for manifest in manifests:
        members |= _published(manifest, user_files)
    # Another config may have been run since, and have written its own tables there.
    if [*index.experiments] == [*plan.experiments] and index.figures == plan.figures:
        beside = (results / file for file in (overview.INDEX, *index.files))
        members |= {f"results/{path.name}": path for path in beside if path.is_file()}
    stored = dict(_stored(plan, manifests))
    members |= stored | dict(_late_imports(plan, user_files))
    for experiment in plan.experiments:
        members |= _claim(f"../results/{experiment}", plan.needed(experiment))
    if f"store/{plan.figures}" in stored:
        members |= _claim("../results", [str(plan.figures)])
    warnings = [
        f"The code imports from outside the project. Put {shlex.quote(one)} on PYTHONPATH."
        for one in user_files.on_the_path
    ]
    guide = "\n".join([GUIDE.format(version=__version__, config=name), *warnings])
    members["README.txt" if "README.txt" not in members else "slicebound-README.txt"] = (
        guide.encode()
    )
    return Contents(members, len(user_files.members), len(stored), warnings)


def _current(config: Config, plan: Plan, name: str, folder: Path, configfile: Path) -> Manifest:
    manifest = Manifest.read(folder) if (folder / MANIFEST).exists() else None
    if manifest is None or not _is_of(manifest, config, plan, name):
        cause = "was made from another config, other files or another version of slicebound"
        raise InputError(
            f"{folder} {cause if manifest else 'holds no results'}, so nothing was archived. First "
            f"run: slicebound run --configfile {shlex.quote(str(configfile))}"
        )
    return manifest


def _is_of(manifest: Manifest, config: Config, plan: Plan, name: str) -> bool:
    """The same stored files do not suffice.

    `redraw` would refuse even a setting without effect, and the summary must warn of every other
    experiment that certifies on the same data.
    """
    on_options = (one for one in plan.experiments[name].warnings if "certificate.options" in one)
    return (
        manifest.name == name
        and sorted(manifest.entries["checksums"]) == plan.needed(name)
        and not changed_key(manifest, config, name)
        and set(on_options) <= set(manifest.entries.get("warnings", ()))
    )


def _config(configfile: Path, raw: Settings, user_files: UserFiles) -> bytes:
    """The user's own text with its comments, unless it names places that will not be there."""
    portable = user_files.relocated(raw)
    portable.pop("pathvars", None)
    if "store" in portable:
        portable["store"] = "store"
    # JSON would load too, but not with a line of YAML added to it.
    is_kept = portable == raw and configfile.suffix != ".json"
    return configfile.read_bytes() if is_kept else as_yaml(portable).encode()


def _published(manifest: Manifest, user_files: UserFiles) -> Members:
    folder = manifest.folder
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    entries = user_files.relocated(manifest.entries)
    entries["config"] |= {"store": "store", "pathvars": {}}
    entries |= {"store": "", "store_from_here": "../../store", "project_from_here": "../.."}
    members: Members = {path.relative_to(folder).as_posix(): path for path in files}
    members[MANIFEST] = json.dumps(entries, indent=1, ensure_ascii=False).encode()
    return {f"results/{manifest.name}/{name}": content for name, content in members.items()}


def _stored(plan: Plan, manifests: list[Manifest]) -> Iterator[tuple[str, Path]]:
    """Each is read in full, since damage is best found while it can still be mended."""
    owners = {name: manifest for manifest in manifests for name in manifest.entries["checksums"]}
    for name, manifest in sorted(owners.items()):
        manifest.stored(plan.store, name)
        yield f"store/{name}", plan.store / name
    if plan.figures and (plan.store / plan.figures).exists():
        artifact.read(plan.store / plan.figures)
        yield f"store/{plan.figures}", plan.store / plan.figures


def _late_imports(plan: Plan, user_files: UserFiles) -> Iterator[tuple[str, Path]]:
    """The store's notes of what jobs imported, without which an edit there would go unseen."""
    for path in sorted((plan.store / LATE_IMPORTS).glob("*/*.json")):
        if json.loads(path.read_bytes())["location"] in user_files.moved:
            yield f"store/{path.relative_to(plan.store).as_posix()}", path


def _claim(results: str, names: list[str]) -> Members:
    """So that `prune` spares the archive's files."""
    claim = claims.Claim(results, names)
    return {f"store/{claim.file}": json.dumps(asdict(claim)).encode()}
