"""Run Snakemake in a copy of this process, which saves the seconds that its imports take.

The server that its jobs are forked from is such a copy too, so they see what a test has patched.
"""

import atexit
import gc
import multiprocessing
import os
import socket
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import psutil
import snakemake.cli
import snakemake.workflow
from support import arguments_for

from slicebound.execution.warm import client, server

# Snakemake and the workflow load these only once they run, and so would in every copy.
LOADED_LATE = (
    "nbformat",
    "pulp",
    "smart_open",
    "snakemake.scheduling.job_scheduler",
    "slicebound.pipeline.session",
    "slicebound.results.publish",
    "slicebound.tables.build",
)


@cache
def load_ahead():
    snakemake.cli.get_argument_parser()
    for name in LOADED_LATE:
        with suppress(ImportError):
            import_module(name)


class CopiedServer:
    """What `client` would start, with the libraries loaded already."""

    def __init__(self):
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        if not (pid := os.fork()):
            try:
                self.control.close()
                # A real server holds no code of the user's, and would take it for stale.
                for name in [name for name in sys.modules if name.startswith("slicebound_user_")]:
                    del sys.modules[name]
                server.main(theirs.detach())
            except BaseException:
                sys.excepthook(*sys.exc_info())
            os._exit(1)
        theirs.close()
        process = psutil.Process(pid)
        self.process = SimpleNamespace(poll=lambda: None, kill=process.kill, wait=process.wait)
        self.directory, self.scratch = Path.cwd(), SimpleNamespace(cleanup=lambda: None)


def started(arguments, output, before=None, with_server=True):
    """The process, which calls `before` first, and prints to the file `output`."""
    load_ahead()

    def run():
        # Collecting would copy all of the memory that the two processes share.
        gc.disable()
        # A job calls these as it ends, and they are the test runner's.
        atexit._clear()
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
        sys.stdout = sys.stderr = os.fdopen(1, "w", 1, "utf-8", closefd=False)
        if "-d" in arguments:
            os.chdir(arguments[arguments.index("-d") + 1])
        if before:
            before()
        client._server = CopiedServer() if with_server and client.is_offered() else None
        try:
            snakemake.cli.main(list(map(str, arguments)))
        finally:
            client.stop()

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    return process


def forked(*arguments, before=None, with_server=False):
    """The exit status, and all that was printed. Ask for the server if our jobs will run."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        process = started(arguments, output, before, with_server)
        process.join()
        output.seek(0)
        return process.exitcode, output.read()


def workflow(folder, raw, *arguments, ok=True, before=None):
    """Run the real workflow, and return all that it printed."""
    status, output = forked(
        *arguments_for(folder, raw, *arguments), before=before, with_server=True
    )
    assert (status == 0) == ok, output
    return output
