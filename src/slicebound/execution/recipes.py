"""From the JSON of a recipe, as any release wrote it, to the typed record that a stage takes."""

from typing import Any

from slicebound.execution import typed_json
from slicebound.execution.jobs import UserFiles, located
from slicebound.execution.typed_json import Record
from slicebound.records import Settings

# These options of a factory are there for the digest, and the factory is not given them.
DIGEST_ONLY = ("files", "loaded_code")
# Version 1 recipes do not name their loss, since it followed from the source.
SQUARED_SOURCES = ("gaussian_mean", "linear_regression")


def read_spec(kind: type[Record], settings: Settings, user_files: UserFiles) -> Record:
    """The user's files are named by where they are now."""
    return typed_json.decode(kind, _completed(located(settings, user_files)))


def _completed(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    left_out = DIGEST_ONLY if "factory" in value else ()
    value = {key: _completed(item) for key, item in value.items() if key not in left_out}
    if {"source", "model"} <= value.keys():
        value.setdefault(
            "loss", "squared" if value["source"]["name"] in SQUARED_SOURCES else "zero_one"
        )
    return value
