"""Which of a plan's files a run makes anew.

A file's age means nothing, since its name says what it holds. But a file that is made again may
differ, as training on a GPU does, so all that was computed from it has to follow.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from slicebound.plan.planned import Plan


@dataclass(frozen=True)
class Reruns:
    """Artifact names.

    Attributes:
        fresh: those that are missing or forced, and all that follows from them.
        deleted: those that are missing, though all that was computed directly from them is there.
            Snakemake would not ask for these.
    """

    fresh: set[str] = field(default_factory=set)
    deleted: list[str] = field(default_factory=list)


def find(plan: Plan, is_forced: Callable[[str], bool]) -> Reruns:
    """`is_forced` is given a file's path."""
    missing = {name for name in plan.jobs if not (plan.store / name).exists()}
    fresh = set(missing)
    # A plan lists each job after its inputs.
    for name, job in plan.jobs.items():
        if is_forced(str(plan.store / name)) or not fresh.isdisjoint(job.inputs):
            fresh.add(name)
    asked_for = {source for name in missing for source in plan.jobs[name].inputs}
    used = {source for job in plan.jobs.values() for source in job.inputs}
    return Reruns(fresh, sorted(missing & used - asked_for))
