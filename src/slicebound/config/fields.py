"""Field types that read values as people type them."""

import math
import re
import unicodedata
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from slicebound.config.extent import MOST_DIGITS, shown

T = TypeVar("T")
WORD = re.compile(r"[^\W_]([\w-]|(?<=\d)\.(?=\d)){0,63}")
# A file name has at most 255 bytes, and publishing adds 39 to a folder's.
MOST_WORD_BYTES = 216
NUMBER = re.compile(r"[-+]?(\.?\d[\d_.]*([eE][-+]?\d+)?|0[xob][0-9a-fA-F_]+)")
# In much of the world 10.000 is ten thousand. It stays text until a field can judge it.
THOUSANDS = re.compile(r"[1-9]\d{0,2}\.000")
LARGEST = 2**63 - 1
OFFERED_ARGUMENTS = ("input_shape", "classes", "device")


class Section(BaseModel):
    """Unknown keys are errors, and a field's docstring is its description."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


def number(text: str) -> int | float | str:
    """The number that `text` spells, as 010, 1_000, 1e3 or 0x10 do, and otherwise the text."""
    if len(text) <= MOST_DIGITS and NUMBER.fullmatch(text) and not THOUSANDS.fullmatch(text):
        for convert in (int, partial(int, base=0), float):
            with suppress(ValueError):
                return convert(text.replace("_", ""))
    return text


def _number(value: Any) -> Any:
    """Numbers may arrive as text, and Python would take a boolean for 0 or 1."""
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {shown(value)}")
    return number(value.strip()) if isinstance(value, str) else value


def _whole(value: Any) -> Any:
    if isinstance(value, str) and THOUSANDS.fullmatch(value):
        ones, thousands = value.removesuffix(".000"), value.replace(".", "")
        raise ValueError(f"{value} could mean {ones} or {thousands}; write it without the point")
    return _number(value)


def _text(value: Any) -> Any:
    if isinstance(value, str) and "\0" in value:
        raise ValueError(f"{shown(value)} holds a null character; remove it")
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


def listed(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\s*[\d.]+([\s,;]+[\w.]+)+\s*", value):
        raise ValueError(
            f"must be one value or a list in brackets, like [5, 10], not {shown(value)}"
        )
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: list[Any]) -> list[Any]:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"lists {value} twice; remove one")
        seen.add(value)
    return values


def _word(value: str) -> str:
    """A name that is safe as a file name and in a CSV cell, in one spelling of each accent."""
    word = unicodedata.normalize("NFC", value)
    # Accents, vowel signs and joiners belong to the letter before them.
    bare = "".join("_" if _is_mark(character) else character for character in word)
    if not WORD.fullmatch(bare) or len(word.encode()) > MOST_WORD_BYTES:
        raise ValueError(
            f"{shown(value)} is not a plain word; use up to 64 letters, digits, _ and -, starting "
            "with a letter or digit, and a point only between digits"
        )
    return word


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M") or character in "\u200c\u200d"


def _factory(value: str) -> str:
    file, _, name = value.rpartition(":")
    if not (file.endswith(".py") and name.isidentifier()):
        raise ValueError(f"must look like file.py:function, not {shown(value)}")
    return value


def _arguments(given: dict[str, Any]) -> dict[str, Any]:
    for name, value in given.items():
        if not name.isidentifier():
            raise ValueError(f"{shown(name)} cannot be the name of an argument in Python")
        if name in OFFERED_ARGUMENTS:
            raise ValueError(f"{name} is given by slicebound; call your argument something else")
        if not is_plain(value):
            raise ValueError(f"{name} must be a finite number, text, true, false or a list of such")
    return given


def is_plain(value: Any) -> bool:
    """Whether it can be a factory's argument in a config."""
    if isinstance(value, list):
        return all(map(is_plain, value))
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return is_number or isinstance(value, str | None)


def named(value: Any) -> Any:
    """`iris` stands for `{name: iris}`."""
    return {"name": value} if isinstance(value, str) else value


def or_word(word: str, least: int) -> BeforeValidator:
    """A whole number of at least `least`, or one word."""

    def check(value: Any) -> Any:
        read = _whole(value)
        is_whole = isinstance(read, int) or (isinstance(read, float) and read.is_integer())
        if value != word and not (is_whole and least <= read <= LARGEST):
            raise ValueError(f"must be a whole number from {least}, or {word}, not {shown(value)}")
        return read

    return BeforeValidator(check)


Numeric = BeforeValidator(_number)
Integral = BeforeValidator(_whole)
Whole = Annotated[int, Field(ge=0, le=LARGEST), Integral]
Count = Annotated[int, Field(ge=1, le=LARGEST), Integral]
AtLeastTwo = Annotated[int, Field(ge=2, le=LARGEST), Integral]
Levels = Annotated[int, Field(ge=2, le=2**20), Integral]
Number = Annotated[float, Numeric]
Positive = Annotated[float, Field(gt=0, le=1e30), Numeric]
NonNegative = Annotated[float, Field(ge=0, le=1e30), Numeric]
Share = Annotated[float, Field(ge=0, lt=1), Numeric]
Text = Annotated[str, Field(min_length=1), BeforeValidator(_text)]
Word = Annotated[str, BeforeValidator(_text), AfterValidator(_word)]
Factory = Annotated[str, AfterValidator(_factory)]
Arguments = Annotated[dict[str, Any], AfterValidator(_arguments)]
# For lists whose every entry adds work to a job, so that the limit on jobs does not bound them.
Short = Field(max_length=1000)
Several = Annotated[list[T], BeforeValidator(listed)]
Sweep = Annotated[list[T], Field(min_length=1), BeforeValidator(listed), AfterValidator(_distinct)]
