"""Groups of rows that are not independent, such as the visits of one patient."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa

from slicebound.data import sameness
from slicebound.data.dataset import Labeling
from slicebound.data.table.cells import Column, Sheet, fold
from slicebound.data.table.columns import gaps, level
from slicebound.data.table.header import column_named
from slicebound.data.table.numbers import Notation
from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.records import Array

# Identifiers stand at one end of a wide table, so only so many columns at each end are labeled.
OUTER_COLUMNS = 100


def column_of(sheet: Sheet, name: str | None, rows: Array) -> Column | None:
    """These `rows` of the `group` column, if one is named."""
    column = None if name is None else column_named(sheet, name, "named in `group`")
    return column and column.only(np.isin(column.rows, rows))


def numbered(
    column: Column | None, notation: Notation, training: Column | None = None
) -> Array | None:
    """Each row's group, numbered as they first appear. A test file gives its `training` file's."""
    if column is None:
        return None
    if (absent := gaps(column, literal=False)).any():
        raise InputError(
            f"{column.place(int(absent.argmax()))}: the group is missing, so the row may belong "
            "with any other. Fill it in, with a new name if the row stands alone."
        )
    names = _names(column, notation)
    taken = set(_names(training, notation)) if training else set()
    for value, name in zip(column.values, names, strict=True):
        if name in taken:
            raise InputError(
                f"{column.cell(value)}: the group {quoted(value)} is in the training file too, so "
                "it is no test of new groups. Take it out of the training file, or rename it if it "
                "is another group."
            )
    return sameness.numbered(names)[column.codes]


def _names(column: Column, notation: Notation) -> list[str]:
    """P1 and p1 are one group, as are 7 and 7.0: to join two groups wrongly voids nothing."""
    return [fold(level(value, notation)) for value in column.values]


def labelings(left_out: set[str | None], *files: tuple[Sheet, Array]) -> Iterator[Labeling]:
    """The columns that could name groups, in the used rows of the training and the test file."""
    named = [({fold(one.name): one for one in sheet.columns}, rows) for sheet, rows in files]
    names = [name for name in named[0][0] if name not in left_out]
    del names[OUTER_COLUMNS:-OUTER_COLUMNS]
    for name in names:
        # A dropped column may hold anything, such as lists.
        with suppress(InputError):
            texts = [columns[name].text.take(rows) for columns, rows in named if name in columns]
            cells = pa.chunked_array([part for text in texts for part in text.chunks])
            encoded = cells.combine_chunks().dictionary_encode()
            codes, empty = encoded.indices.to_numpy(), encoded.dictionary.index("").as_py()
            parts = np.split(np.where(codes == empty, -1, codes), [len(texts[0])])
            yield Labeling(named[0][0][name].name, *parts[: len(texts)])
