"""Stop a command on Ctrl-C, SIGTERM or a closed terminal, so that it can clean up."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
REPEAT_SECONDS = 0.05


@contextmanager
def stoppable(farewell: str = "") -> Iterator[None]:
    """Each raises KeyboardInterrupt, and the command ends with the status that a shell gives it.

    Python drops an exception that lands in a finalizer, and some libraries swallow one as they
    load. So it is raised again and again, except while it is being handled.
    """
    received: list[int] = []
    is_over = False

    def interrupt(number: int, _: object) -> None:
        # An alarm that is handled late would set the timer again, with no handler left.
        if is_over:
            return
        received.append(number)
        signal.setitimer(signal.ITIMER_REAL, REPEAT_SECONDS)
        if number in STOPS or not _is_interrupt(sys.exception()):
            raise KeyboardInterrupt

    # One that is ignored stays so, as under nohup.
    taken = [one for one in (*STOPS, signal.SIGALRM) if signal.getsignal(one) is not signal.SIG_IGN]
    before = {number: signal.signal(number, interrupt) for number in taken}
    try:
        yield
    except BaseException:
        if not received:
            raise
        print(farewell, end="\n" * bool(farewell), file=sys.stderr)
        raise SystemExit(128 + received[0]) from None
    finally:
        is_over = True
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_interrupt(error: BaseException | None) -> bool:
    """Or an error that arose from one."""
    return isinstance(error, KeyboardInterrupt) or bool(error and _is_interrupt(error.__context__))
