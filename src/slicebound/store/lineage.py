"""Find the artifacts that were computed from inputs that have since been replaced."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from slicebound.errors import StoreError
from slicebound.store.artifact import Header, read_header


def readable_headers(store: Path, names: Iterable[str]) -> dict[str, Header]:
    """The headers that can be read. A damaged file is reported by whatever next reads it."""
    headers = {}
    for name in names:
        with suppress(StoreError):
            headers[name] = read_header(store / name)
    return headers


def outdated(headers: Mapping[str, Header]) -> set[str]:
    """Artifacts whose recorded input checksums are not today's, and all derived from them."""
    direct = [
        name
        for name, header in headers.items()
        if any(
            source in headers and headers[source].checksum != checksum
            for source, checksum in header.inputs.items()
        )
    ]
    return with_descendants(direct, headers)


def with_descendants(names: Iterable[str], headers: Mapping[str, Header]) -> set[str]:
    consumers = defaultdict(list)
    for name, header in headers.items():
        for source in header.recipe["inputs"]:
            consumers[source].append(name)
    return reached(names, consumers.__getitem__)


def reached(names: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    """These names, and all that `following` leads to from them in any number of steps."""
    found: set[str] = set()
    pending = list(names)
    while pending:
        name = pending.pop()
        if name not in found:
            found.add(name)
            pending += following(name)
    return found
