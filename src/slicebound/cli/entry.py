"""The `slicebound` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from slicebound import __version__
from slicebound.cli.stopping import stoppable
from slicebound.errors import SliceboundError
from slicebound.execution.follow.channel import plain_errors

# Each is a module with `SUMMARY`, `add_arguments` and `main`. They are imported late, so that `run`
# does not wait for them, and each imports numerical libraries only in `main`, so --help is quick.
COMMANDS = (
    *("plan", "status", "certify", "tune", "predict", "check", "transfer", "rows"),
    *("archive", "redraw", "init", "verify", "prune"),
)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    with plain_errors():
        try:
            if arguments and arguments[0] == "run":
                from slicebound.cli.run import run

                return run(arguments[1:])
            options = _parser().parse_args(arguments)
            with stoppable():
                return options.action(options)
        except KeyboardInterrupt:
            # As a shell reports it: 128 + SIGINT.
            return 130
        except BrokenPipeError:
            # The reader, such as `head`, has seen enough. A shell reports that as 128 + SIGPIPE.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except OSError as error:
            raise SliceboundError(f"{error.filename}: {error.strerror}.") from error


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="slicebound", description="Sliced information bounds.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("run", help="run the workflow here; takes Snakemake's arguments")
    for name in COMMANDS:
        module = import_module(f"slicebound.cli.{name}")
        command = commands.add_parser(name, help=module.SUMMARY)
        module.add_arguments(command)
        command.set_defaults(action=module.main)
    return parser
