"""The process that imports ahead, and forks one child for each script. It never runs a job.

It imports only slicebound and libraries, never the user's code, and must not touch CUDA, which
does not survive a fork.
"""

import atexit
import gc
import json
import os
import runpy
import select
import shutil
import signal
import socket
import sys
import sysconfig
import tempfile
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NoReturn

PACKAGE = Path(__file__).parents[2]
MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Script:
    """What `python -P *command` would run. `modules` are imported before the fork."""

    command: list[str]
    modules: list[str]
    directory: str
    environment: dict[str, str]


class Snapshot:
    """The code as it was before anything of it was imported."""

    def __init__(self) -> None:
        self.sources = {str(path): path.read_bytes() for path in PACKAGE.rglob("*.py")}
        self.installed = last_installation()

    def is_current(self) -> bool:
        """Whether a new process would load the code that this one holds."""
        ours = (module for name, module in sys.modules.items() if name.startswith("slicebound"))
        files = [file for module in ours if (file := module.__file__)]
        with suppress(OSError):
            same = all(Path(file).read_bytes() == self.sources.get(file) for file in files)
            return same and last_installation() == self.installed
        return False


def last_installation() -> int:
    """Installing or upgrading a package touches its folder."""
    return Path(sysconfig.get_path("purelib")).stat().st_mtime_ns


class Server:
    """Each message is JSON, and is one of two things.

    A list names modules to import when there is time. A `Script` comes with four descriptors: its
    three standard streams, and a pipe for its exit status.
    """

    def __init__(self, control: socket.socket) -> None:
        self.control, self.snapshot = control, Snapshot()
        self.ahead: deque[str] = deque()
        self.replies: dict[int, int] = {}
        # Ctrl-C is for the jobs, whose ends this process has to report.
        self.on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, self._report)

    def serve(self) -> Script | None:
        """Returns a script in each child, and None here once the workflow has gone."""
        while True:
            if self.ahead and not select.select([self.control], [], [], 0)[0]:
                _preload(self.ahead.popleft())
                continue
            message, descriptors, *_ = socket.recv_fds(self.control, MOST_BYTES, 4)
            if not message:
                return None
            if not descriptors:
                self.ahead += json.loads(message)
                continue
            script = Script(**json.loads(message))
            for module in script.modules:
                _preload(module)
            if self._fork(descriptors):
                return script

    def _fork(self, descriptors: list[int]) -> bool:
        """True in the child."""
        *streams, reply = descriptors
        gc.freeze()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        pid = os.fork()
        self.replies[pid] = reply
        if not pid:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.signal(signal.SIGINT, self.on_interrupt)
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            self.control.close()
            streams += self.replies.values()
        for descriptor in streams:
            os.close(descriptor)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        return not pid

    def _report(self, *_: object) -> None:
        """As a signal handler, this also runs in the middle of a long import."""
        for pid in list(self.replies):
            # Another signal may have brought this handler in again meanwhile.
            with suppress(ChildProcessError):
                ended, status = os.waitpid(pid, os.WNOHANG)
                if ended:
                    with suppress(OSError), os.fdopen(self.replies.pop(pid), "w") as reply:
                        reply.write(str(os.waitstatus_to_exitcode(status)))


def _preload(module: str) -> None:
    # The job that needs a broken module meets the same error, and reports it.
    with suppress(Exception):
        import_module(module)


def _run(script: Script, snapshot: Snapshot) -> NoReturn:
    os.chdir(script.directory)
    os.environ.clear()
    os.environ.update(script.environment)
    if not snapshot.is_current():
        os.execv(sys.executable, [sys.executable, "-P", *script.command])
    _forget_the_server()
    status = 0
    try:
        if script.command[0] == "-m":
            sys.argv = script.command[1:]
            runpy.run_module(sys.argv[0], run_name="__main__")
        else:
            sys.argv = script.command
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as exit:
        if not isinstance(exit.code, int | None):
            raise
        status = exit.code or 0
    # What Python does at its end, but for taking torch apart, which is slow.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _forget_the_server() -> None:
    """Make anew what a new process would not share with its siblings."""
    gc.enable()
    tempfile.tempdir = None
    # A folder that a library made in the server must outlast the first job.
    atexit.unregister(shutil.rmtree)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()


def main(control: int) -> None:
    # Its passes would double the cost of the imports, and copy the memory that children share.
    gc.disable()
    server = Server(socket.socket(fileno=control))
    if script := server.serve():
        _run(script, server.snapshot)
    os._exit(0)
