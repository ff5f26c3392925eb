"""Lay out summaries: whole for a file, and shortened to fit on a screen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from slicebound.wording import hanging

SUMMARY = "summary.txt"
MOST_ROWS = 24
SCREEN_LINES = 50


@dataclass(frozen=True)
class Summary:
    """What is said of one experiment. Every list but the two tables holds whole sentences.

    Attributes:
        title: what was trained, on what, and how often.
        table: a line of headings, and one line for each setting.
        lead: what is guaranteed, with its conditions, and one next step.
        legend: what the table's columns mean. It is shown wherever the table is.
        cautions: what makes a figure on the screen doubtful, and warnings.
        details, gaps: what a screen can do without, and a table of the bounds on the gap.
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
    title: str = ""
    gaps: list[str] = field(default_factory=list)

    def brief(self, most: int | None) -> list[str]:
        """With at most about that many rows of the table."""
        heading, *rows = self.table
        if most is not None and len(rows) > most + 1:
            rows = [*rows[:most], f"   ... and {len(rows) - most} more rows."]
        table = ["", heading, *rows, ""] if most != 0 else []
        notes = _wrapped([*self.lead, *self.cautions])
        return [*_wrapped([f"{self.name}: {self.title}"]), *table, *notes, *self.closing]

    def text(self) -> str:
        gaps = ["", *self.gaps] if self.gaps else []
        lines = [*self.brief(None), "", *_wrapped([" ".join(self.legend), *self.details]), *gaps]
        return "\n".join([*lines, "", f"Figures and tables: {self.folder}/", ""])


def on_screen(summaries: Sequence[Summary], results: str) -> str:
    """The fullest layout that fits in SCREEN_LINES. `results` is the folder above them all."""
    layouts = list(_layouts(summaries, results))
    return "\n".join(next((one for one in layouts if len(one) <= SCREEN_LINES), layouts[-1]))


def _layouts(summaries: Sequence[Summary], results: str) -> Iterator[list[str]]:
    folder = summaries[0].folder if len(summaries) == 1 else f"{results}/<experiment>"
    ending = f"Figures, tables and a fuller {SUMMARY}: {folder}/"
    said = dict.fromkeys(sentence for one in summaries for sentence in one.legend)
    # The one that starts with a quoted heading is a caution, and comes last.
    legend = sorted(said, key=lambda sentence: sentence.startswith('"'))
    for rows in (MOST_ROWS, 12, 8, 4, 0):
        lines = [line for one in summaries for line in (*one.brief(rows), "")]
        yield [*lines, *_wrapped([" ".join(legend)] * bool(rows)), ending]
    # A lone experiment's certificates and warnings are worth a second screen. Of many, no number
    # is shown, since there is no room for its conditions.
    if len(summaries) > 1:
        yield [
            f"{one.name} is done{', with warnings' * bool(one.cautions)}." for one in summaries
        ] + [ending]
        warned = sum(bool(one.cautions) for one in summaries)
        yield [f"{len(summaries)} experiments are done, {warned} with warnings.", ending]


def _wrapped(notes: Iterable[str]) -> list[str]:
    return [line for note in dict.fromkeys(notes) for line in hanging(note).splitlines()]
