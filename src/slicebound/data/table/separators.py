"""Which character lies between the cells of a text file."""

from pathlib import Path

from slicebound.data.table.cells import Form, clean, fold
from slicebound.data.table.header import Row, below_titles, names, trimmed
from slicebound.data.table.numbers import is_number
from slicebound.data.validation import listed, quoted
from slicebound.errors import InputError

USUAL = ",;\t| "
NAMED = {"tab": "\t", "\\t": "\t", "space": " "}

Heads = dict[str, list[Row]]
"""The first rows, as each possible separator splits them."""


def separator_of(path: str, heads: Heads, form: Form) -> str:
    """The header shows it, or a certificate recorded it, or else it must be the only one to fit."""
    if len(heads) == 1 or not heads["\t"]:
        return next(iter(heads))
    if form.header is not False:
        # A file of one column, such as texts to predict on, is not split at commas or spaces.
        is_alone = fold(" ".join(heads["\t"][0][1])) == fold(form.anchor)
        if is_alone and (form.new_rows or form.unlabeled):
            is_csv = not form.new_rows and all(len(cells) < 2 for _, cells in heads[","])
            return "," if is_csv else "\t"
        # A title is more likely to have the name between spaces than a header is.
        named = [
            (one == " ", line, place, one)
            for place, (one, head) in enumerate(heads.items())
            for line, cells in head
            if len(cells) > 1 and names(cells, form.anchor)
        ]
        if named:
            return min(named)[-1]
        lone = all(len(head[0][1]) == 1 for head in heads.values() if head)
        return "\t" if lone and (form.new_rows or form.unlabeled) else _likeliest(path, heads)
    even = {one: width for one, head in heads.items() if (width := _even_width(head)) > 1}
    if known := form.known:
        if known.width == 1:
            return known.separator or "\t"
        if known.separator and len(below_titles(heads[known.separator], False)[0][1]) > 1:
            return known.separator
        rivals = [one for one in even if one != " " or not known.text]
        if known.width == 2 and (known.separator or all(even[one] != 2 for one in rivals)):
            return "\t"
        for width in (known.width, known.width - 1):
            if len(fitting := [one for one in rivals if even[one] == width]) == 1:
                return fitting[0]
    sound = (one for one in even if one != " " and not _joins_numbers(heads[one]))
    rows = {one: len(below_titles(heads[one])) for one in sound}
    marked = [one for one in rows if rows[one] == max(rows.values())]
    # The name only ever settles a refusal, since a job's digest covers a file's content alone.
    is_tsv = bool({".tsv", ".tab"} & {*Path(path.lower()).suffixes})
    if len(marked) > 1 and not (is_tsv and "\t" in marked):
        raise InputError(
            f"{path} has no header, and its rows split evenly at each of {listed(marked)}. Name "
            "the right one in `separator`."
        )
    if marked:
        return "\t" if "\t" in marked else marked[0]
    # Sentences may have equally many words by chance, so a ragged table is not split at spaces.
    numbers = " " in even and any(map(is_number, below_titles(heads[" "])[0][1]))
    return " " if numbers else _likeliest(path, heads)


def _even_width(head: list[Row]) -> int:
    """How many cells every row has, apart from trailing separators, or 0."""
    rows = [cells for _, cells in below_titles(head) if trimmed(cells)]
    width = max((len(trimmed(cells)) for cells in rows), default=0)
    return width * (2 * len(rows) >= len(head) and all(len(cells) >= width for cells in rows))


def _joins_numbers(head: list[Row]) -> bool:
    """Whether a cell is several numbers, as when 1,5;2,5 is split at its decimal commas."""
    for cell in map(clean, below_titles(head)[0][1]):
        parts = cell.replace(";", " ").split()
        if sum(map(is_number, parts)) > max(1, len(parts) / 2) and not is_number(cell):
            return True
    return False


def _likeliest(path: str, heads: Heads) -> str:
    """For a file that fits no separator: the one by which its fault is best described."""
    for one in "\t;|, ":
        if sum(len(cells) > 1 for _, cells in heads[one]) > len(heads[one]) / 2:
            return one
    raise InputError(
        f"{path} has a single column, which starts {quoted(heads[' '][0][1][0])}. If it has "
        "several, name the character between them in `separator`."
    )
