"""The arguments of `plan` and `status`, which only look. What they need is imported on use."""

import argparse
from pathlib import Path
from typing import Any

from slicebound.pipeline.arguments import add_config_options


def add_commands(commands: Any) -> None:
    plan = commands.add_parser("plan", help="say what a run would compute, reuse and cost")
    status = commands.add_parser("status", help="say how far a run is")
    for command, action in ((plan, _plan), (status, _status)):
        add_config_options(command)
        command.add_argument(
            "--directory", "-d", type=Path, default=Path(), metavar="DIR", help="as for the run"
        )
        command.set_defaults(action=action)
    plan.add_argument("--cores", "-c", type=_cores, metavar="N", help="by default all")
    status.add_argument(
        "--publish", action="store_true", help="write the finished cells to results/NAME.partial/"
    )


def _cores(text: str) -> int | None:
    if text != "all" and not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"give a number from 1 up, or all, and not {text}")
    return None if text == "all" else int(text)


def _plan(options: argparse.Namespace) -> int:
    from slicebound.cli import plan, study

    with study.opened(options) as opened:
        print(*plan.report(opened.held, options.cores), sep="\n")
    return 0


def _status(options: argparse.Namespace) -> int:
    from slicebound.cli import status, study

    with study.opened(options) as opened:
        print(*status.report(opened), sep="\n", flush=True)
        if options.publish:
            for line in status.publish(opened):
                print(line, flush=True)
    return 0
