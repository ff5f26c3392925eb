"""Figures that a config asks for, and that its experiments cannot give."""

from collections.abc import Collection, Iterator, Sequence

from slicebound import registry
from slicebound.config import figure_keys
from slicebound.config.explain import suggestion
from slicebound.config.extent import shortened
from slicebound.config.figures import Figure, SharedFigure
from slicebound.config.schema import Config, Experiment, Variant

Problems = Iterator[tuple[str, str]]
SAME_FILE = "two names differ only in case, and could share a file"
WITHOUT_ESTIMATORS = ("accuracy", "risk")
WITH_LEVELS = ("choose_d", "quantization")


def problems(config: Config) -> Problems:
    """The key at fault, and what to do about it."""
    if differ_only_in_case(config.figures):
        yield "figures", SAME_FILE
    for name, experiment in config.experiments.items():
        variants = config.variants(name)
        if differ_only_in_case(experiment.figures):
            yield f"experiments.{name}.figures", SAME_FILE
        for file, figure in experiment.figures.items():
            where = f"experiments.{name}.figures.{file}"
            if need := _unmet(figure.kind, variants):
                yield where, f"{figure.kind} needs {need}"
            yield from ((f"{where}.{key}", fix) for key, fix in _choices(figure, variants))
    for file, shared in config.figures.items():
        yield from ((f"figures.{file}{key}", fix) for key, fix in _of_shared(config, shared))


def differ_only_in_case(names: Collection[str]) -> bool:
    return len({name.casefold() for name in names}) < len(names)


def _of_shared(config: Config, figure: SharedFigure) -> Problems:
    names = figure_keys.experiments_of(config, figure)
    if unknown := [name for name in names if name not in config.experiments]:
        hint = suggestion(unknown[0], list(config.experiments))
        yield ".experiments", f"{unknown[0]} is not an experiment of this config{hint}"
        return
    for name in names:
        if need := _unmet(figure.kind, config.variants(name)):
            fix = f"{figure.kind} needs {need}, which {name} lacks; list the others as experiments"
            yield "", fix
    for key, fix in _choices(figure, figure_keys.compared(config, figure)):
        yield f".{key}", fix


def _unmet(kind: str, variants: Sequence[Variant]) -> str:
    """What the kind needs, if no variant has it."""
    needs = [_needs(variant.experiment).get(kind, (True, "")) for variant in variants]
    return "" if any(met for met, _ in needs) else needs[0][1]


def _needs(experiment: Experiment) -> dict[str, tuple[object, str]]:
    loss = registry.load("loss", experiment.data.loss.name).build
    estimates, penalty = experiment.estimators, experiment.train.penalty
    on_risk = estimates and loss.largest == 1 and not penalty
    unsliced = {"full", experiment.data.traits.dim if experiment.data.is_solved else None}
    return {
        **dict.fromkeys(("accuracy", "bound_and_accuracy"), (loss.counts_errors, "class labels")),
        **dict.fromkeys(
            ("risk_bound", "risk_bound_vs_d", "risk_bound_vs_n"),
            (on_risk, "a bounded loss, an estimator and no penalty"),
        ),
        "sliced_and_unsliced": (
            estimates and len(experiment.d) > 1 and unsliced & set(experiment.d),
            "an estimator, and full beside another value in d",
        ),
        "choose_d": (loss.largest == 1, "a bounded loss"),
        "information": (estimates, "an estimator"),
        "rate_distortion": (estimates and penalty, "train.penalty and an estimator"),
        "quantization": (experiment.grids, "quantize"),
    }


def _choices(figure: Figure, variants: Sequence[Variant]) -> Problems:
    values = figure_keys.offered(variants)
    for label in sorted(set(figure.estimators or ()) - set(values["estimator"])):
        yield "estimators", f"{label} is not among this experiment's estimators"
    named = [*figure.channels.items(), *(("only", key) for key in figure.only)]
    if wrong := [(at, fix) for at, key in named if (fix := _misfit(figure, key, list(values)))]:
        yield from wrong
        return
    if len(set(figure.channels.values())) < len(figure.channels):
        yield list(figure.channels)[-1], "x, color and panel must be different keys"
    only = figure_keys.kept(figure, values)
    for key, texts in only.items():
        if not texts:
            yield f"only.{key}", "is empty; give at least one value"
        for text in texts:
            if text not in values[key] and not (key == "n" and "" in values[key]):
                choices = shortened(", ".join(values[key])) or "none"
                yield f"only.{key}", f"has no value {shortened(text)}; its values are {choices}"
    if figure.estimators is not None:
        values["estimator"] = figure.estimators
    along = (values | only).get(figure.x or "")
    if along is not None and len(set(along)) < 2 and not (along == [""] and len(variants) > 1):
        yield "x", f"{figure.x} does not vary; give it a second value, or choose another key"


def _misfit(figure: Figure, key: str, known: list[str]) -> str:
    if key == "estimator" and figure.kind in WITHOUT_ESTIMATORS:
        return f"{figure.kind} does not depend on the estimator"
    if key == "levels" and figure.kind not in WITH_LEVELS:
        return f"only {' and '.join(WITH_LEVELS)} depend on levels"
    if key in known:
        return ""
    if key == "experiment":
        return "a figure across experiments belongs under figures at the top of the config"
    if dotted := [one for one in known if one.endswith(f".{key}")]:
        return f"write {dotted[0]} in place of {key}"
    return f"{shortened(key)} is not swept here; choose from {', '.join(known)}"
