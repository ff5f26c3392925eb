"""Groups of rows that are not independent, such as the visits of one patient."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa

from slicebound.data.dataset import Labeling
from slicebound.data.table import columns as table_columns
from slicebound.data.table.cells import Column, Sheet, fold
from slicebound.data.table.numbers import Notation
from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.records import Array


def column_of(sheet: Sheet, names: set[str], target: Column) -> Column | None:
    """The column with the one folded name in `names`, if any, in the rows that `target` keeps."""
    if not names:
        return None
    found = [column for column in sheet.columns if fold(column.name) in names]
    if len(found) != 1:
        raise InputError(f"{sheet.path} must have one column {quoted(min(names))}, the `group`.")
    return found[0].only(np.isin(found[0].rows, target.rows))


def numbered(
    column: Column | None, notation: Notation, training: Column | None = None
) -> Array | None:
    """Each row's group, numbered as they first appear. A test file gives its `training` file's."""
    if column is None:
        return None
    gaps = table_columns.gaps(column, literal=False)
    if gaps.any():
        raise InputError(
            f"{column.place(int(gaps.argmax()))}: the group is missing, so the row may belong with "
            "any other. Fill it in, or delete that row."
        )
    names = _names(column, notation)
    taken = set(_names(training, notation)) if training else set()
    for value, name in zip(column.values, names, strict=True):
        if name in taken:
            raise InputError(
                f"{column.cell(value)}: the group {quoted(value)} is in the training file too, so "
                "it is no test of new groups. Remove it from one file, or rename it if it differs."
            )
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])[column.codes]


def _names(column: Column, notation: Notation) -> list[str]:
    """P1 and p1 are one group, as are 7 and 7.0: to join two groups wrongly voids nothing."""
    return [fold(table_columns.level(value, notation)) for value in column.values]


def labelings(
    sheets: list[Sheet], rows: list[Array], left_out: set[str | None]
) -> Iterator[Labeling]:
    """The columns that could name groups, in the used `rows` of the training and the test file."""
    named = [{fold(column.name): column for column in sheet.columns} for sheet in sheets]
    for name in (name for name in named[0] if name not in left_out):
        # A dropped column may hold anything, such as lists.
        with suppress(InputError):
            texts = [
                one[name].text.take(at) for one, at in zip(named, rows, strict=True) if name in one
            ]
            cells = pa.chunked_array([part for text in texts for part in text.chunks])
            encoded = cells.combine_chunks().dictionary_encode()
            codes, empty = encoded.indices.to_numpy(), encoded.dictionary.index("").as_py()
            parts = np.split(np.where(codes == empty, -1, codes), [len(rows[0])])
            yield Labeling(named[0][name].name, *parts[: len(texts)])
