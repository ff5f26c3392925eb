"""`slicebound certify`, which needs no config."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slicebound.cli import flags

SUMMARY = "guarantee a model's error rate: train one, or bring its predictions"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a table, an .npz file, or a folder for each class")
    flags.add_out(parser)
    add("--target", metavar="COLUMN", help="the column to predict")
    add("--prediction", metavar="COLUMN", help="certify the model that made these; trains nothing")
    add("--versus", metavar="COLUMN", help="certify the gain over this other model's predictions")
    flags.add_options(parser)
    add("--per-class", action="store_true", help="also certify each class's recall and precision")
    add(
        "--by", action="append", metavar="COLUMN", help="also certify the error for each value here"
    )
    add("--text", metavar="COLUMN", help="a column of free text")
    add("--test", type=Path, metavar="FILE", help="certify on these rows, and train on all of DATA")
    add("--seed", type=int, default=0, metavar="N", help="decides the split; choose it beforehand")
    flags.add_delta(parser, 0.05)
    add("--encoder", metavar="NAME", help="for text or pictures: a hub name, folder, gabor or none")
    for flag, meaning in (
        ("--drop", "a column to leave out"),
        ("--categorical", "a column of categories that look like numbers"),
        ("--keep", "a column to use, though it looks like an identifier"),
    ):
        add(flag, action="append", metavar="COLUMN", help=f"{meaning}; may be repeated")
    flags.add_rows(parser)
    add("--error-scale", type=float, metavar="SIZE", help="predict a number; SIZE is wholly wrong")
    add("--work", type=Path, metavar="FOLDER", help="keep the store and the logs here")


def main(options: Namespace) -> int:
    flags.check_terms(options)
    if options.prediction is None:
        from slicebound.cli.certify.run import certify
    else:
        from slicebound.cli.certify.predictions import certify

    print(certify(options))
    return 0
