"""Features and a target from the user's table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from slicebound.claims.outcomes import Subsets
from slicebound.data.dataset import READING, Dataset, Feature, Layout
from slicebound.data.table import checks, file, formats, groups, subsets
from slicebound.data.table.cells import Findings, Form, Missing, Sheet, fold
from slicebound.data.table.columns import categories, check_target, is_numeric
from slicebound.data.table.encoding import Columns, Encoded, Used, encode, named_columns, used_rows
from slicebound.data.table.header import column_named, columns_named
from slicebound.data.table.numbers import Notation, find_notation, unit_of, without_unit
from slicebound.data.validation import Task, check_varies, quoted, unknown_classes
from slicebound.errors import InputError
from slicebound.records import Array

Name = str | int


def load(
    *,
    path: str,
    target: Name | None,
    drop: Sequence[Name] = (),
    categorical: Sequence[Name] = (),
    decimal: str | None = None,
    test_path: str | None = None,
    header: bool | None = None,
    missing: Missing = "refuse",
    sheet: str | None = None,
    keep: Sequence[Name] = (),
    text: Name | None = None,
    task: Task | Literal["language"] = "classification",
    group: Name | None = None,
    separator: str | None = None,
    only_text: bool = False,
    by: Sequence[Name] = (),
    known: Layout | None = None,
    reading: int = READING,
) -> Dataset:
    """Read features in file order, with columns of categories one-hot encoded in place.

    The arguments are the keys of `config.data.Table`, but for the last four: whether the model
    reads no other column than `text`, the columns whose subgroups get claims, what a certificate
    recorded of this file, and its edition of the rules. Without a target, y is 0.
    """
    if decimal not in (".", ",", None):
        raise InputError(f'`decimal` is {decimal!r}. Set it to "." or ",".')
    anchor = (str(text), "named in `text`") if target is None else (str(target), "the target")
    form = Form(*anchor, header, sheet, separator, decimal, missing, known)
    form = replace(form, reading=reading, unlabeled=target is None)
    found, regression = Findings(), task == "regression"
    first = formats.read(path, form, found)
    formats.check_sheet(path, form, first)
    named = partial(_find, first, header is False, found)
    if not (label := min(named([] if target is None else [target], "the target"), default="")):
        found.refuse_any()
    prose = min(named([] if text is None else [text], "named in `text`"), default=None)
    if only_text:
        found.refuse_any()
    grouping = min(named([] if group is None else [group], "named in `group`"), default=None)
    dropped, kept = {*named(drop, "named in `drop`"), grouping}, named(keep, "named in `keep`")
    declared = named(categorical, "named in `categorical`")
    for clash, problem in (
        (label == grouping, f"the target {quoted(target)} is also the `group`"),
        (label in dropped, f"the target {quoted(target)} is also in `drop`"),
        (
            prose and prose in {label, *dropped, *declared},
            f"`text` {quoted(text)} is also in another key",
        ),
        (regression and label in declared, "the target of a regression is in `categorical`"),
    ):
        if clash:
            raise InputError(f"{path}: {problem}. Remove it there.")
    declared |= {fold(column.name) for column in first.columns if column.nominal}
    used = partial(_used_columns, dropped, {*kept, label}, {label, prose} if only_text else None)
    columns = used(first, found)
    if len(columns) <= bool(label) and not found.problems:
        raise InputError(f"{path} has no column left besides the target. Keep at least one.")

    train = used_rows(columns, label, prose, declared, form, found)
    features, notation = _features(first, train, declared, regression, form, found)
    x = encode(first, train, features, form, found)
    for name, values in x.values.items():
        column, feature = train.columns[name], features[name]
        with found.going_on():
            if name == label and regression:
                check_varies(column.where, values)
            elif name == label:
                check_target(column, feature, notation, found)
            elif feature.categories is None and name not in kept:
                found.notes += checks.check_not_identifier(column, values[~np.isnan(values)])
            elif feature.categories and not feature.declared:
                checks.check_categories(column, name in kept)
                found.notes += checks.lookalikes(column, [*feature.categories])
                found.notes += [] if name in kept else checks.named_like_an_identifier(column)
    found.refuse_any()
    found.notes += checks.second_header(
        [train.columns[at] for at in features if features[at].categories]
    )
    mark, width = notation.mark if notation.reason else None, len(first.columns)
    written = (first.separator, first.encoding, first.padded) if reading > 1 else ()
    layout = Layout([*x.features.values()], prose, label or None, width, mark, *written)
    members = groups.column_of(first, grouping, train.rows)
    classes = features[label].categories if label else ()
    labelings = partial(groups.labelings, {label, prose, grouping}, (first, train.rows))
    y = x.values.get(label, np.zeros(len(x)))
    dataset = Dataset(_whole(path, x), y, classes or (), None, None, x.names)
    dataset = replace(dataset, notes=(*found.notes,), text=train.text, layout=layout)
    dataset = replace(dataset, groups=groups.numbered(members, notation), labelings=labelings)
    divided = partial(_subgroups, by, header is False, declared, notation)
    places = first.places(train.rows)
    dataset = replace(dataset, subgroups=divided(first, train.rows), places=places)
    if test_path is None:
        return dataset

    second = formats.read(test_path, form := replace(form, known=layout), found)
    found.problems += [
        f"{test_path} has a column {quoted(column.name)} that {path} lacks. Give both files the "
        "same columns."
        for name, column in used(second, found).items()
        if name not in columns
    ]
    same = named_columns(second, [one.name for one in columns.values()], f"used in {path}", found)
    test = used_rows(same, label, prose, declared, form, found)
    x = encode(second, test, features, form, found)
    found.refuse_any()
    if classes:
        column, first_new = test.columns[label], int(x.values[label].argmin())
        place, example = column.place(first_new), column.text[first_new]
        found.notes += unknown_classes(place, example, x.values[label], classes)
    return replace(
        dataset,
        test_x=_whole(test_path, x),
        test_y=x.values.get(label, np.zeros(len(x))),
        test_text=test.text,
        test_subgroups=divided(second, test.rows),
        test_groups=groups.numbered(
            groups.column_of(second, grouping, test.rows), notation, members
        ),
        notes=(*found.notes,),
        labelings=partial(labelings, (second, test.rows)),
    )


def _subgroups(
    by: Sequence[Name],
    by_position: bool,
    declared: set[str],
    notation: Notation,
    sheet: Sheet,
    rows: Array,
) -> tuple[Subsets, ...]:
    named = (column_named(sheet, name, "named in `by`", by_position) for name in by)
    columns = {fold(column.name): column for column in named}
    return tuple(
        subsets.subgroups(column, notation, name in declared).of(rows)
        for name, column in columns.items()
    )


def _find(
    sheet: Sheet, by_position: bool, found: Findings, names: Sequence[Name], role: str
) -> set[str]:
    """The folded names of columns that the user names."""
    folded = set()
    for name in names:
        with found.going_on():
            folded.add(fold(columns_named(sheet, name, role, by_position)[0].name))
    return folded


def _features(
    sheet: Sheet, used: Used, declared: set[str], regression: bool, form: Form, found: Findings
) -> tuple[dict[str, Feature], Notation]:
    """What each column holds, the target among them, and the file's decimal mark."""
    features, notation = {}, Notation()
    numeric: Columns = {}
    for name, column in used.columns.items():
        with found.going_on():
            if not len(column.rows):
                raise InputError(
                    f"{column.where} is empty, or holds only marks such as NA. Fill it in, or name "
                    "it in `drop` if it is a feature."
                )
            unit = None
            if name not in declared and (regression or name != used.label):
                bare = without_unit(column, unit := unit_of(column))
                numeric |= {name: bare} if name == used.label or is_numeric(bare) else {}
            features[name] = Feature(column.name, None, name in declared, unit)
    with found.going_on():
        notation = find_notation(sheet, [*numeric.values()], form)
    for name in features.keys() - numeric.keys():
        known = categories(used.columns[name], notation, name in declared and form.reading > 1)
        features[name] = replace(features[name], categories=known)
    return features, notation


def _used_columns(
    dropped: Collection[str | None],
    kept: set[str],
    only: Collection[str | None] | None,
    sheet: Sheet,
    found: Findings,
) -> Columns:
    used: dict[str, int] = {}
    for index, column in enumerate(sheet.columns):
        name = fold(column.name)
        if name in dropped or (only and name not in only):
            continue
        if re.fullmatch(r"unnamed: [\d.]+", name) and name not in kept:
            found.problems += [
                f"{sheet.path}, column {index + 1} has no name, like a saved row index. "
                f"Put {quoted(column.name)} in `drop`, or in `keep` if it is a feature."
            ] * (column.values != [""])
        elif used.setdefault(name, index) != index:
            found.problems.append(
                f"{sheet.path}: columns {used[name] + 1} and {index + 1} are both named "
                f"{quoted(column.name)}, ignoring case and spaces. Rename one."
            )
    return {name: sheet.columns[index] for name, index in used.items()}


def _whole(path: str, x: Encoded) -> Array:
    if len(x) * len(x.names) > file.MAX_VALUES:
        widest = max(x.features.values(), key=lambda one: len(one.categories or ()))
        raise InputError(
            f"{path} encodes to {len(x):,} rows of {len(x.names):,} values, and the limit is "
            f"{file.MAX_VALUES:,} values. Column {quoted(widest.name)} takes "
            f"{len(widest.categories or ' '):,} of each row: name it in `drop`, or use fewer rows."
        )
    return x[:]
