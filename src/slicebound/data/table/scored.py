"""A table of labels and a model's predictions. Its other columns are never looked at."""

from dataclasses import dataclass

import numpy as np

from slicebound.claims.outcomes import Subsets
from slicebound.data.dataset import Unlabeled
from slicebound.data.table import formats, groups, subsets
from slicebound.data.table.cells import Column, Findings, Form, Sheet
from slicebound.data.table.columns import gap_problem, gaps
from slicebound.data.table.header import column_named
from slicebound.data.table.numbers import Notation, find_notation, parse, unit_of, without_unit
from slicebound.errors import InputError
from slicebound.records import Array


@dataclass(frozen=True)
class ScoredTable:
    """Each method reads one column, for all rows. `role` says in a message what the column is."""

    form: Form
    sheet: Sheet
    notes: list[str]

    @classmethod
    def read(cls, path: str, form: Form) -> "ScoredTable":
        sheet = formats.read(path, form, found := Findings())
        found.refuse_any()
        formats.check_sheet(path, form, sheet)
        empty = f"{path} has {sheet.empty_rows:,} rows of empty cells, which are taken as no data."
        return cls(form, sheet, found.notes + [empty] * bool(sheet.empty_rows))

    @classmethod
    def of_new_rows(cls, rows: Unlabeled, anchor: str, role: str) -> "ScoredTable":
        """With a row for each that `predict` answers. The header has the column `anchor`."""
        form = Form(anchor, role, True, rows.sheet, rows.separator, rows.decimal, new_rows=True)
        return cls.read(str(rows.path), form)

    def __len__(self) -> int:
        return len(self.sheet.columns[0].rows)

    def column(self, name: str, role: str) -> Column:
        return column_named(self.sheet, name, role, self.form.header is False)

    def classes(self, name: str, role: str, literal: bool, advice: str | None = None) -> Subsets:
        """With `advice` on what to do about it, a missing value is refused."""
        column = self.column(name, role)
        found = subsets.classes(column, self._notation, literal)
        if advice and (absent := found.codes < 0).any():
            raise InputError(gap_problem(column, absent, advice, can_declare=True))
        return found

    def numbers(self, name: str, role: str, advice: str | None = None) -> Array:
        """The same for numbers, of which a missing one is NaN."""
        absent = gaps(column := self.column(name, role), literal=False)
        if absent.all() or (advice and absent.any()):
            raise InputError(gap_problem(column, absent, advice or "Fill it in.", False))
        filled = column.only(~absent)
        bare, values = without_unit(filled, unit_of(filled)), np.full(len(absent), np.nan)
        values[~absent] = parse(bare, find_notation(self.sheet, [bare], self.form))
        return values

    def subgroups(self, name: str, literal: bool) -> Subsets:
        return subsets.subgroups(self.column(name, "named in `by`"), self._notation, literal)

    def groups(self, name: str | None) -> Array | None:
        column = None if name is None else self.column(name, "named in `group`")
        return groups.numbered(column, self._notation)

    @property
    def _notation(self) -> Notation:
        return Notation(self.form.decimal or ".")
