"""The process that `launch` starts: Snakemake, tied to the life of its launcher.

    python -m slicebound.pipeline.launched EVENTS LIFELINE [Snakemake's arguments]

EVENTS is the file that the launcher reads. LIFELINE is a pipe, which closes when the launcher dies.
"""

import gc
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

from slicebound.execution.follow import channel
from slicebound.execution.launch import STOP
from slicebound.execution.locations import workflow_folder
from slicebound.execution.warm import client
from slicebound.pipeline.arguments import check_config, parsed

# A job inside a compiled kernel does not notice an interrupt until the kernel returns.
GRACE_SECONDS = 3
DRY_RUN = {"-n", "--dry-run", "--dryrun"}
USUAL_IMPORTS = ("torch", "slicebound.execution.runner", "scipy.optimize", "pandas")


def main(events: str, lifeline: str, *arguments: str) -> None:
    channel.launcher = Path(events)
    threading.Thread(target=_die_with_launcher, args=[int(lifeline)], daemon=True).start()
    signal.signal(STOP, _stop)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _stop)
    become_snakemake(arguments)


def become_snakemake(arguments: Sequence[str]) -> None:
    """It ends by raising SystemExit."""
    options = parsed(arguments)
    if not (options.profile or options.cores == "1" or DRY_RUN.intersection(arguments)):
        # Most runs will need these, and another core can load them while Snakemake starts.
        client.import_ahead(USUAL_IMPORTS)
    # The garbage collector would search the libraries' objects again and again, also at exit.
    gc.disable()
    from slicebound.pipeline import adapter

    with channel.plain_errors():
        check_config(options)
    import_module("snakemake.cli")
    import_module("slicebound.pipeline.session")
    gc.freeze()
    gc.enable()
    adapter.run_snakemake([f"--snakefile={workflow_folder() / 'Snakefile'}", *arguments])


def _stop(*_: object) -> None:
    """Once only: Ctrl-C comes from the terminal and from the launcher, and a second interrupt
    would keep Snakemake from canceling its cluster jobs."""
    for number in (STOP, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    jobs = psutil.Process().children(recursive=True)
    _send(jobs, signal.SIGINT)
    timer = threading.Timer(GRACE_SECONDS, _send, [jobs, signal.SIGKILL])
    timer.daemon = True
    timer.start()
    # Python drops an exception that lands in a finalizer. An alarm then raises it once more.
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    sys.unraisablehook = lambda lost: signal.alarm(lost.exc_type is KeyboardInterrupt)
    raise KeyboardInterrupt


def _die_with_launcher(lifeline: int) -> None:
    os.read(lifeline, 1)
    itself = psutil.Process()
    _send([*itself.children(recursive=True), itself], signal.SIGKILL)


def _send(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


if __name__ == "__main__":
    main(*sys.argv[1:])
