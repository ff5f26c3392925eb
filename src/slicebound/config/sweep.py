"""Write out an experiment's `sweep`, as one plain experiment for each combination of values."""

import copy
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from slicebound.config.data import section_named
from slicebound.config.explain import suggestion
from slicebound.config.extent import refusal
from slicebound.config.fields import listed, number
from slicebound.config.schema import Experiment
from slicebound.records import Settings

MOST_COMBINATIONS = 1000
# The folder in which `slicebound.run` writes arrays and functions, under names that mean nothing.
CAPTURED = "captured"
CAPTURED_CODE = re.compile(rf"{CAPTURED}/[0-9a-f]{{24}}\.py:")
CUSTOM_KEYS = ("name", "factory", "arguments", "files")
SECTIONS = ("data", "features", "model", "projection", "train", "surrogate", "quantize")
SWEEPABLE = (*SECTIONS, "num_projections", "runs_per_projection", "ramp_margin")
# A word in place of one of these sections stands for this key of it.
SHORTHANDS = {"data": "name", "features": "name", "model": "name", "projection": "kind"}


@dataclass(frozen=True)
class Combination:
    """The value of each swept key, and the experiment with those in it, both not yet validated."""

    values: Settings
    experiment: Any

    def texts(self, valid: Experiment) -> dict[str, str]:
        """The values for the tables, in one spelling: 1e-2 and 0.01 are both `0.01`."""
        settings, texts = valid.model_dump(), {}
        for key, typed in self.values.items():
            value: Any = settings
            for step in key.split("."):
                value = value[step]
            # In full, a section would be mostly defaults.
            texts[key] = as_text(typed if isinstance(value, dict) else value)
        return texts

    def blame(self, key: str, fix: str) -> tuple[str, str]:
        """A problem with the experiment's `key`, told in terms of the sweep."""
        if key in self.values:
            return f"sweep.{key}", fix
        texts = {swept: as_text(value) for swept, value in self.values.items()}
        return key, during(fix, texts)


def during(message: str, values: Mapping[str, str]) -> str:
    """A message about one combination, which says which."""
    setting = ", ".join(f"{key} = {text}" for key, text in values.items())
    return f"{message.rstrip('.')} (with {setting})" if values else message


def as_text(value: Any) -> str:
    """As one would type it in a config."""
    if isinstance(value, Mapping) and CAPTURED_CODE.match(str(value.get("factory"))):
        given = (f"{key}={as_text(one)}" for key, one in value.get("arguments", {}).items())
        others = {key: value[key] for key in value if key not in CUSTOM_KEYS}
        call = f"{as_text(value['factory'])}({', '.join(given)})".removesuffix("()")
        return f"{call} {as_text(others)}" if others else call
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {as_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_text, value))}]"
    if value is None:
        # Not `null`, which pandas reads as a missing cell.
        return "none"
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    return CAPTURED_CODE.sub("", str(value))


def is_text_of(text: str | None, value: Any) -> bool:
    """Whether a table's `text` for a swept key stands for `value`: `1.0` does for 1."""
    return text == as_text(value) or (text is not None and number(text) == value)


def texts_of(wanted: Any, known: Sequence[str]) -> list[str]:
    """One value or a list of them, spelled as the `known` texts of a key wherever they have it.

    [16] is one value of model.hidden, and a list of one value of d.
    """

    def spelled(text: str) -> str:
        same = (one for one in known if number(one) == number(text))
        return text if text in known else next(same, text)

    is_one = not isinstance(wanted, list | tuple) or as_text(wanted) in known
    return [spelled(as_text(one)) for one in ([wanted] if is_one else wanted)]


def combinations(name: str, raw: Any) -> list[Combination]:
    """The last key varies fastest. Raises InputError if the sweep itself is malformed."""
    if not isinstance(raw, dict) or "sweep" not in raw:
        return [Combination({}, raw)]
    where = f"experiments.{name}.sweep"
    if not isinstance(raw["sweep"], dict):
        fix = "must be a section of `key: [values]` lines, such as train.epochs: [10, 100]"
        raise refusal([(where, fix)])
    swept: dict[str, list[Any]] = {}
    for key, given in dotted(raw["sweep"]):
        try:
            key, values = _checked(key, given)
            if key in swept:
                raise ValueError("is swept twice; remove one")
        except ValueError as error:
            raise refusal([(f"{where}.{key}", str(error))]) from None
        swept[key] = values
    if misleading := list(_misleading_columns(swept)):
        raise refusal([(f"{where}.{key}", fix) for key, fix in misleading])
    if (count := math.prod(map(len, swept.values()))) > MOST_COMBINATIONS:
        fix = f"has {count:,} combinations, and the limit is {MOST_COMBINATIONS:,}; split it up"
        raise refusal([(where, fix)])
    chosen = (dict(zip(swept, values, strict=True)) for values in product(*swept.values()))
    return [Combination(values, _with(raw, values, where) | {"sweep": swept}) for values in chosen]


def dotted(sweep: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`{train: {epochs: [1, 2]}}` is another way to write `{train.epochs: [1, 2]}`."""
    for key, values in sweep.items():
        if isinstance(values, Mapping) and values:
            yield from dotted(values, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", values


def _checked(key: str, given: Any) -> tuple[str, list[Any]]:
    first = key.partition(".")[0]
    if first in ("d", "n", "estimators"):
        raise ValueError(f"takes a list in the experiment itself; move {first} out of the sweep")
    if first == "seed":
        raise ValueError(
            "is the whole config's; for more repetitions, raise num_projections or "
            "runs_per_projection"
        )
    if first not in SWEEPABLE or "" in key.split("."):
        raise ValueError("cannot be swept" + _nearest(key))
    if given is None or given in ([], {}):
        raise ValueError("is empty; give at least one value")
    values = listed(given)
    if key != "projection":
        return key, values
    # Two of the tables have a column `projection` already.
    if not all(isinstance(value, str) for value in values):
        raise ValueError("cannot be swept whole; sweep projection.kind or projection.offset")
    return "projection.kind", values


def _misleading_columns(swept: Mapping[str, list[Any]]) -> Iterator[tuple[str, str]]:
    """A cell must stand for one value, and that value must be the one that ran."""
    for key, values in swept.items():
        seen: dict[str, Any] = {}
        for value in values:
            # The same value twice is found later, once 10 and 1e1 are known to be one.
            if seen.setdefault(text := as_text(value), value) != value:
                yield key, f"has two values that the tables would both show as {text}; change one"
        inner = [path for one in values if isinstance(one, Mapping) for path, _ in dotted(one)]
        for other in swept:
            is_inside = other.startswith(f"{key}.")
            if is_inside and any(f"{key}.{path}.".startswith(f"{other}.") for path in inner):
                yield other, f"is also set by a value of the swept {key}; remove it from one"


def _nearest(key: str) -> str:
    from_default = Experiment.model_validate({"data": "iris", "d": 1}).model_dump(
        include=set(SECTIONS)
    )
    for section, settings in from_default.items():
        if key in (settings or ()):
            return f" under this name; write {section}.{key}"
    return suggestion(key.partition(".")[0], list(SWEEPABLE))


def _with(raw: Settings, values: Settings, where: str) -> Settings:
    experiment = copy.deepcopy(raw)
    # A section goes in before its keys, and the data before the model that it implies.
    for key in sorted(values, key=lambda key: (key.count("."), key)):
        *steps, last = key.split(".")
        if steps == ["model"] and "model" not in experiment:
            experiment["model"] = _default_model(experiment.get("data"))
        section = experiment
        for step in steps:
            inner = section.get(step)
            if isinstance(inner, str) and section is experiment and step in SHORTHANDS:
                inner = {SHORTHANDS[step]: inner}
            if not isinstance(inner, dict | None):
                raise refusal([(f"{where}.{key}", f"cannot be swept, since {step} has no keys")])
            section[step] = inner or {}
            section = section[step]
        section[last] = copy.deepcopy(values[key])
    return experiment


def _default_model(data: Any) -> str:
    return section_named(data.get("name") if isinstance(data, dict) else data).usual_model.name
