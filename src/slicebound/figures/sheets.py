"""Find the user's matplotlib styles and fonts. The planner does this, and needs no seaborn."""

import json
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

import matplotlib
import matplotlib.style
from matplotlib import font_manager

from slicebound.errors import InputError
from slicebound.records import Settings

MOST_SHEET_BYTES = 1_000_000
# These would reach outside the figure.
IGNORED = ("backend", "interactive", "toolbar", "timezone", "date.epoch", "savefig.directory")


def read_sheets(names: Sequence[str]) -> Settings:
    """The content of matplotlib styles, by name or file, as JSON. A later one wins."""
    sheet = {key: value for name in names for key, value in _sheet(name).items()}
    kept = {key: value for key, value in sheet.items() if key not in IGNORED}
    return json.loads(json.dumps(kept, default=repr))


def installed(fonts: Sequence[str]) -> list[str]:
    known = {font.name.casefold() for font in font_manager.fontManager.ttflist}
    return [font for font in fonts if font.casefold() in known]


def _sheet(name: str) -> Settings:
    library: Settings = {"default": {}, **matplotlib.style.library}
    path = Path(name).expanduser()
    if not path.is_file():
        if name in library:
            return dict(library[name])
        choices = get_close_matches(name, library) or [one for one in library if one[0] != "_"]
        raise InputError(
            f"{name} is neither a file nor one of matplotlib's styles, such as "
            f"{', '.join(choices[:6])}"
        )
    try:
        if path.stat().st_size > MOST_SHEET_BYTES:
            raise ValueError("it is over 1 MB")
        sheet = matplotlib.rc_params_from_file(path, fail_on_error=True, use_default_template=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{name} cannot be read as a matplotlib style: {error}") from None
    if not sheet:
        raise InputError(f"{name} sets nothing; a style has lines such as `font.size: 9`")
    return {str(key): value for key, value in dict.items(sheet)}
