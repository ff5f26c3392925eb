"""`slicebound certify`, which needs no config."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slicebound.cli import flags

SUMMARY = "train a model with a guaranteed error rate"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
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
    flags.add_table_layout(parser)
    add("--error-scale", type=float, metavar="SIZE", help="predict a number; SIZE is wholly wrong")
    add("--work", type=Path, metavar="FOLDER", help="keep the store and the logs here")


def main(options: Namespace) -> int:
    from slicebound.cli.certify.run import certify

    print(certify(options))
    return 0
