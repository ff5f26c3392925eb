"""Start the warm server, and have it run scripts. A process has at most one server."""

import atexit
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from slicebound.execution.warm.server import PACKAGE, Script

SWITCH = "SLICEBOUND_WARM"
# As Snakemake sets them for a job with one thread. Libraries read them when they are imported.
ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
SERVE = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from slicebound.execution.warm.server import main; main(int(sys.argv[2]))"
)


class _Connection:
    def __init__(self) -> None:
        self.directory = Path.cwd()
        # For what libraries make as they load, as matplotlib does if the home is not writable.
        self.scratch = TemporaryDirectory(prefix="slicebound-", ignore_cleanup_errors=True)
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", SERVE, PACKAGE.parent, str(theirs.fileno())],
                env=os.environ | ONE_THREAD | {"TMPDIR": self.scratch.name},
                pass_fds=[theirs.fileno()],
            )


_server: _Connection | None = None


def is_offered() -> bool:
    """Only on Linux, since macOS's libraries do not survive a fork."""
    return sys.platform == "linux" and os.environ.get(SWITCH) != "0"


def import_ahead(modules: Iterable[str]) -> None:
    """Start the server if need be."""
    global _server
    if not is_offered():
        return
    if not is_running():
        stop()
        _server = _Connection()
    assert _server
    with suppress(OSError):
        _server.control.send(json.dumps(list(dict.fromkeys(modules))).encode())


def is_running() -> bool:
    """A server from another directory does not count, as PYTHONPATH may be relative."""
    return bool(_server and _server.process.poll() is None and _server.directory == Path.cwd())


def run(
    command: Sequence[str],
    modules: Sequence[str],
    environment: Mapping[str, str],
    streams: Sequence[int] = (0, 1, 2),
) -> int | None:
    """The exit status of `python -P *command` on one thread, or None if no server took it."""
    if not (_server and is_running()):
        return None
    everything = {**os.environ, **ONE_THREAD, **environment}
    script = Script(list(command), list(modules), str(Path.cwd()), everything)
    ours, theirs = os.pipe()
    with os.fdopen(ours) as reply:
        try:
            socket.send_fds(
                _server.control, [json.dumps(vars(script)).encode()], [*streams, theirs]
            )
        except OSError:
            return None
        finally:
            os.close(theirs)
        # No answer comes from a server that was killed.
        return int(reply.read() or -signal.SIGKILL)


@atexit.register
def stop() -> None:
    """Scripts that are running go on."""
    global _server
    if _server:
        _server.process.kill()
        _server.process.wait()
        _server.control.close()
        _server.scratch.cleanup()
    _server = None
