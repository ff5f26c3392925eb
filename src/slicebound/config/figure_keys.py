"""The keys that a figure can be drawn by, and their values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from slicebound.config.figures import Figure, SharedFigure
from slicebound.config.schema import Config, Variant
from slicebound.config.sweep import SWEEPABLE, as_text, texts_of
from slicebound.records import Settings

ABSENT = object()


def experiments_of(config: Config, figure: SharedFigure) -> list[str]:
    return list(dict.fromkeys(figure.experiments or config.experiments))


def compared(config: Config, figure: SharedFigure) -> list[Variant]:
    """Every variant of the figure's experiments, with a value for each key that tells them apart.

    `experiment` is such a key, unless the experiments differ in nothing but the other keys. Then
    they are one sweep, and a line may run through them.
    """
    named = [*figure.channels.values(), *figure.only]
    own = [(name, one) for name in experiments_of(config, figure) for one in config.variants(name)]
    settings = [one.experiment.model_dump(exclude={"d", "n", "sweep", "figures"}) for _, one in own]
    asked = [
        key
        for key in named
        if key.partition(".")[0] in SWEEPABLE
        and any(_at(one, key) is not ABSENT for one in settings)
    ]
    keys = dict.fromkeys([*(key for _, one in own for key in one.values), *asked])
    values = [
        {key: one.values.get(key) or _text(_at(its, key)) for key in keys}
        for (_, one), its in zip(own, settings, strict=True)
    ]
    first, *others = (_without(its, list(keys)) for its in settings)
    is_one_sweep = all(other == first for other in others) and len(own) == len(
        {tuple(texts.values()) for texts in values}
    )
    if "experiment" in named or not (asked and is_one_sweep):
        values = [
            {"experiment": name} | texts for (name, _), texts in zip(own, values, strict=True)
        ]
    return [replace(one, values=texts) for (_, one), texts in zip(own, values, strict=True)]


def offered(variants: Sequence[Variant]) -> dict[str, list[str]]:
    """Each key's values as text. "" stands for an n that only the data can tell."""
    values: dict[str, dict[str, None]] = {}
    for variant in variants:
        one = variant.experiment
        own: dict[str, Sequence[Any]] = {
            **{key: [text] for key, text in variant.values.items()},
            "d": one.d,
            "n": one.n or [""],
            "penalty": one.penalties,
            "levels": [levels for levels, _ in one.grids],
            "estimator": [estimator.column for estimator in one.estimators],
        }
        for key, listed in own.items():
            values.setdefault(key, {}).update(dict.fromkeys(map(as_text, listed)))
    return {key: list(texts) for key, texts in values.items()}


def names(config: Config) -> set[str]:
    """Every key and value that one of the config's figures could print."""
    variants = [one for name in config.experiments for one in config.variants(name)]
    variants += [one for figure in config.figures.values() for one in compared(config, figure)]
    values = offered(variants)
    return {"experiment", "none", *config.experiments, *values}.union(*values.values())


def kept(figure: Figure, values: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """The figure's `only`, spelled as in `values` wherever they have it."""
    return {key: texts_of(given, values[key]) for key, given in figure.only.items()}


def _at(settings: Any, key: str) -> Any:
    for step in key.split("."):
        settings = settings.get(step, ABSENT) if isinstance(settings, dict) else ABSENT
    return settings


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return as_text(value.get("name", value))
    return "" if value is ABSENT else as_text(value)


def _without(settings: Settings, keys: Sequence[str], prefix: str = "") -> Settings:
    """A whole section stays, since its text does not tell all of it."""
    return {
        key: _without(value, keys, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in settings.items()
        if isinstance(value, dict) or prefix + key not in keys
    }
