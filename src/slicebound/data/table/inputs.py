"""New rows for a trained model: a table that is encoded as its training table was."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from slicebound.data.dataset import Inputs, Layout
from slicebound.data.table import formats
from slicebound.data.table.cells import MISSING, Findings, Form, Sheet, fold
from slicebound.data.table.encoding import encode, named_columns, used_rows
from slicebound.data.validation import quoted
from slicebound.errors import InputError

ROLE = "an input of the model"


def read(path: str, layout: Layout, form: Form, classes: Collection[str] = ()) -> Inputs:
    """Columns are found by name, in any order. Others, the target among them, are ignored."""
    names = [one.name for one in layout.features] + ([layout.text] if layout.text else [])
    if not names:
        raise InputError("The model reads no column.")
    form, found = replace(form, anchor=names[0], role=ROLE, known=layout, new_rows=True), Findings()
    sheet = formats.read(path, form, found)
    sheet = sheet if form.header else _renumbered(path, sheet, layout, classes)
    columns = named_columns(sheet, names, ROLE, found)
    features, every = {fold(one.name): one for one in layout.features}, sheet.columns[0].rows
    if form.missing == "refuse":
        # Spreadsheets leave rows of empty cells. They keep their lines, and get no prediction.
        filled = np.zeros(len(every), bool)
        for column in (column for column in columns.values() if not filled.all()):
            filled |= ~column.matches("^$")
        columns = {name: column.only(filled | ~filled.any()) for name, column in columns.items()}
    declared = {name for name in features if features[name].declared}
    used = used_rows(columns, None, layout.text and fold(layout.text), declared, form, found)
    x = encode(sheet, used, features, form, found)
    found.refuse_any()
    return Inputs(x, used.text, np.isin(every, used.rows), notes=(*found.notes,))


def _renumbered(path: str, sheet: Sheet, layout: Layout, classes: Collection[str]) -> Sheet:
    """Without a header, the columns are those of the training file, with or without its target."""
    count = len(sheet.columns)
    if count not in (layout.width - (layout.target is not None), layout.width):
        raise InputError(
            f"{sheet.path} has {count} columns. The training file had no header and "
            f"{layout.width} columns, so give the same ones, with or without the target."
        )
    place = int(layout.target or 0)
    labels = sheet.columns[min(place, count - 1)]
    are_classes = not classes or any(one in classes or MISSING.match(one) for one in labels.values)
    if (
        count == layout.width == 2
        and layout.text
        and sheet.separator not in ("\t", None)
        and not are_classes
    ):
        raise InputError(
            f"{labels.place(0)}: {quoted(labels.values[0])} is no class. If each line is one text, "
            "set `separator: tab`, so that it is not split."
        )
    # A workbook does not show whether a last column is absent or empty.
    if place < count < layout.width and sheet.path != path and are_classes:
        raise InputError(
            f"{labels.where} may be the target, with the last column empty. Save the rows as CSV."
        )
    numbers = [
        str(at) for at in range(layout.width) if count == layout.width or str(at) != layout.target
    ]
    pairs = zip(sheet.columns, numbers, strict=False)
    return replace(sheet, columns=[replace(column, name=number) for column, number in pairs])
