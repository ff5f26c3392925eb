"""The arguments of `certify`, `predict` and `check`, and what the last two print.

What loads torch or pandas is imported by the command that needs it, so that --help is quick.
"""

import csv
import io
import sys
import textwrap
from argparse import Namespace
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from slicebound.errors import InputError, SliceboundError


def add_commands(commands: Any) -> None:
    certify = commands.add_parser("certify", help="train a model with a guaranteed error rate")
    add = certify.add_argument
    add("data", type=Path, metavar="DATA", help="a table, an .npz file, or a folder for each class")
    add("--out", type=Path, required=True, metavar="FOLDER", help="where the certificate goes")
    add("--target", metavar="COLUMN", help="the column to predict")
    add("--text", metavar="COLUMN", help="a column of free text")
    add("--test", type=Path, metavar="FILE", help="certify on these rows, and train on all of DATA")
    add("--seed", type=int, default=0, metavar="N", help="decides the split; choose it beforehand")
    add("--delta", type=float, default=0.05, help="the chance that the certificate is wrong")
    add("--encoder", metavar="NAME", help="for text or pictures: a hub name, folder, gabor or none")
    add("--group", metavar="COLUMN", help="rows that share this value are not independent")
    for flag, meaning in (
        ("--drop", "a column to leave out"),
        ("--categorical", "a column of categories that look like numbers"),
        ("--keep", "a column to use, though it looks like an identifier"),
    ):
        add(flag, action="append", metavar="COLUMN", help=f"{meaning}; may be repeated")
    add("--missing", choices=["refuse", "drop", "mark"], help="what a missing value does")
    add("--header", choices=["yes", "no"], help="with no, the columns are 0, 1, 2, ...")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, if ambiguous")
    add("--sheet", help="a workbook's sheet")
    add("--error-scale", type=float, metavar="SIZE", help="predict a number; SIZE is wholly wrong")
    add("--work", type=Path, metavar="FOLDER", help="keep the store and the logs here")
    certify.set_defaults(action=_certify)

    predict = commands.add_parser("predict", help="print a certified model's predictions as CSV")
    check = commands.add_parser("check", help="recompute a certificate from its data")
    for command, action in ((predict, _predict), (check, _check)):
        command.add_argument("folder", type=Path, metavar="FOLDER", help="the certificate's folder")
        command.add_argument("--run-code", action="store_true", help="run the folder's own code")
        command.set_defaults(action=action)
    add = predict.add_argument
    add("file", type=Path, metavar="FILE", help="a table, an .npz file, or pictures")
    add("--sheet", help="a workbook's sheet")
    add("--verbatim", action="store_true", help="put no ' before a name that looks like a formula")
    check.add_argument("--data", type=Path, metavar="FILE", help="the data that it was made from")
    check.add_argument("--test", type=Path, metavar="FILE", help="its test data, if it had any")


def _certify(options: Namespace) -> int:
    from slicebound.cli.certify.run import certify

    print(certify(options))
    return 0


def _predict(options: Namespace) -> int:
    from slicebound.certificates.model import load_model
    from slicebound.tables.joined import as_cell

    # Standard output holds the CSV alone, whatever a model's own code prints.
    with redirect_stdout(sys.stderr):
        model = load_model(options.folder, run_code=options.run_code)
        inputs = model.read(options.file, options.sheet)
        predictions = model.predict(inputs)
    columns: dict[str, list[Any]] = {"file": [*map(str, inputs.files)]} if inputs.files else {}
    columns["prediction"] = predictions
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
        notes.append(f"{empty:,} rows have no prediction: a value is missing, or far too large.")
    for note in notes:
        print(f"slicebound: {note}", file=sys.stderr)
    return 0


def _check(options: Namespace) -> int:
    from slicebound.certificates import statement
    from slicebound.certificates.check import check

    try:
        checked = check(options.folder, options.data, options.test, run_code=options.run_code)
    except InputError as error:
        raise SliceboundError(f"The certificate is NOT confirmed. {error}") from error
    certificate = checked.certificate
    found = ["The certificate is confirmed.", *statement.guarantee(certificate, checked.flags)]
    trusted = [*statement.trusted(certificate), *statement.unverified(certificate)]
    print(textwrap.fill(" ".join(found + checked.notes), 100))
    cost = "what the weights cost, " * bool(certificate.nats)
    print(f"\nRecomputed: the split, the encoding, the scaling, the errors, {cost}and the bound.")
    print("Taken on trust:")
    for sentence in trusted:
        print(textwrap.fill(sentence, 100, initial_indent="  - ", subsequent_indent="    "))
    return 0
