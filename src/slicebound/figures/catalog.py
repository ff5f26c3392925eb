"""Which figures an experiment gets, and their files."""

import io
from collections.abc import Collection, Mapping
from warnings import warn

import matplotlib
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.figure import Figure

from slicebound.errors import InputError, JobWarning
from slicebound.figures import channels, kinds, latex, page, style
from slicebound.figures.kinds import Content
from slicebound.figures.plots import Tables
from slicebound.figures.request import FigureRequest, Look
from slicebound.figures.results import Results

USUAL = (
    "bound_vs_d",
    "bound_vs_n",
    "information",
    "all_bounds",
    "choose_d",
    "rate_distortion",
    "quantization",
)
# The text of a letter-size page, in inches.
TALLEST = 9


def render(results: Results, extra: Mapping[str, FigureRequest], look: Look) -> dict[str, bytes]:
    """An experiment's files by name: its LaTeX tables, its usual figures and the `extra` ones."""
    tables = Tables(results, look.labels)
    requests = usual_requests(tables) | dict(extra)
    wanted = {name: (tables, request) for name, request in requests.items()}
    return latex.files(tables) | _pictures(wanted, extra, look)


def render_each(
    figures: Mapping[str, tuple[Results, FigureRequest]], look: Look
) -> dict[str, bytes]:
    """The files of just these figures, each from results of its own."""
    wanted = {
        name: (Tables(results, look.labels), request)
        for name, (results, request) in figures.items()
    }
    return _pictures(wanted, wanted, look)


def usual_requests(tables: Tables) -> dict[str, FigureRequest]:
    """By file name. Those that turn out to have nothing to show are not written."""
    counts_errors = tables.results.counts_errors
    requests = {
        kind: FigureRequest(kind) for kind in (*USUAL, "accuracy" if counts_errors else "risk")
    }
    values = channels.distinct(tables.measured(row, "gap") for row in tables.risks)
    swept = [key for key in reversed(tables.results.keys) if len(values[key]) > 1]
    if swept:
        x = min(swept, key=lambda key: not channels.is_numeric(values[key]))
        kind = "bound_and_accuracy" if counts_errors else "risk_and_bound"
        requests["sweep"] = FigureRequest(kind, x=x)
    return requests


def _pictures(
    wanted: Mapping[str, tuple[Tables, FigureRequest]], asked: Collection[str], look: Look
) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    drawn: dict[str, tuple[dict[str, bytes], float]] = {}
    tall = []
    # Seaborn makes its figures through pyplot, which must open no window.
    matplotlib.use("agg")
    with style.applied(look):
        for name, (tables, request) in wanted.items():
            if (content := _content(tables, name, request, name in asked)) is None:
                continue
            width = request.width or style.width_of(look)
            # With one d and one n, two of the names hold the same picture.
            if (key := repr((content, width))) not in drawn:
                figure = page.figure(content, width, look.panel_height)
                drawn[key] = _saved(figure, look.dpi), figure.get_figheight()
            images, height = drawn[key]
            files |= {f"{name}.{suffix}": image for suffix, image in images.items()}
            # The usual figures at their usual width are for a first look, and may be long.
            if height > TALLEST and (width or name in asked):
                tall.append(f"{name} ({height:.0f} inches)")
    if tall:
        advice = "For print, ask for a figure that shows less with `only`, or give it more width."
        warn(f"Taller than a page: {', '.join(tall)}. {advice}", JobWarning, stacklevel=2)
    return files


def _content(tables: Tables, name: str, request: FigureRequest, asked: bool) -> Content | None:
    """What only the tables can show to be wrong with a request must not cost the results."""
    try:
        content, why = kinds.content(tables, request), "no row of the tables fits it."
    except InputError as error:
        content, why = None, str(error)
    if content is None and asked:
        warn(f"The figure {name} was not drawn: {why}", JobWarning, stacklevel=2)
    return content


def _saved(figure: Figure, dpi: int) -> dict[str, bytes]:
    """Without dates, so that the same tables give the same bytes."""
    png, pdf = io.BytesIO(), io.BytesIO()
    quick = {"compress_level": 3}
    figure.savefig(png, format="png", dpi=dpi, metadata={"Software": None}, pil_kwargs=quick)
    FigureCanvasPdf(figure).print_figure(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}
