"""Tables whose rows are independent draws, and tables whose rows are not. The target is `y`."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn import datasets


def framed(x, **more):
    return pd.DataFrame(x).add_prefix("x").assign(**more)


def named(codes):
    return np.char.add("v", np.asarray(codes).astype(str))


def zipf(rng, levels, rows):
    share = 1 / np.arange(1, levels + 1) ** rng.choice([0, 1])
    return rng.choice(levels, rows, p=share / share.sum())


def correlated(rng, rows, width):
    factors = rng.normal(size=(rows, rng.integers(1, 4)))
    noise = rng.choice([0.1, 0.5, 2]) * rng.normal(size=(rows, width))
    return factors @ rng.normal(size=(factors.shape[1], width)) + noise


def continuous(rng, rows):
    x = correlated(rng, rows, rng.choice([4, 10, 30, 100]))
    return framed((np.exp(x / 2) if rng.random() < 0.3 else x).round(rng.choice([1, 2, 5])))


def few_columns(rng, rows):
    return framed(correlated(rng, rows, rng.integers(1, 4)).round(rng.choice([0, 1, 2, 5])))


def discrete(rng, rows):
    x, levels = correlated(rng, rows, rng.integers(2, 16)), rng.integers(2, 6)
    codes = np.digitize(x / x.std(axis=0), np.sort(rng.normal(size=levels - 1)))
    return framed(named(codes) if rng.random() < 0.5 else codes)


def mixed(rng, rows):
    x = correlated(rng, rows, 3)
    extra = {
        "age": (35 + 10 * x[:, 0]).round(),
        "children": rng.poisson(0.5, rows),
        "spent": (rng.random(rows) < 0.3) * rng.exponential(50, rows).round(2),
    }
    return framed(named(np.digitize(x, [-0.5, 1])), **extra)


def clustered(rng, rows):
    kind, width = zipf(rng, rng.integers(2, 13), rows), rng.choice([2, 8, 24])
    if rng.random() < 0.5:
        x = rng.choice([2, 10]) * rng.normal(size=(12, width))[kind] + rng.normal(
            size=(rows, width)
        )
    else:
        flips = rng.random((rows, width)) < rng.choice([0.03, 0.1])
        x = rng.integers(2, size=(12, width))[kind] ^ flips
    return framed(x.round(3), **({"kind": named(kind)} if rng.random() < 0.5 else {}))


def many_categories(rng, rows):
    """A town shifts the measurements by up to their own spread."""
    town, width = zipf(rng, rng.choice([20, 50, 300]), rows), rng.choice([0, 1, 3, 10, 30])
    x = rng.choice([0, 0.5, 1]) * rng.normal(size=(300, width))[town] + rng.normal(
        size=(rows, width)
    )
    return framed(x.round(3), town=named(town))


FAMILIES = (continuous, few_columns, discrete, mixed, clustered, many_categories)
ORDERS = ("shuffled", "target", "column", "two columns", "target and column", "all columns")
BUNDLED = ("iris", "wine", "breast_cancer", "digits", "diabetes")


def with_target(rng, frame):
    """A number, or one of 2 to 5 classes, that follows the columns more or less closely."""
    score = np.zeros(len(frame))
    for _, column in frame.items():
        codes = pd.factorize(column)[0]
        numeric = column.dtype.kind in "fi"
        values = column.to_numpy() if numeric else rng.normal(size=codes.max() + 1)[codes]
        score += rng.normal() * values / (values.std() or 1)
    score += rng.choice([0, 0.5, 3]) * score.std() * rng.normal(size=len(frame))
    if rng.random() < 0.2:
        return frame.assign(y=score.round(3))
    cuts = np.quantile(score, np.sort(rng.uniform(0.1, 0.9, rng.choice([1, 1, 2, 4]))))
    return frame.assign(y=named(np.digitize(score, cuts)))


def ordered(rng, frame, order):
    frame, columns = frame.sample(frac=1, random_state=rng), [*frame.columns.drop("y")]
    # The last column is the one of categories, where a table has one.
    some = [*rng.permutation(columns)] if rng.random() < 0.5 else columns[::-1]
    keys = ([], ["y"], some[:1], some[:2], ["y", *some[:1]], columns)[ORDERS.index(order)]
    return frame.sort_values(keys, ascending=bool(rng.integers(2)), kind="stable")


def bundled(name):
    loaded = getattr(datasets, f"load_{name}")()
    return framed(loaded.data, y=loaded.target if name == "diabetes" else named(loaded.target))


def noise(rng, rows, width=10):
    return framed(rng.normal(size=(rows, width)).round(3), y=named(rng.integers(2, size=rows)))


def visits(rng, patients=100, each=10, spread=0.1, width=10):
    """Shuffled, so that only the column `who` shows the groups."""
    who = rng.permutation(np.repeat(np.arange(patients), each))
    frame = noise(rng, patients, width).iloc[who].reset_index(drop=True)
    frame.iloc[:, :width] += (spread * rng.normal(size=(len(who), width))).round(3)
    return frame.assign(who=who + 1000)


def series(rng, rows=2000, memory=0.99, width=10):
    slow = lfilter([1], [1, -memory], rng.normal(size=(rows + 1000, width + 1)), axis=0)[1000:]
    return framed(slow[:, 1:].round(3), y=named(1 * (slow[:, 0] > np.median(slow[:, 0]))))


def oversampled(rng, frame, rare=0.1):
    """One class is thinned to about this share, and then drawn again until it is half."""
    first = frame["y"] == frame["y"].value_counts().index[0]
    few = frame[~first][: round(rare * first.sum())]
    more = few.sample(first.sum() - len(few), replace=True, random_state=rng)
    return pd.concat([frame[first], few, more]).sample(frac=1, random_state=rng)
