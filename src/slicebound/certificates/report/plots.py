"""The page's pictures. Places on an axis are in percent, so that no text shrinks with the page."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from slicebound.certificates.report.markup import name, text
from slicebound.claims.families import Claim
from slicebound.claims.outcomes import Confusion

STEPS = [first * 10**power for power in range(8) for first in (1, 2, 5)]
"""Between an axis's ticks, in ten-thousandths."""
MOST_TABULATED, MOST_NAMED, MOST_MISTAKES = 10, 100, 12
SHADES = 5
OTHER = "(none of these)"


@dataclass(frozen=True)
class Axis:
    """`ticks` are in ten-thousandths. A rate is labeled in hundredths, before its `unit`."""

    ticks: range
    unit: str | None

    @classmethod
    def around(cls, values: Sequence[float], unit: str | None) -> "Axis":
        low = 1e4 * min(values)
        high = max(low + 1, 1e4 * max(values))
        spans = (
            range(math.floor(low / step) * step, math.ceil(high / step) * step + 1, step)
            for step in STEPS
        )
        return cls(next(ticks for ticks in spans if len(ticks) <= 6), unit)

    def at(self, value: float) -> str:
        first, last = self.ticks[0], self.ticks[-1]
        return f"{100 * (1e4 * value - first) / (last - first):.1f}%"

    def labels(self) -> str:
        scale, unit = (1e4, "") if self.unit is None else (100, self.unit)
        ticks = (
            f'<text x="{self.at(tick / 1e4)}" y="15">{tick / scale:g}{unit}</text>'
            for tick in self.ticks
        )
        return f'<svg class="axis" aria-hidden="true">{"".join(ticks)}</svg>'

    @property
    def grid(self) -> str:
        """The attribute that gives the pictures within an element their grid lines."""
        return f'style="--steps:{len(self.ticks) - 1}"'

    def bar(self, value: float, role: str) -> str:
        return _strip(f'<rect class="{role}" y="4" height="16" width="{self.at(value)}"/>')

    def reach(self, claim: Claim) -> str:
        """A dot for what was measured, and a line from it to the limit."""
        end = self.at(claim.value)
        marks = f'<line x1="{end}" x2="{end}" y1="5" y2="19"/>'
        if claim.measured is not None:
            dot = self.at(claim.measured)
            marks += f'<line x1="{dot}" x2="{end}" y1="12" y2="12"/>'
            marks += f'<circle cx="{dot}" cy="12" r="4"/>'
        return _strip(marks)


def _strip(marks: str) -> str:
    """Its figures stand beside it, so a screen reader is spared the picture."""
    return f'<svg class="strip" aria-hidden="true">{marks}</svg>'


def confusion_matrix(confusion: Confusion) -> Iterator[str]:
    """A table of counts, or for many classes a map and the commonest mistakes."""
    names = [*confusion.classes, *[OTHER] * any(-1 in cell[:2] for cell in confusion.cells)]
    counts = {(row % len(names), at % len(names)): rows for row, at, rows in confusion.cells}
    totals = [*confusion.labeled, sum(rows for row, _, rows in confusion.cells if row < 0)]
    # A root keeps a rare mistake visible beside a full diagonal.
    tones = {
        (row, at): ("right" if row == at < len(confusion.classes) else "wrong")
        + str(math.ceil(SHADES * math.sqrt(rows / totals[row])))
        for (row, at), rows in counts.items()
    }
    yield (
        "<p>Each row is a true class, and each column a predicted one. Blue is right and orange "
        "is wrong, and a darker cell holds more of its row. These are counts, and no guarantee.</p>"
    )
    if len(names) <= MOST_TABULATED:
        yield from _table(names, len(confusion.classes) + bool(totals[-1]), counts, tones)
        return
    yield from _map(names, tones)
    if confusion.omitted:
        yield f"<p>The rarest mistakes, on {confusion.omitted:,} rows, are not drawn.</p>"
    mistakes = [cell for cell in counts if tones[cell].startswith("wrong")]
    if commonest := sorted(mistakes, key=lambda cell: -counts[cell])[:MOST_MISTAKES]:
        yield '<h3>The commonest mistakes</h3><table class="mistakes">'
        yield "<tr><th>True class</th><th>Predicted</th><th>Rows</th></tr>"
        for row, at in commonest:
            cells = name(names[row]), name(names[at]), f"{counts[row, at]:,} of {totals[row]:,}"
            yield f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
        yield "</table>"


def _table(
    names: list[str],
    rows: int,
    counts: dict[tuple[int, int], int],
    tones: dict[tuple[int, int], str],
) -> Iterator[str]:
    """Columns go by their row's number if the names would not fit."""
    numbered = len(names) * max(map(len, names)) > 60
    numbers = range(1, len(names) + 1)
    columns = map(str, numbers) if numbered else map(name, names)
    yield '<div class="wide"><table class="matrix"><tr><td>true ↓ predicted →</td>'
    yield "".join(f'<th scope="col">{one}</th>' for one in columns) + "</tr>"
    for row, own in enumerate(names[:rows]):
        yield f'<tr><th scope="row">{f"{row + 1}. " * numbered}{name(own)}</th>'
        for at in range(len(names)):
            yield f'<td class="{tones.get((row, at), "empty")}">{counts.get((row, at), 0):,}</td>'
        yield "</tr>"
    yield "</table></div>"


def _map(names: list[str], tones: dict[tuple[int, int], str]) -> Iterator[str]:
    size, labels = 10 * len(names), [*enumerate(names)] * (len(names) <= MOST_NAMED)
    margin = max((10 + 5 * min(len(one), 28) for _, one in labels), default=0)
    whole = size + margin
    yield (
        f'<div class="wide"><svg class="map" role="img" aria-label="The confusion matrix" '
        f'viewBox="{-margin} {-margin} {whole} {whole}" style="--size:{whole}px">'
        f'<rect width="{size}" height="{size}"/>'
    )
    squares = defaultdict(list)
    for (row, at), tone in tones.items():
        squares[tone].append(f"M{at} {row}h1v1h-1z")
    for tone, own in squares.items():
        yield f'<path class="{tone}" transform="scale(10)" d="{"".join(own)}"/>'
    for at, own_name in labels:
        label, place = text(own_name, 28), 10 * at + 8
        yield f'<text x="-4" y="{place}" text-anchor="end">{label}</text>'
        yield f'<text x="4" y="{place}" transform="rotate(-90)">{label}</text>'
    yield "</svg></div>"
