"""Field types that read values as people type them."""

import re
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")
WORD = re.compile(r"[^\W_][\w-]{0,63}")
LARGEST = 2**63 - 1


class Section(BaseModel):
    """Unknown keys are errors, and a field's docstring is its description."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


def _number(value: Any) -> Any:
    """YAML reads 1e3 as text, and `yes` as a boolean that Python would take for 1."""
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}")
    if isinstance(value, str):
        for convert in (int, float):
            with suppress(ValueError):
                return convert(value)
    return value


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


def listed(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\s*[\d.]+([\s,;]+[\w.]+)+\s*", value):
        raise ValueError(f"must be one value or a list in brackets, like [5, 10], not {value!r}")
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: list[Any]) -> list[Any]:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"lists {value} twice; remove one")
        seen.add(value)
    return values


def _word(value: str) -> str:
    if not WORD.fullmatch(value):
        raise ValueError(
            f"{value!r} is not a plain word; use up to 64 letters, digits, _ and -, starting "
            "with a letter or digit"
        )
    return value


def _factory(value: str) -> str:
    file, _, name = value.rpartition(":")
    if not (file.endswith(".py") and name.isidentifier()):
        raise ValueError(f"must look like file.py:function, not {value!r}")
    return value


def named(value: Any) -> Any:
    """`iris` stands for `{name: iris}`."""
    return {"name": value} if isinstance(value, str) else value


def or_word(word: str, least: int) -> BeforeValidator:
    """A whole number of at least `least`, or one word."""

    def check(value: Any) -> Any:
        number = _number(value)
        is_whole = isinstance(number, int) or (isinstance(number, float) and number.is_integer())
        if value != word and not (is_whole and number >= least):
            raise ValueError(f"must be a whole number from {least}, or {word}, not {value!r}")
        return number

    return BeforeValidator(check)


Numeric = BeforeValidator(_number)
Whole = Annotated[int, Field(ge=0, le=LARGEST), Numeric]
Count = Annotated[int, Field(ge=1, le=LARGEST), Numeric]
AtLeastTwo = Annotated[int, Field(ge=2, le=LARGEST), Numeric]
Levels = Annotated[int, Field(ge=2, le=2**20), Numeric]
Number = Annotated[float, Numeric]
Positive = Annotated[float, Field(gt=0, le=1e30), Numeric]
NonNegative = Annotated[float, Field(ge=0, le=1e30), Numeric]
Share = Annotated[float, Field(ge=0, lt=1), Numeric]
Text = Annotated[str, Field(min_length=1), BeforeValidator(_text)]
Word = Annotated[str, BeforeValidator(_text), AfterValidator(_word)]
Factory = Annotated[str, AfterValidator(_factory)]
Several = Annotated[list[T], BeforeValidator(listed)]
Sweep = Annotated[list[T], Field(min_length=1), BeforeValidator(listed), AfterValidator(_distinct)]
