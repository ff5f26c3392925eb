"""`slicebound redraw`."""

from argparse import ArgumentParser, Namespace
from contextlib import chdir
from pathlib import Path

from slicebound.cli import flags

SUMMARY = "draw the figures again from the tables alone"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    flags.add_finished_run(parser)


def main(options: Namespace) -> int:
    from slicebound.results.archive.redrawing import redraw

    out, configfile = options.out.absolute(), flags.configfile_of(options)
    with chdir(options.directory):
        count, warnings = redraw(configfile, out)
    for warning in warnings:
        print(f"Warning: {warning}")
    print(f"Wrote {count} files to {options.out}/.")
    return 0
