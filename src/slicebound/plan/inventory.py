"""What a store holds of a plan, cell by cell. Looking takes no lock and writes nothing."""

from dataclasses import dataclass
from functools import cached_property

from slicebound.plan import reruns
from slicebound.plan.planned import Plan
from slicebound.store import lineage
from slicebound.store.artifact import Header
from slicebound.tables.cell import CellFiles


@dataclass(frozen=True)
class Inventory:
    plan: Plan

    @cached_property
    def headers(self) -> dict[str, Header]:
        """Of the plan's files that are there."""
        return lineage.readable_headers(self.plan.store, self.plan.jobs)

    @cached_property
    def pending(self) -> set[str]:
        """The artifacts that a run would make."""
        # A file that arrived after the headers were read waits for the next look.
        stale = lineage.outdated(self.headers) | (self.plan.jobs.keys() - self.headers.keys())
        paths = {str(self.plan.store / name) for name in stale}
        return reruns.find(self.plan, paths.__contains__).fresh

    def is_done(self, cell: CellFiles) -> bool:
        return self.pending.isdisjoint(cell.names)
