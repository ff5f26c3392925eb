"""What a finished run's jobs used, beside what the planner expected: audit.py CONFIG."""

import sys
from pathlib import Path

import pandas as pd

from slicebound.config import load
from slicebound.plan.build import build_plan
from slicebound.store import lineage


def main(config: Path) -> None:
    plan = build_plan(load.validate(load.read_file(config)))
    rows = []
    for name, header in lineage.readable_headers(plan.store, plan.jobs).items():
        job, used = plan.jobs[name], header.provenance
        estimator = job.recipe["settings"].get("estimator", {}).get("name", "")
        rows.append(
            {
                "experiment": job.title.split()[0],
                "stage": f"{job.stage} {estimator}",
                "cpu_minutes": used["cpu_seconds"] / 60,
                "time_ratio": used["cpu_seconds"] / job.seconds,
                "peak_mb": used["peak_mb"],
                "memory_ratio": used["peak_mb"] / job.memory_mb,
                "stored_mb": (plan.store / name).stat().st_size / 1e6,
            }
        )
    jobs = pd.DataFrame(rows)
    largest = dict.fromkeys(("time_ratio", "peak_mb", "memory_ratio"), "max")
    totals = {"stage": "size", "cpu_minutes": "sum", "stored_mb": "sum"}
    table = jobs.groupby(["experiment", "stage"]).agg(totals | largest)
    print(table.rename(columns={"stage": "jobs"}).round(2).to_string())
    print("Ratios are the largest of used over expected.")
    minutes, stored = jobs[["cpu_minutes", "stored_mb"]].sum()
    print(f"{len(jobs)} of {len(plan.jobs)} jobs: {minutes:.1f} CPU minutes, {stored:.0f} MB.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
