"""Lay out summaries: whole for a file, and shortened to fit on a screen."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

SUMMARY = "summary.txt"
WIDTH = 100
MOST_ROWS = 24
SCREEN_LINES = 45


@dataclass(frozen=True)
class Summary:
    """What is said of one experiment. Every list but `table` holds whole sentences.

    Attributes:
        lead: what is guaranteed, with its conditions.
        table: a line of headings, and one line for each cell.
        legend: which of the table's columns are guarantees. It is shown wherever the table is.
        details: what a screen can do without.
        answers: the best settings, which matter more than the table's last rows.
        d90: one for each full model. A screen has them if it can also hold the table.
        cautions: flags and warnings.
        closing: lines that name folders, and so are not wrapped.
    """

    name: str
    folder: str
    lead: list[str]
    table: list[str]
    legend: list[str]
    details: list[str]
    cautions: list[str]
    closing: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    d90: list[str] = field(default_factory=list)

    def whole(self, rows: int | None = None) -> list[str]:
        notes = _wrapped([*self.legend, *self.details, *self.d90, *self.answers, *self.cautions])
        ending = [f"Tables and figures: {self.folder}/", *self.closing]
        return [f"== {self.name} ==", *_wrapped(self.lead), *self._rows(rows), *notes, *ending]

    def brief(self, rows: int, answers: bool, d90: bool = False) -> list[str]:
        table = [*self._rows(rows), *_wrapped([" ".join(self.legend)])] if rows else []
        notes = _wrapped([*self.d90 * d90, *self.answers * answers, *self.cautions])
        return [f"== {self.name} ==", *_wrapped(self.lead), *table, *notes, *self.closing]

    def mention(self) -> list[str]:
        """No number, since there is no room for its conditions."""
        flagged = f", with {len(self.cautions)} to heed among its flags and warnings"
        return [f"== {self.name} == is done{flagged * bool(self.cautions)}."]

    def text(self) -> str:
        return "\n".join([*self.whole(), ""])

    def _rows(self, most: int | None) -> list[str]:
        heading, *rows = self.table
        if most is None or len(rows) <= most + 1:
            return self.table
        return [heading, *rows[:most], f"... and {len(rows) - most} more rows."]


def on_screen(summaries: Sequence[Summary], results: str) -> str:
    """The fullest layout that fits in SCREEN_LINES. `results` is the folder above them all."""
    layouts = list(_layouts(summaries, results))
    return "\n".join(next((one for one in layouts if len(one) <= SCREEN_LINES), layouts[-1]))


def _layouts(summaries: Sequence[Summary], results: str) -> Iterator[list[str]]:
    yield [line for one in summaries for line in ("", *one.whole(MOST_ROWS))][1:]
    folder = summaries[0].folder if len(summaries) == 1 else f"{results}/<experiment>"
    ending = [f"Tables, figures and the whole {SUMMARY}: {folder}/"]
    yield [line for one in summaries for line in one.brief(MOST_ROWS, True, d90=True)] + ending
    for rows, answers in (*((rows, True) for rows in (MOST_ROWS, 12, 8, 4, 0)), (0, False)):
        yield [line for one in summaries for line in one.brief(rows, answers)] + ending
    # A lone experiment's certificates and warnings are worth a second screen.
    if len(summaries) > 1:
        lines = [line for one in summaries for line in one.mention()]
        yield lines + ending
        flagged = sum(bool(one.cautions) for one in summaries)
        yield [f"{len(summaries)} experiments are done, {flagged} with flags or warnings.", *ending]


def _wrapped(notes: Sequence[str]) -> list[str]:
    return [line for note in notes for line in textwrap.wrap(note, WIDTH, subsequent_indent="    ")]
