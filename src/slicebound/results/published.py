"""An experiment's results folder, read back without its store."""

import csv
import io
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slicebound.errors import InputError
from slicebound.figures.request import TablePart
from slicebound.records import Array, Arrays
from slicebound.results.manifest import Manifest
from slicebound.results.summary.layout import SUMMARY
from slicebound.tables.joined import as_cell

NAMES = ("risks", "information", "bounds", "projections")


@dataclass(frozen=True)
class Published:
    """One experiment's folder, read at once, since a later run may replace it."""

    name: str
    manifest: Manifest
    tables: dict[str, bytes]
    summary: str

    @classmethod
    def read(cls, folder: Path) -> "Published":
        manifest = Manifest.read(folder)
        try:
            tables = {name: (folder / f"{name}.csv").read_bytes() for name in NAMES}
            summary = (folder / SUMMARY).read_text(encoding="utf-8")
        except OSError as error:
            raise InputError(
                f"Cannot read {error.filename}: {error.strerror}. Run the experiment again."
            ) from error
        return cls(manifest.name, manifest, tables, summary)

    def called(self, name: str) -> "Published":
        summary = re.sub(
            rf"(?m)^(== )?{re.escape(self.name)}(?=:| ==)",
            lambda at: (at[1] or "") + name,
            self.summary,
            count=1,
        )
        return replace(self, name=name, summary=summary)

    def parts(self) -> list[tuple[TablePart, Arrays]]:
        """Each combination of the sweep, with its tables as an artifact would hold them."""
        variants = self.manifest.variants
        keys = list(variants[0].part.values)
        rows = {name: _grouped(table, keys) for name, table in self.tables.items()}
        parts = []
        for number, variant in enumerate(variants):
            cells = tuple(as_cell(variant.part.values[key]) for key in keys)
            files = {
                f"{name}.csv": _file(groups[None] + groups.get(cells, []))
                for name, groups in rows.items()
            }
            parts.append((replace(variant.part, file=f"{self.manifest.folder}#{number}"), files))
        return parts


def _grouped(table: bytes, keys: list[str]) -> dict[tuple[str, ...] | None, list[list[str]]]:
    """The rows by their swept cells, which come last and are cut off. None has the header."""
    header, *rows = csv.reader(io.StringIO(table.decode(), newline=""))
    width = len(header) - len(keys)
    groups: dict[tuple[str, ...] | None, list[list[str]]] = {None: [header[:width]]}
    for row in rows:
        groups.setdefault(tuple(row[width:]), []).append(row[:width])
    return groups


def _file(rows: list[list[str]]) -> Array:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return np.frombuffer(text.getvalue().encode(), np.uint8)
