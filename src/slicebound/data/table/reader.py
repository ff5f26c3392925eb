"""Features and a target from the user's table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

from slicebound.data.dataset import Dataset, Feature, Layout
from slicebound.data.table import checks as table_checks
from slicebound.data.table import columns as table_columns
from slicebound.data.table import formats as table_formats
from slicebound.data.table import groups
from slicebound.data.table.cells import Column, Sheet, fold
from slicebound.data.table.encoding import (
    Columns,
    Levels,
    Missing,
    encode,
    feature_names,
    matrix,
    used_rows,
)
from slicebound.data.table.header import unknown_column
from slicebound.data.table.numbers import Notation, find_notation
from slicebound.data.validation import TASKS, Task, check_choice, check_varies, quoted
from slicebound.errors import InputError
from slicebound.records import Array

Name = str | int


def load(
    *,
    path: str,
    target: Name,
    drop: Sequence[Name] = (),
    categorical: Sequence[Name] = (),
    decimal: str | None = None,
    test_path: str | None = None,
    header: bool | None = None,
    missing: Missing = "refuse",
    sheet: str | None = None,
    keep: Sequence[Name] = (),
    text: Name | None = None,
    task: Task = "classification",
    group: Name | None = None,
    separator: str | None = None,
) -> Dataset:
    """Read features in file order, with columns of categories one-hot encoded in place.

    Args:
        path: the table.
        target: the column to predict.
        drop: columns to leave out.
        categorical: columns whose values are categories, whatever they look like.
        decimal: "." or ",", for a file whose numbers do not show which it uses.
        test_path: a second table, encoded as the first.
        header: False names the columns by position. True takes the header on trust, and None
            checks that it is no row of data.
        missing: "refuse" a missing value, "drop" its row, or "mark" it: the value is 0, and
            after the features comes a 0/1 indicator for every feature column.
        sheet: a workbook's sheet, by default the first.
        keep: columns that are features, though they look like identifiers.
        text: a column of free text, which is returned beside the features.
        task: under "regression", y is float64 in the file's units, with no class names.
        group: a column that names each row's group, and is no feature.
    """
    check_choice("decimal", decimal, (".", ",", None))
    check_choice("missing", missing, get_args(Missing))
    check_choice("task", task, TASKS)
    first = table_formats.read(path, str(target), header, sheet, decimal)
    if sheet is not None and first.path == path:
        raise InputError(f"{path} is not a workbook, so it has no sheets. Remove `sheet`.")

    named = partial(_find, first, header is False)
    (label,) = named([target], "the target")
    prose = None if text is None else named([text], "named in `text`").pop()
    dropped, kept = named(drop, "named in `drop`"), named(keep, "named in `keep`")
    declared = named(categorical, "named in `categorical`")
    grouping = named([] if group is None else [group], "named in `group`")
    dropped |= grouping
    regression = task == "regression"
    for clash, problem in (
        (label in grouping, f"the target {quoted(target)} is also the `group`"),
        (label in dropped, f"the target {quoted(target)} is also in `drop`"),
        (prose in {label, *dropped, *declared}, f"`text` {quoted(text)} is also in another key"),
        (regression and label in declared, "the target of a regression is in `categorical`"),
    ):
        if clash:
            raise InputError(f"{path}: {problem}. Remove it there.")
    declared |= {fold(column.name) for column in first.columns if column.nominal}
    columns = _used_columns(first, dropped, kept)
    if len(columns) < 2:
        raise InputError(f"{path} has no column left besides the target. Keep at least one.")

    train = used_rows(columns, label, prose, declared, missing)
    undeclared = [column for name, column in train.features.items() if name not in declared]
    notation = notation_of(first, undeclared + [train.target] * regression, decimal, Notation())
    notes = [*first.notes, *train.notes]
    classes = None
    if not regression:
        classes = table_columns.classes(train.target, notation, label in declared)
        notes += [] if label in declared else table_checks.lookalikes(train.target, classes)
    y = encode(train.target, notation, classes)
    if regression:
        check_varies(train.target.where, y)
    encoded, levels, doubts = _features(train.features, notation, declared, kept)
    notes += doubts
    x = matrix(train, encoded, levels, missing)
    names = feature_names(train.features, levels, missing)
    dataset = Dataset(x, y, (*(classes or ()),), None, None, names, (*notes,), train.text)
    listed = [
        Feature(column.name, (*found,) if (found := levels[name]) else None, name in declared)
        for name, column in train.features.items()
    ]
    mark = notation.mark if notation.reason else None
    layout = Layout(listed, prose, label, len(first.columns), mark)
    members = groups.column_of(first, grouping, train.target)
    dataset = replace(dataset, layout=layout, groups=groups.numbered(members, notation))
    others = {label, prose, *grouping}
    if test_path is None:
        return replace(
            dataset, labelings=partial(groups.labelings, [first], [train.target.rows], others)
        )

    second = table_formats.read(test_path, str(target), header, sheet, decimal)
    test = used_rows(_same_columns(second, columns, dropped, kept), label, prose, declared, missing)
    numeric = [column for name, column in test.features.items() if levels[name] is None]
    notation = notation_of(second, numeric + [test.target] * regression, decimal, notation)
    test_y = encode(test.target, notation, classes)
    encoded = {name: encode(test.features[name], notation, levels[name]) for name in levels}
    return replace(
        dataset,
        test_x=matrix(test, encoded, levels, missing),
        test_y=test_y,
        labelings=partial(
            groups.labelings, [first, second], [train.target.rows, test.target.rows], others
        ),
        test_text=test.text,
        test_groups=groups.numbered(
            groups.column_of(second, grouping, test.target), notation, members
        ),
        notes=(*notes, *second.notes, *test.notes),
    )


def _find(sheet: Sheet, by_position: bool, names: Sequence[Name], role: str) -> set[str]:
    """The folded names of columns that the user names."""
    spellings = [column.name for column in sheet.columns]
    known = {name: name for name in map(fold, spellings)}
    if by_position:
        known |= {str(index - len(spellings)): name for index, name in enumerate(spellings)}
    for name in names:
        if fold(name) not in known:
            raise unknown_column(sheet.path, name, role, spellings)
    return {known[fold(name)] for name in names}


def _features(
    features: Columns, notation: Notation, declared: set[str], kept: set[str]
) -> tuple[dict[str, Array], Levels, list[str]]:
    """Each column's numbers, or indices into its levels; the levels; and notes for the user."""
    encoded, notes = {}, []
    levels: Levels = dict.fromkeys(features)
    for name, column in features.items():
        if not len(column.rows):
            raise InputError(f"{column.where} is empty. Fill it in, or name it in `drop`.")
        numbers = None if name in declared else table_columns.numbers_unless_text(column, notation)
        if numbers is not None:
            encoded[name] = numbers
            notes += [] if name in kept else table_checks.check_not_identifier(column, numbers)
            continue
        levels[name] = found = table_columns.levels(column, notation)
        if name not in declared:
            table_checks.check_categories(column, name in kept)
            notes += table_checks.lookalikes(column, found)
        encoded[name] = encode(column, notation, found)
    return encoded, levels, notes


def _used_columns(sheet: Sheet, dropped: set[str], kept: set[str]) -> Columns:
    used: dict[str, int] = {}
    for index, column in enumerate(sheet.columns):
        name = fold(column.name)
        if name in dropped:
            continue
        if re.fullmatch(r"unnamed: [\d.]+", name) and name not in kept:
            if column.values == [""]:
                continue
            raise InputError(
                f"{sheet.path}, column {index + 1} has no name, like a saved row index. "
                f"Put {quoted(column.name)} in `drop`, or in `keep` if it is a feature."
            )
        if used.setdefault(name, index) != index:
            raise InputError(
                f"{sheet.path}: columns {used[name] + 1} and {index + 1} are both named "
                f"{quoted(column.name)}, ignoring case and spaces. Rename one."
            )
    return {name: sheet.columns[index] for name, index in used.items()}


def _same_columns(test: Sheet, first: Columns, dropped: set[str], kept: set[str]) -> Columns:
    columns, path = _used_columns(test, dropped, kept), next(iter(first.values())).path
    for name in (name for name in first if name not in columns):
        names = [column.name for column in test.columns]
        raise unknown_column(test.path, first[name].name, f"used in {path}", names)
    for name in (name for name in columns if name not in first):
        raise InputError(
            f"{test.path} has a column {quoted(columns[name].name)} that {path} lacks. "
            "Give both files the same columns."
        )
    return {name: columns[name] for name in first}


def notation_of(
    sheet: Sheet, columns: list[Column], decimal: str | None, default: Notation
) -> Notation:
    if decimal:
        return Notation(decimal, f'`decimal` is "{decimal}"')
    spelled = [column for column in columns if not column.typed and len(column.rows)]
    if sheet.delimiter:
        return find_notation(spelled, sheet.delimiter, default)
    # Stored numbers were spelled with a point, so a text such as 2,5 must not change the mark.
    find_notation(spelled, ",", Notation())
    return Notation(".", "the file is not plain text")
