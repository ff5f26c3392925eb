"""The rcParams of a figure: a seaborn theme, then the user's style sheets, then the config."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import seaborn

from slicebound.errors import JobWarning
from slicebound.figures import slim_font
from slicebound.figures.request import Look
from slicebound.figures.sheets import installed
from slicebound.records import Settings

# It comes with matplotlib, and has every symbol that we use.
LAST_FONT = "DejaVu Sans"
GENERIC = ("serif", "sans-serif", "monospace", "cursive", "fantasy")
PRINT: Settings = {
    **seaborn.axes_style("ticks", {"axes.grid": True, "grid.color": "0.9"}),
    **{key: size / 2 for key, size in seaborn.plotting_context("notebook").items()},
    "font.sans-serif": [LAST_FONT],
    "font.size": 8,
    "axes.titlesize": "medium",
    "axes.labelsize": "medium",
    "axes.titley": 1,
    "axes.titlepad": 4,
    "axes.labelpad": 3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "lines.linewidth": 1.25,
    "lines.markersize": 4,
    **{f"{axis}tick.major.pad": 2 for axis in "xy"},
}
# These are an eighth smaller than the font.
SMALLER = ("xtick.labelsize", "ytick.labelsize", "legend.fontsize")
# Journals refuse Type 3 fonts, a user's text is never a formula, and the width is a promise.
ALWAYS = {
    "pdf.fonttype": 42,
    "pdf.use14corefonts": False,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "text.hinting": "no_hinting",
}


def width_of(look: Look) -> float | None:
    return look.width or look.sheet.get("figure.figsize", [None])[0]


@contextmanager
def applied(look: Look) -> Iterator[None]:
    """No matplotlibrc has a say, since no digest covers it. Missing glyphs give a `JobWarning`."""
    with matplotlib.rc_context(), _in_our_words():
        matplotlib.rcdefaults()
        size = look.font_size or (PRINT | look.sheet)["font.size"]
        style: Any = matplotlib.rcParams
        style.update(PRINT | dict.fromkeys(SMALLER, 7 / 8 * size))
        # A sheet's own sizes of labels would otherwise undo `font_size`.
        resized = re.compile(r"(labelsize|titlesize|fontsize)$" if look.font_size else "^$")
        style.update({key: one for key, one in look.sheet.items() if not resized.search(key)})
        if style["text.usetex"]:
            _warn("The style's text.usetex was ignored; for LaTeX's letters, set style.font.")
        found = []
        for family in look.fonts or style["font.family"]:
            # A generic family, such as serif, stands for a list.
            names = style[f"font.{family}"] if family in GENERIC else [family]
            found += installed(names)[:1]
            if not installed(names):
                _warn(f"The figures do not use {' or '.join(names)}: matplotlib has no such font.")
        if not (look.fonts or look.sheet):
            found = [slim_font.registered()]
        style.update(ALWAYS | {"font.size": size, "font.family": [*found, LAST_FONT]})
        yield


@contextmanager
def _in_our_words() -> Iterator[None]:
    """Matplotlib warns of a missing glyph for each letter, and each time that it is drawn."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    missing: dict[str, None] = {}
    for one in caught:
        if glyph := re.match(r"Glyph (\d+) ", str(one.message)):
            missing[chr(int(glyph[1]))] = None
        elif str(one.message).startswith("Tight layout not applied"):
            _warn(
                "A figure is too narrow for its text. Give it more width, or a smaller font_size."
            )
        else:
            warnings.warn_explicit(one.message, one.category, one.filename, one.lineno)
    if missing:
        letters = " ".join(one if one.isprintable() else ascii(one) for one in list(missing)[:20])
        _warn(
            f"The figures show boxes for {letters}, which their font lacks. Add a font that has "
            "these to style.font, or give other words in style.labels."
        )


def _warn(message: str) -> None:
    warnings.warn(message, JobWarning, stacklevel=2)
