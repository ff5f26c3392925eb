"""`slicebound status`."""

from argparse import ArgumentParser, Namespace

from slicebound.cli import flags

SUMMARY = "say how far a run is"


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_run_options(parser)
    parser.add_argument(
        "--publish", action="store_true", help="write the finished cells to results/NAME.partial/"
    )


def main(options: Namespace) -> int:
    from slicebound.cli import study
    from slicebound.cli.status.report import publish, report

    with study.opened(options) as opened:
        print(*report(opened), sep="\n", flush=True)
        if options.publish:
            for line in publish(opened):
                print(line, flush=True)
    return 0
