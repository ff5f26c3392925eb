"""Time rivals in turns, so that a busy machine slows them alike."""

import time
from collections.abc import Callable
from statistics import median


def interleaved(rivals: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each rival's median CPU seconds, after a round in which they load and compile."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(1 + rounds):
        for name, work in rivals.items():
            started = time.process_time()
            work()
            times[name].append(time.process_time() - started)
    return {name: median(seconds[1:]) for name, seconds in times.items()}
