"""`slicebound predict`."""

import csv
import io
import math
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from slicebound.cli import flags
from slicebound.errors import InputError

SUMMARY = "print a certified model's predictions as CSV"


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_certificate(parser)
    flags.add_base_model(parser)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a table, an .npz file, or pictures")
    flags.add_table_layout(parser)
    add(
        "--scores",
        action="store_true",
        help="add each class's score, from 0 to 1; none is certified",
    )
    add("--verbatim", action="store_true", help="put no ' before a name that looks like a formula")


def main(options: Namespace) -> int:
    from slicebound.certificates.inputs import read_inputs
    from slicebound.certificates.model import load_model
    from slicebound.cli.messages import errors_in_flags
    from slicebound.tables.joined import as_cell

    # Standard output holds the CSV alone, whatever a model's own code prints.
    with redirect_stdout(sys.stderr):
        model = load_model(options.folder, run_code=options.run_code, model=options.model)
        with errors_in_flags():
            layout = options.sheet, options.separator, options.decimal
            inputs = read_inputs(model.certificate, options.file, *layout)
        if options.scores and not model.class_names:
            raise InputError("This model predicts a number, and has no classes. Remove --scores.")
        if options.scores:
            predictions, scores = model.predict_with_scores(inputs)
            by_class = [*scores.T]
        else:
            predictions, by_class = model.predict(inputs), []
    columns: dict[str, Iterable[Any]] = {"file": [*map(str, inputs.files)]} if inputs.files else {}
    is_language = model.certificate.config.data.is_language
    columns["bits_per_token" if is_language else "prediction"] = predictions
    for name, values in zip(model.class_names, by_class, strict=False):
        columns[f"score_{name}"] = (None if math.isnan(one) else f"{one:.7g}" for one in values)
    guarded = {
        cell: as_cell(cell)
        for cell in {*columns.get("file", ()), *model.class_names}
        if as_cell(cell) != cell and not options.verbatim
    }
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    with suppress(BrokenPipeError):
        rows = zip(*columns.values(), strict=True)
        writer.writerows([guarded.get(cell, cell) for cell in row] for row in rows)
    notes = [f"Its certificate is flagged {flag}." for flag in model.certificate.flags]
    notes += inputs.notes
    if guarded:
        notes.append(
            "A name that a spreadsheet would run as a formula has a ' before it. --verbatim "
            "leaves it out."
        )
    if empty := predictions.count(None):
        notes.append(
            f"{empty:,} of {len(predictions):,} predictions are empty, since a value is missing or "
            f"far too large. The first is number {predictions.index(None) + 1:,}."
        )
    for note in notes:
        print(f"slicebound: {note}", file=sys.stderr)
    return 0
