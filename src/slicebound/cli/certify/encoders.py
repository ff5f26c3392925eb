"""Which fixed encoder `certify` puts before its candidates."""

from dataclasses import dataclass
from pathlib import Path

from slicebound.data.images import reader as images
from slicebound.errors import InputError
from slicebound.records import Settings

FOR_TEXT = "sentence-transformers/all-MiniLM-L6-v2"
FOR_PHOTOGRAPHS = "facebook/dinov2-small"
# An encoder of photographs is slow, and has little to gain on pictures up to this side.
LARGEST_THUMBNAIL = 64


@dataclass(frozen=True)
class FrontEnd:
    """The `features` section, if any, and among how many the data itself chose it."""

    features: Settings | None = None
    choices: int = 1


def front_end(data: Settings, named: str | None) -> FrontEnd:
    """`named` is what --encoder gave."""
    if named is None and data["name"] == "images":
        small = images.usual_side(data["path"]) <= LARGEST_THUMBNAIL
        # The counted pictures have a say in this, so both outcomes are paid for.
        return FrontEnd(_section("gabor" if small else FOR_PHOTOGRAPHS), 2)
    if named not in (None, "none") and data["name"] == "table" and "text" not in data:
        raise InputError("--encoder is for text or pictures. Name a column with --text.")
    if named == "none" and "text" in data:
        raise InputError("A column of text needs an encoder. Remove --encoder none, or --text.")
    return FrontEnd(_section(named or (FOR_TEXT if "text" in data else "none")))


def _section(name: str) -> Settings | None:
    if name in ("none", "gabor"):
        return {"name": name} if name == "gabor" else None
    return {"name": "transformers", "model": from_anywhere(name)}


def from_anywhere(model: str) -> str:
    """A hub's name, or a folder's absolute path, since the work is done in another folder."""
    folder = Path(model).expanduser()
    return str(folder.absolute()) if folder.exists() else model
