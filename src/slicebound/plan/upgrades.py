"""Find the work that is stored already, but by other code, and so has to be done again."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from importlib import metadata
from typing import Any

from slicebound.execution.jobs import Job
from slicebound.execution.runner import LIBRARIES
from slicebound.records import Settings
from slicebound.store.artifact import Header

ARTIFACT = re.compile(r"[a-z]+/[0-9a-f]{24}\.h5")
SPANS = ("projections", "runs")


class Predecessors:
    """Matches planned jobs with stored files of the same settings.

    A recipe holds only settings, inputs and code. So if the settings agree all the way up and the
    names do not, slicebound's code has changed. The user's own files are among the settings.
    """

    def __init__(self, jobs: Mapping[str, Job], stored: Mapping[str, Header]) -> None:
        self.jobs, self.stored = jobs, stored
        self._by_place: dict[str, list[str]] = defaultdict(list)
        for name, header in stored.items():
            self._by_place[_place(header.recipe)].append(name)
        self._known: dict[tuple[str, str], bool] = {}

    def of(self, name: str) -> Header | None:
        """What other code stored for the job `name`, if anything."""
        others = (one for one in self._by_place[_place(self.jobs[name].recipe)] if one != name)
        return next((self.stored[one] for one in others if self._same_file(one, name)), None)

    def _same_file(self, old: str, new: str) -> bool:
        if old == new or old not in self.stored or new not in self.jobs:
            return old == new
        if (old, new) not in self._known:
            was, now = self.stored[old].recipe, self.jobs[new].recipe
            self._known[old, new] = was["stage"] == now["stage"] and self._same(
                was["settings"], now["settings"], may_grow=was["code"] != now["code"]
            )
        return self._known[old, new]

    def _same(self, old: Any, new: Any, may_grow: bool) -> bool:
        """With `may_grow`, `new` may have keys that the older code did not know."""
        if isinstance(old, dict) and isinstance(new, dict):
            keys_fit = old.keys() <= new.keys() if may_grow else old.keys() == new.keys()
            return keys_fit and all(self._same(old[key], new[key], may_grow) for key in old)
        if isinstance(old, list) and isinstance(new, list | tuple) and len(old) == len(new):
            return all(self._same(*pair, may_grow) for pair in zip(old, new, strict=True))
        if isinstance(old, str) and isinstance(new, str) and ARTIFACT.fullmatch(old):
            return self._same_file(old, new)
        return old == new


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
