"""How well crossfit's error, its `saturated` flag and the warnings of `estimate` match the truth.

Run it with one of `errors`, `saturation` or `warnings`. docs/trust.md sums up the results.
"""

import argparse
import itertools
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from unittest.mock import patch

import numpy as np

from slicebound import information
from slicebound.data import finite
from slicebound.data.synthetic import gaussian_mean, two_gaussians
from slicebound.information import crossfit, ksg
from slicebound.information.ensemble import Ensemble, EnsembleEstimate
from slicebound.information.exact import gaussian_mean_information
from slicebound.models import logistic, mean
from slicebound.projections import haar
from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Estimate
from slicebound.seeding import Streams
from slicebound.training.learners import mean as averaging
from slicebound.training.learners import newton
from slicebound.training.task import Task

# Problem, d, n, runs, and the seed of each replication.
REPLICATED = [
    ("gaussian", 4, 30, 32, range(2000, 2100)),
    ("gaussian", 4, 30, 100, range(2000, 2050)),
    ("gaussian", 4, 240, 100, range(60)),
    ("gaussian", 2, 20, 500, range(40)),
    ("logistic", 3, 240, 100, range(50)),
    ("table", 5, 40, 32, range(2000, 2150)),
    ("table", 5, 40, 100, range(2000, 2100)),
    ("table", 5, 40, 500, range(40)),
]


def trained(problem: str, d: int, n: int, runs: int, seed: int) -> Ensemble:
    """Θ and the table are the same for every seed, so only the runs are drawn again."""
    rng, dim = np.random.default_rng(0), max(d, 10)
    model, trainer = mean.Mean(dim), averaging
    if problem == "gaussian":
        source = gaussian_mean.build(0, n, dim, 1.0)
    elif problem == "table":
        rows = rng.exponential(size=(210, dim))
        source = finite.Table({"x": rows, "y": np.zeros(len(rows), int), "class_names": [0]})
    else:
        source = two_gaussians.build(0, n, 20, 1, 2)
        model, trainer = logistic.Logistic(20, 1e-3), newton
    subspace = Subspace("haar", haar.sample(rng, model.size, d), model.size, d, None)
    streams = Streams(seed, d, n, 0)
    samples = source.draw(streams.each("sample", range(runs)), n)
    coordinates = trainer.train(Task(model, subspace, samples, [])).coordinates
    return Ensemble(coordinates, samples, model, source, subspace, streams)


def run_crossfit(ensemble: Ensemble) -> EnsembleEstimate:
    return crossfit.estimate_ensemble(ensemble, ensemble.samples.shape[1], lambda _: None, 64)


def ratios(replications: Sequence[Sequence[Estimate]], hidden: Array) -> str:
    """The true scatter over the root mean square error, without and with the hidden variance."""
    values = np.array([[one.value for one in row] for row in replications])
    variances = np.array([[one.stderr**2 for one in row] for row in replications])
    true, reported = values.var(axis=0, ddof=1).mean(), variances.mean()
    missed = (np.abs(values - values.mean(axis=0)) > 1.96 * np.sqrt(variances)).mean()
    before, after = np.sqrt(true / (reported - hidden.mean())), np.sqrt(true / reported)
    return f"{before:.2f} to {after:.2f} (outside 95%: {missed:.0%})"


def errors() -> Iterator[str]:
    for *case, seeds in REPLICATED:
        with patch.object(crossfit, "_summarize", wraps=crossfit._summarize) as summarize:
            results = [run_crossfit(trained(*case, seed)) for seed in seeds]
        real, control = np.array([call.args[1] for call in summarize.call_args_list]).T
        yield (
            f"{case}, {len(seeds)} seeds, {sum(r.pooled_saturated for r in results)} saturated"
            f"\n  pooled {ratios([[r.pooled] for r in results], real)}"
            f"\n  control {ratios([[r.pooled_control] for r in results], control)}"
            f"\n  by index {ratios([r.by_index for r in results], real)}"
            f"\n  control by index {ratios([r.controls for r in results], control)}"
        )


def saturation() -> Iterator[str]:
    for runs, n in itertools.product((100, 500), (2, 3, 5, 7, 10, 20)):
        ensemble = trained("gaussian", 20, n, runs, 0)
        fit, near = run_crossfit(ensemble), ksg.estimate_ensemble(ensemble, 1, lambda _: None, 3)
        yield (
            f"{runs} runs, n = {n}: truth {gaussian_mean_information(20, n):.2f}, crossfit "
            f"{fit.pooled.value:.2f} ± {fit.pooled.stderr:.2f} {fit.pooled_saturated}, "
            f"ksg {near.by_index[0].value:.2f} {near.saturated}"
        )


def warned(method: str, rows: int, columns: int, nats: float, tails: float, count: int) -> str:
    """Draws of a pair with Student noise, or with `nats` of information if `tails` is infinite."""
    rng, raised, values = np.random.default_rng([rows, columns, round(10 * nats)]), Counter(), []
    shape, kept = (2, rows, columns), np.exp(-nats / columns)
    for seed in range(count):
        x, noise = rng.standard_normal(shape) if np.isinf(tails) else rng.standard_t(tails, shape)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            y = np.sqrt(1 - kept**2) * x + kept * noise
            values.append(information.estimate(x, y, method, seed).value)
        raised.update(one.category.__name__ for one in caught)
    return (
        f"{method}, {rows} rows, {columns} + {columns} columns, {nats} nats, tails {tails}: mean "
        f"{np.mean(values):.2f}, least {min(values):.2f}; of {count}: {dict(raised)}"
    )


def alarms() -> Iterator[str]:
    for columns, nats in itertools.product((1, 2, 5), (0, 0.3, 1)):
        yield warned("mine", 300, columns, nats, np.inf, 10)
    for tails in (1, 5):
        yield warned("mine", 300, 3, 1, tails, 10)
    for rows, columns, nats in itertools.product((100, 1000), (1, 2, 3, 5, 25), (0, 1)):
        yield warned("ksg", rows, columns, nats, np.inf, 10)


def main() -> None:
    checks = {"errors": errors, "saturation": saturation, "warnings": alarms}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    for line in checks[parser.parse_args().check]():
        print(line, flush=True)


if __name__ == "__main__":
    main()
