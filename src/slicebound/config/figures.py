"""The sections that ask for figures."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from slicebound.config.extent import shown
from slicebound.config.fields import Integral, Numeric, Section, Several, Short, Text, Word, number

FigureKind = Literal[
    "bound",
    "bound_vs_d",
    "bound_vs_n",
    "risk_bound",
    "risk_bound_vs_d",
    "risk_bound_vs_n",
    "accuracy",
    "risk",
    "bound_and_accuracy",
    "risk_and_bound",
    "sliced_and_unsliced",
    "information",
    "all_bounds",
    "choose_d",
    "rate_distortion",
    "quantization",
]
# The point is TeX's, in which \the\columnwidth is printed.
PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}
# With a pattern, so that the reader does not take every `x` and `width` of a config for text.
Length = Annotated[str, Field(pattern=r"(in|cm|mm|pt)$")]
Key = Annotated[Text, Field(json_schema_extra={"pattern": "^[a-z]"})]


def _inches(least: float, most: float) -> BeforeValidator:
    def read(value: Any) -> float:
        parts = re.fullmatch(r"(.*?)\s*(in|cm|mm|pt)?", str(value).strip(), re.DOTALL)
        amount, unit = (number(parts[1]), parts[2] or "in") if parts else ("", "")
        if isinstance(amount, str) or not least * PER_INCH[unit] <= amount <= most * PER_INCH[unit]:
            raise ValueError(
                f"must be from {least:g} to {most:g} inches, as a number or with a unit like 8.5cm "
                f"or 240pt, not {shown(value)}"
            )
        return amount / PER_INCH[unit]

    return BeforeValidator(read, json_schema_input_type=float | Length)


Width = Annotated[float, _inches(1.5, 20)]
Height = Annotated[float, _inches(0.5, 10)]
Label = Annotated[Text, Field(max_length=200)]
Some = Field(min_length=1, max_length=1000)


class Style(Section):
    """How every figure looks. See [Figures](results.md#figures)."""

    width: Width | None = None
    """In inches, or with a unit: `in`, `cm`, `mm` or `pt`. By default 3.25 inches for one panel,
    and 6.75 for several."""
    panel_height: Height | None = None
    """The height of each panel's axes, in the same units."""
    font: Annotated[Several[Label], Field(max_length=20)] = []
    """A font family. Of several, each letter takes the first that has it."""
    font_size: Annotated[float, Field(ge=4, le=40), Numeric] | None = None
    """In points, by default 8. Ticks and legends are an eighth smaller."""
    dpi: Annotated[int, Field(ge=50, le=600), Integral] = 200
    """Dots per inch of the PNG files."""
    matplotlib: Annotated[Several[Label], Field(max_length=20)] = []
    """A matplotlib style, by its name or as a file. Of several, a later one wins."""
    labels: Annotated[dict[Text, Label], Short] = {}
    """Your own words for a key, a swept name, an experiment, an estimator or a bound."""

    @property
    def sheet_files(self) -> list[str]:
        """The entries of `matplotlib` that are files. A file goes before a style of its name."""
        return [name for name in self.matplotlib if Path(name).expanduser().is_file()]


class Figure(Section):
    """One more figure, under a file name of your own. See [Figures](results.md#figures)."""

    kind: FigureKind = "bound"
    """What it shows."""
    x: Key | None = None
    """The key along the x axis: a swept key, `d`, `n`, `penalty`, `levels` or `estimator`."""
    color: Key | None = None
    """The key that gets a color for each of its values."""
    panel: Key | None = None
    """The key that gets a panel for each of its values."""
    only: Annotated[dict[Text, Any], Short] = {}
    """For some keys, the value or the list of values to keep, such as `{n: 100}`."""
    estimators: Several[Word] | None = None
    """The labels of the estimators to show. By default all."""
    bounds: Annotated[Several[Key], Short] | None = None
    """The names of the bounds to show, as in `bounds.csv`. By default all that the kind has."""
    y_scale: Literal["auto", "linear", "log"] = "auto"
    """`auto` is logarithmic for bounds that span more than a factor of 25."""
    width: Width | None = None
    """In place of `style.width`."""

    @property
    def channels(self) -> dict[str, str]:
        """The keys chosen as `x`, `color` and `panel`."""
        chosen = {"x": self.x, "color": self.color, "panel": self.panel}
        return {channel: key for channel, key in chosen.items() if key}


class SharedFigure(Figure):
    """A figure across experiments, written directly in the results folder. Its keys may also be
    `experiment`, or any setting in which the experiments differ."""

    experiments: Annotated[Several[Word], Some] | None = None
    """The experiments to compare. By default all."""
