"""What each kind of certificate proves of two bundled tables, over many seeds in one process.

With --predictions, it times `certify --prediction` against reading the same file with pandas.
With --tables, it times `certify`, on breast cancer beside a script that certifies boosted trees.
"""

import argparse
import io
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stdout
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn import datasets

from slicebound.cli.certify.candidates import Task
from slicebound.cli.certify.run import choose, config_for
from slicebound.execution.runner import compute
from slicebound.plan.build import Plan
from slicebound.records import Settings

# A scaling that certificates on the training rows allow. Pixels are known to run from 0 to 16.
SCALINGS = {"breast_cancer": {"reserve": 0.05}, "digits": {"center": 5, "scale": 8}}
LINEAR = {"model": {"name": "mlp", "hidden": []}}
COMMAND = "from slicebound.cli import main; main()"
BOOSTED_TREES = """
import pandas as pd
from scipy.stats import beta
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

train, test = train_test_split(pd.read_csv("rows.csv"), test_size=0.5, random_state=0)
model = HistGradientBoostingClassifier().fit(train.drop(columns="target"), train["target"])
errors = (model.predict(test.drop(columns="target")) != test["target"]).sum()
print(beta.isf(0.05, errors + 1, len(test) - errors))
"""


def certify(name: str) -> Settings:
    """The config that the command writes for this table as a CSV file."""
    getattr(datasets, f"load_{name}")(as_frame=True).frame.to_csv("rows.csv", index=False)
    data = {"name": "table", "path": "rows.csv", "target": "target", "sampling": "all"}
    return config_for(Task({"data": data | {"standardize": True}}))


def occam(name: str) -> Settings:
    sizes = {"breast_cancer": (5, 10, 20, 40), "digits": (50, 100, 200, 400)}[name]
    train = {"epochs": 60, "schedule": "cosine", "quantizer": {"levels": 5, "range": 5}}
    shared = LINEAR | {"data": _data(name), "train": train, "certificate": {"options": len(sizes)}}
    return {"experiments": {f"d{d}": shared | {"d": d} for d in sizes}}


def pac_bayes(name: str) -> Settings:
    train = {"posterior": {"covariance": "principal"}}
    one = LINEAR | {"data": _data(name), "d": "full", "train": train, "certificate": {"options": 1}}
    return {"experiments": {"principal": one}}


def _data(name: str) -> Settings:
    return {"name": name, "sampling": "all"} | SCALINGS[name]


def in_this_process(plan: Plan) -> None:
    with redirect_stdout(io.StringIO()):
        for name, job in plan.jobs.items():
            if job.stage != "figures" and not (plan.store / name).exists():
                compute(job, plan.store)


def measure(make: Callable[[str], Settings], name: str, seeds: range) -> str:
    with TemporaryDirectory() as work, chdir(work):
        config = make(name)
        chosen = [choose(config | {"seed": seed}, in_this_process) for seed in seeds]
    low, median, high = np.percentile([one.row["value"] for one in chosen], [0, 50, 100])
    winners = dict(Counter(one.name for one in chosen))
    return f"{make.__name__} {name}: median {median:.2%}, from {low:.2%} to {high:.2%}; {winners}"


def cpu_seconds(code: str, *arguments: str) -> float:
    """The least of three fresh processes, so imports count."""
    spent = []
    for _ in range(3):
        before = sum(os.times()[2:4])
        command = [sys.executable, "-c", code, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        spent.append(sum(os.times()[2:4]) - before)
    return min(spent)


def time_predictions(rows: int) -> Iterator[str]:
    rng = np.random.default_rng(0)
    y, names = rng.random(rows) < 0.13, np.array(["ham", "spam"])
    new, old = (y ^ (rng.random(rows) < chance) for chance in (0.02, 0.05))
    two = pd.DataFrame({"y": y, "new": new}).astype(int)
    named = pd.DataFrame(names[np.column_stack([y, new, old]).astype(int)], columns=[*two, "old"])
    named = named.assign(site=rng.choice([*"abcde"], rows), id=np.arange(rows))
    wide = named.assign(**{f"x{at}": rng.standard_normal(rows).round(4) for at in range(10)})
    numbers = wide.assign(y=wide["x0"], new=wide["x0"] + wide["x1"].round(1) / 8)[["y", "new"]]
    further = ["--per-class", "--by=site", "--versus=old"]
    for title, frame, flags in (
        ("2 columns", two, []),
        ("5 columns, every claim", named, further),
        ("15 columns, every claim", wide, further),
        ("2 columns of numbers", numbers, ["--error-scale=2"]),
    ):
        with TemporaryDirectory() as work, chdir(work):
            frame.to_csv("rows.csv", index=False)
            plain = cpu_seconds("import pandas; pandas.read_csv('rows.csv')")
            command = ["certify", "rows.csv", "--target=y", "--prediction=new", "--out=out", *flags]
            own = cpu_seconds(COMMAND, *command)
        yield f"{title}: {own:.2f} CPU seconds, against {plain:.2f} for pandas ({own / plain:.1f}×)"


def timed_tables(rows: int = 50_000) -> dict[str, pd.DataFrame]:
    """A small table, one with a column of 1,000 categories, and one with 500 classes."""
    rng = np.random.default_rng(0)
    category, x = rng.integers(1000, size=rows), rng.normal(size=(rows, 5))
    side = np.where(x[:, 0] + rng.normal(size=1000)[category] > 0, "a", "b")
    label = rng.integers(500, size=rows)
    clouds = rng.normal(size=(500, 20))[label] + 0.7 * rng.normal(size=(rows, 20))
    narrow, wide = (pd.DataFrame(one.round(3)).add_prefix("x") for one in (x, clouds))
    return {
        "breast_cancer": datasets.load_breast_cancer(as_frame=True).frame,
        "categories": narrow.assign(c=np.char.add("c", category.astype(str)), target=side),
        "classes": wide.assign(target=np.char.add("k", label.astype(str))),
    }


def time_table(name: str, frame: pd.DataFrame) -> str:
    with TemporaryDirectory() as work, chdir(work):
        frame.to_csv("rows.csv", index=False)
        own = cpu_seconds(COMMAND, "certify", "rows.csv", "--target=target", "--out=out")
        text = f"{name}: {own:.1f} CPU seconds"
        # The script reads no column of words, and 500 classes take it 500 trees a round.
        if name == "breast_cancer":
            plain = cpu_seconds(BOOSTED_TREES)
            text += f", against {plain:.1f} for boosted trees ({own / plain:.1f}×)"
    return text


def main() -> None:
    kinds = {make.__name__: make for make in (certify, occam, pac_bayes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=[*kinds])
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 20), metavar=("FIRST", "END"))
    parser.add_argument("--predictions", type=int, metavar="ROWS", help="time that many, instead")
    tables = timed_tables()
    parser.add_argument("--tables", nargs="+", choices=tables, help="time these, instead")
    options = parser.parse_args()
    if options.tables:
        for name in options.tables:
            print(time_table(name, tables[name]), flush=True)
        return
    if options.predictions:
        print(*time_predictions(options.predictions), sep="\n")
        return
    for kind in options.kinds:
        for name in SCALINGS:
            print(measure(kinds[kind], name, range(*options.seeds)), flush=True)


if __name__ == "__main__":
    main()
