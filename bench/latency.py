"""How long a small study keeps its author waiting, in units of `python -c "import torch"`.

    python bench/latency.py [--rounds 3] [--jobs]

Four cells are run in an empty folder on two cores, then one d is added, and then nothing changes.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from slicebound.execution.follow import events
from slicebound.pipeline import journal

STUDY = {
    "data": "wine",
    "model": {"name": "mlp", "hidden": [32]},
    "n": 100,
    "num_projections": 2,
    "runs_per_projection": 100,
    "train": {"epochs": 20},
}
FOUR = [2, 5, 10, 20]
STEPS = {"four cells": FOUR, "adding one d": [*FOUR, 40], "no change": [*FOUR, 40]}
UNIT = "import torch"
RUN = [str(Path(sys.executable).with_name("slicebound")), "run", "--cores=2", "--configfile=s.json"]


def timed(command: list[str], folder: str) -> tuple[float, float]:
    """Seconds on the clock, and CPU seconds of all its processes."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def show_jobs(store: Path, began: float) -> None:
    """When each job of the last run started and ended."""
    titles, starts = {}, {}
    with (store / journal.FOLDER / "run.jsonl").open("rb") as file:
        for event in events.read_new(file):
            match event:
                case events.Expected():
                    titles[event.job] = event.title
                case events.Started():
                    starts[event.job] = event.at - began
                case events.Finished():
                    span = f"{starts[event.job]:5.2f} to {event.at - began:5.2f} s"
                    print(f"  {span}  {titles[event.job]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", action="store_true", help="show when each job ran")
    options = parser.parse_args()
    times = defaultdict(list)
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as folder:
            for step, d in STEPS.items():
                times[UNIT].append(timed([sys.executable, "-c", UNIT], folder))
                config = {"experiments": {"wine": STUDY | {"d": d}}}
                Path(folder, "s.json").write_text(json.dumps(config))
                began = time.time()
                times[step].append(timed(RUN, folder))
                if options.jobs:
                    print(f"{step}: {times[step][-1][0]:.2f} s")
                    show_jobs(Path(folder, "store"), began)
    medians = {step: [*map(median, zip(*pairs, strict=True))] for step, pairs in times.items()}
    for step, (wall, cpu) in medians.items():
        units, cpu_units = wall / medians[UNIT][0], cpu / medians[UNIT][1]
        print(f"{step:13}{wall:6.2f} s ={units:5.1f} units; CPU{cpu:6.2f} s ={cpu_units:5.1f}")


if __name__ == "__main__":
    main()
