"""The jobs that draw figures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

from slicebound.config import figure_keys
from slicebound.config.extent import shortened
from slicebound.config.figures import Figure, Style
from slicebound.config.load import refusal
from slicebound.config.schema import Config, Variant
from slicebound.errors import InputError
from slicebound.figures import words
from slicebound.figures.request import FigureRequest, Look, TablePart
from slicebound.plan.builder import Builder
from slicebound.plan.planned import PlannedVariant
from slicebound.plan.variant import losses
from slicebound.stages.plot_figures import Comparison, Spec

USUAL_FIGURES = 7


def of_experiment(
    builder: Builder, config: Config, name: str, variants: Sequence[PlannedVariant]
) -> str:
    """Add the job for an experiment's own folder, and return its artifact's name."""
    spec = own_spec(config, name, [variant.part for variant in variants])
    return _add(builder, spec, variants, name, USUAL_FIGURES + len(spec.extra))


def across_experiments(
    builder: Builder, config: Config, variants: Mapping[str, Sequence[PlannedVariant]]
) -> str | None:
    """Add the job whose files go directly in the results folder, if the config asks for any."""
    parts = {name: [variant.part for variant in own] for name, own in variants.items()}
    if (spec := across_spec(config, parts)) is None:
        return None
    files = {part.file for one in spec.across.values() for part in one.tables}
    used = [variant for own in variants.values() for variant in own if variant.tables in files]
    return _add(builder, spec, used, "across experiments", len(spec.across))


def own_spec(config: Config, name: str, parts: Sequence[TablePart]) -> Spec:
    """`parts` has one entry for each variant of the experiment."""
    extra = {
        file: _request(figure, config.variants(name))
        for file, figure in config.experiments[name].figures.items()
    }
    is_first = name == next(iter(config.experiments))
    return Spec(
        list(parts), extra, look(config.style), {}, _idle_labels(config) if is_first else []
    )


def across_spec(config: Config, parts: Mapping[str, Sequence[TablePart]]) -> Spec | None:
    """`parts` are by experiment. None if the config has no figure across experiments."""
    across = {}
    for file, figure in config.figures.items():
        compared = figure_keys.compared(config, figure)
        own = [part for name in figure_keys.experiments_of(config, figure) for part in parts[name]]
        told = [replace(part, values=one.values) for part, one in zip(own, compared, strict=True)]
        across[file] = Comparison(told, _request(figure, compared))
    return Spec([], {}, look(config.style), across) if across else None


def look(style: Style) -> Look:
    """A style sheet goes in by its content, so that editing it redraws."""
    plain = Look(style.width, style.panel_height, style.font, [], style.font_size, style.dpi)
    plain = replace(plain, labels=style.labels)
    if not (style.font or style.matplotlib):
        return plain
    # Imported here, since matplotlib is slow to load, and most plans can do without.
    from slicebound.figures.sheets import installed, read_sheets

    try:
        sheet = read_sheets(style.matplotlib)
    except InputError as error:
        raise refusal([("style.matplotlib", str(error))]) from None
    lists = (one for key, one in sheet.items() if key.startswith("font.") and isinstance(one, list))
    wanted = [font for fonts in lists for font in fonts]
    return replace(plain, installed=installed([*style.font, *wanted]), sheet=sheet)


def _idle_labels(config: Config) -> list[str]:
    """A warning and no refusal, since one `style` may serve several configs."""
    known = {*figure_keys.names(config), *words.BOUNDS, words.UNSET} if config.style.labels else ()
    idle = [
        shortened(key)
        + "".join(f" (did you mean {one}?)" for one in get_close_matches(key, known, 1))
        for key in config.style.labels
        if key not in known
    ]
    what = "key, swept name, experiment, estimator or bound"
    message = f"Correct or remove these style.labels, which name no {what} of this config: "
    return [f"{message}{', '.join(idle)}."] if idle else []


def _request(figure: Figure, variants: Sequence[Variant]) -> FigureRequest:
    only = figure_keys.kept(figure, figure_keys.offered(variants))
    return FigureRequest(**figure.model_dump(exclude={"only", "experiments"}), only=only)


def _add(
    builder: Builder, spec: Spec, variants: Sequence[PlannedVariant], title: str, figures: int
) -> str:
    tables = [variant.tables for variant in variants]
    cells = sum(len(variant.cells) for variant in variants)
    seconds = 1 + figures * (0.2 + 0.03 * min(cells, 100))
    return builder.add(
        "figures",
        spec,
        tables,
        [part for loss in sorted({variant.loss for variant in variants}) for part in losses(loss)],
        title=title,
        seconds=seconds,
        expected_seconds=seconds,
        stored_mb=0.5,
        memory_mb=max(builder.jobs[file].memory_mb for file in tables) + 200,
    ).name
