"""Time rivals in turns, so that a busy machine slows them alike."""

import time
from collections.abc import Callable
from statistics import median


def interleaved(rivals: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each rival's median CPU seconds."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, work in rivals.items():
            started = time.process_time()
            work()
            times[name].append(time.process_time() - started)
    return {name: median(seconds) for name, seconds in times.items()}
