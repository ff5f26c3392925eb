"""Counts, paragraphs and small tables, as a terminal shows them."""

import textwrap
from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def wrapped(text: str, indent: str = "") -> str:
    """`indent` starts every line but the first. A path or a flag is never broken."""
    return textwrap.fill(
        text, 100, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
    )


def hanging(text: str) -> str:
    return wrapped(text, "    ")


def aligned(rows: Sequence[Sequence[object]], gap: int = 2) -> list[str]:
    """The first column is set left, and the others right."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ([name.ljust(first), *map(str.rjust, rest, others)] for name, *rest in cells)
    return [(" " * gap).join(line).rstrip() for line in lines]
