"""`slicebound plan`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from slicebound.cli import flags

SUMMARY = "say what a run would compute, reuse and cost"


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_run_options(parser)
    parser.add_argument("--cores", "-c", type=_cores, metavar="N", help="by default all")


def main(options: Namespace) -> int:
    from slicebound.cli import study
    from slicebound.cli.plan.report import report

    with study.opened(options) as opened:
        print(*report(opened.held, options.cores), sep="\n")
    return 0


def _cores(text: str) -> int | None:
    if text != "all" and not (text.isdecimal() and int(text)):
        raise ArgumentTypeError(f"give a number from 1 up, or all, and not {text}")
    return None if text == "all" else int(text)
