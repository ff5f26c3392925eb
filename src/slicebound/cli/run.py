"""`slicebound run`.

This process only watches, so it imports as little as it can: the workflow waits for it.
"""

import sys
from collections.abc import Sequence

from slicebound.execution.follow import display
from slicebound.execution.launch import launch
from slicebound.pipeline.arguments import FULL_OUTPUT, parsed


def run(arguments: Sequence[str]) -> int:
    options = parsed(arguments)
    cores = ["--cores=all"] if {options.cores, options.jobs, options.profile} == {None} else []
    passed = [*cores, *(word for word in arguments if word != FULL_OUTPUT)]
    if FULL_OUTPUT in arguments:
        from slicebound.pipeline.launched import become_snakemake

        become_snakemake(passed)
    outcome = launch(passed, display.suitable(), as_command=True)
    print(outcome.summary, end="", flush=True)
    if outcome.error:
        print(f"\nslicebound: {outcome.error}", file=sys.stderr)
    return outcome.status
