"""Tables of any sweep without training, and what can be read back from a drawn figure."""

import zlib
from itertools import combinations, product

import numpy as np
import pandas as pd

from slicebound.figures import kinds, page, style
from slicebound.figures.plots import Tables
from slicebound.figures.request import FigureRequest, Look, TablePart
from slicebound.figures.results import Results
from slicebound.tables.build import KEY, TABLES

SIZE = 100
GRID = {"model.hidden": ["[16]", "[64]"], "train.learning_rate": ["0.01", "0.1"]}
# bound, quantity, guarantee, and its multiple of the cell's own number.
BOUNDS = [
    ("individual_mi", "gap", "estimate", 3),
    ("individual_mi_kl", "risk", "estimate", 8),
    ("evaluated_cmi", "gap", "estimate", 5),
    ("loss_difference_cmi", "gap", "estimate", 5),
    ("code_length_kl", "risk", "analytic", 9),
    ("holdout", "risk", "certified", 10),
]


def gap(values, d, n):
    """A number from 0.02 to 0.06 that no other cell has."""
    return 0.02 + 0.04 * zlib.crc32(repr([sorted(values.items()), d, n]).encode()) / 2**32


def with_interval(name, value):
    prefix = "" if name == "value" else f"{name}_"
    return {name: value, f"{prefix}ci_low": 0.9 * value, f"{prefix}ci_high": 1.2 * value}


def rows(values, d, n, estimators):
    own, cell = gap(values, d, n), {"d": d, "n": n, "predictor": "trained", "loss": "zero_one"}
    risks = {"train_risk": 2 * own, "test_risk": 3 * own, "gap": own}
    yield "risks", cell | {k: v for one in risks.items() for k, v in with_interval(*one).items()}
    for bound, quantity, guarantee, factor in BOUNDS:
        for k, label in enumerate(estimators if "_mi" in bound else [""]):
            row = {"bound": bound, "estimator": label, "quantity": quantity, "side": "upper"}
            value = with_interval("value", (factor + k / 2) * own)
            yield "bounds", cell | row | value | {"guarantee": guarantee}
    ceiling = {"bound": "population_ceiling", "quantity": "gap", "side": "absolute"}
    yield "bounds", cell | ceiling | {"guarantee": "analytic", "value": 5 / n**0.5}
    for (k, label), projection in product(enumerate(estimators, start=1), range(3)):
        mi = {"mi": k * own / (5 + projection), "stderr": 1e-4, "control_stderr": 1e-4}
        row = {"estimator": label, "projection": projection, "control": -k * own / 50}
        yield "information", cell | row | mi | {"floor": own / 20, "ceiling": 0.8}


def results(sweep=None, d=(5, 10, 40), n=(50,), estimators=("crossfit",), variants=None):
    """`variants` lists each one's values and its d, in place of a full `sweep`."""
    sweep = sweep or {}
    every = [(dict(zip(sweep, texts, strict=True)), d) for texts in product(*sweep.values())]
    parts, files = [], {}
    for number, (values, sizes) in enumerate(variants or every):
        made = [row for cell in product(sizes, n) for row in rows(values, *cell, estimators)]
        parts.append(TablePart(str(number), SIZE, [], values))
        files[str(number)] = {
            f"{name}.csv": as_csv([row for of, row in made if of == name], f"{KEY} {columns}")
            for name, (_, columns) in TABLES.items()
        }
    return Results.joined(parts, files.__getitem__)


def as_csv(rows, columns):
    text = pd.DataFrame(rows, columns=columns.split()).to_csv(index=False)
    return np.frombuffer(text.encode(), np.uint8)


def content(results, kind="bound", **request):
    return kinds.content(Tables(results), FigureRequest(kind, **request))


def drawn(results, kind="bound", look=None, **request):
    look = look or Look()
    with style.applied(look):
        shown = kinds.content(Tables(results, look.labels), FigureRequest(kind, **request))
        figure = page.figure(shown, style.width_of(look), look.panel_height)
        figure.draw_without_rendering()
    return figure


def curves(axes):
    """The lines that stand for series, without intervals, crosses and rules."""
    return [line for line in axes.lines if not line.get_label().startswith("_")]


def legend(figure):
    return {
        text.get_text().replace("\n", " "): handle
        for box in figure.legends
        for text, handle in zip(box.get_texts(), box.legend_handles, strict=True)
    }


def texts(figure):
    found = [*figure.texts, *(text for box in figure.legends for text in box.get_texts())]
    for axes in figure.axes:
        found += [axes.title, axes.xaxis.label, axes.yaxis.label]
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
            found += [label for place, label in ticks if low <= place <= high]
    return [text for text in found if text.get_text() and text.get_visible()]


def misplaced(figure):
    """The texts that leave the figure, or touch another."""
    boxes = [(text.get_text(), text.get_window_extent().padded(-0.5)) for text in texts(figure)]
    outside = [text for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
    return outside + [(a, b) for (a, one), (b, two) in combinations(boxes, 2) if one.overlaps(two)]
