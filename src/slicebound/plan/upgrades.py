"""Find the work that is stored already, but by other code, and so has to be done again."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from typing import Any

from slicebound.execution.jobs import Job
from slicebound.execution.runner import LIBRARIES
from slicebound.records import Settings
from slicebound.store.artifact import Header

ARTIFACT = re.compile(r"[a-z]+/[0-9a-f]{24}\.h5")
SPANS = ("projections", "runs")


def predecessors(
    names: Iterable[str], jobs: Mapping[str, Job], stored: Mapping[str, Header]
) -> dict[str, Header]:
    """For each of these jobs whose work other code has stored, that file's header.

    A recipe holds only settings, inputs and code. So if the settings agree all the way up and the
    names do not, slicebound's code has changed. The user's own files are among the settings.
    """

    @cache
    def same_file(old: str, new: str) -> bool:
        if old == new or old not in stored or new not in jobs:
            return old == new
        was, now = stored[old].recipe, jobs[new].recipe
        may_grow = was["code"] != now["code"]
        return was["stage"] == now["stage"] and same(was["settings"], now["settings"], may_grow)

    def same(old: Any, new: Any, may_grow: bool) -> bool:
        """With `may_grow`, `new` may have keys that the older code did not know."""
        if isinstance(old, dict) and isinstance(new, dict):
            keys_fit = old.keys() <= new.keys() if may_grow else old.keys() == new.keys()
            return keys_fit and all(same(old[key], new[key], may_grow) for key in old)
        if isinstance(old, list) and isinstance(new, list | tuple) and len(old) == len(new):
            return all(same(*pair, may_grow) for pair in zip(old, new, strict=True))
        if isinstance(old, str) and isinstance(new, str) and ARTIFACT.fullmatch(old):
            return same_file(old, new)
        return old == new

    by_place = defaultdict(list)
    for name, header in stored.items():
        by_place[_place(header.recipe)].append(name)
    pairs = ((old, new) for new in names for old in by_place[_place(jobs[new].recipe)])
    return {new: stored[old] for old, new in pairs if old != new and same_file(old, new)}


def changed_libraries(reused: Iterable[Header]) -> dict[str, tuple[list[str], str]]:
    """For each library that these files met in other versions: those, and the one installed."""
    met: dict[str, set[str]] = defaultdict(set)
    for header in reused:
        for library, version in header.provenance["versions"].items():
            met[library].add(version)
    changed = {}
    for library in sorted(met.keys() & LIBRARIES):
        now = next((one.version for one in metadata.distributions(name=library)), "")
        if now and (others := met[library] - {now}):
            changed[library] = (sorted(others), now)
    return changed


def _place(recipe: Settings) -> str:
    """What every release's recipe says of where it belongs, to narrow the search."""
    settings = recipe["settings"]
    problem = settings.get("problem", {})
    sizes = [problem.get("d"), problem.get("n"), *(settings.get(key, ()) for key in SPANS)]
    return f"{recipe['stage']} {json.dumps(sizes)}"
