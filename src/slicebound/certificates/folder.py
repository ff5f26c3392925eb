"""Write and read a certificate's files. Reading runs no code, and stays within the folder."""

import hashlib
import io
import json
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy
from pydantic import ValidationError

from slicebound import registry
from slicebound.certificates import versions
from slicebound.certificates.record import FORMAT_VERSION, Certificate
from slicebound.data.identity import file_sha256
from slicebound.data.validation import quoted, reading
from slicebound.errors import InputError
from slicebound.records import Array, Arrays

RECORD = "certificate.json"
MODEL = "model.npz"
# A folder within, with the same model's certificate from a test file.
ON_TEST = "test"
HELD_OUT = "held_out_rows.csv"
MAX_RECORD_BYTES = 50_000_000
MAX_FILE_BYTES = 8_000_000_000
# What file managers and archivers leave behind.
CLUTTER = re.compile(r"\.ds_store|\._.*|__macosx|@eadir|thumbs\.db|desktop\.ini|\.directory", re.I)

Files = Mapping[str, bytes | Path]
"""By relative name: the content, or a file to copy."""


@dataclass(frozen=True)
class Folder:
    """A folder whose files match their hashes. That shows no change, and not that it is true.

    `base_model` is where a tuned model's base is, if not where the certificate says.
    """

    path: Path
    certificate: Certificate
    arrays: Arrays
    base_model: str | Path | None = None

    def file(self, name: str) -> Path:
        """Where a file or folder that the certificate names is."""
        listed = self.certificate.files
        if not any(file == name or file.startswith(f"{name}/") for file in listed):
            raise InputError(f"{self.path / RECORD} names {quoted(name)}, which it does not list.")
        return inside(self.path, name)


def files_of(certificate: Certificate, arrays: Arrays, carried: Files) -> Files:
    """All of a folder, whose model has these `arrays` if it has one.

    The same certificate always gives the same bytes.
    """
    files = {MODEL: _archive(arrays), **carried} if arrays else {**carried}
    hashes = {
        name: file_sha256(one) if isinstance(one, Path) else hashlib.sha256(one).hexdigest()
        for name, one in files.items()
    }
    always = {name: versions.installed(name) for name in ("slicebound", "numpy", "scipy", "pandas")}
    libraries = dict(sorted((always | certificate.versions).items()))
    fields = certificate.model_dump(mode="json") | {"versions": libraries, "files": hashes}
    return {RECORD: sealed(fields), **files}


def _archive(arrays: Arrays) -> bytes:
    archive = io.BytesIO()
    with ZipFile(archive, "w") as listing:
        for name, values in arrays.items():
            with listing.open(ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.ascontiguousarray(values), (1, 0), allow_pickle=False)
    return archive.getvalue()


def row_list(rows: Array | None, places: Array | None) -> bytes | None:
    """The content of `HELD_OUT`: the `places` of these rows in the data's file, counted from 0."""
    if rows is None:
        return None
    numbers = np.sort(rows if places is None else places[rows]).tolist()
    return "\n".join(["row", *map(str, numbers), ""]).encode()


def sealed(fields: dict[str, Any]) -> bytes:
    """The JSON, with a checksum that shows any later edit. Anyone can make one: it is no proof."""
    record = fields | {"checksum": _checksum(fields)}
    return (json.dumps(record, indent=1, ensure_ascii=False) + "\n").encode()


def read(location: str | Path, base_model: str | Path | None = None) -> Folder:
    """`location` is the folder, or an experiment's results folder that holds one."""
    path = Path(location)
    path = path.parent if path.name == RECORD else path
    if not (path / RECORD).exists() and (path / "certificate" / RECORD).exists():
        path /= "certificate"
    if not (path / RECORD).exists():
        raise InputError(
            f"{path} has no {RECORD}. Name the folder that `slicebound certify` wrote, or the "
            "results of an experiment with an unflagged certificate."
        )
    certificate = _record(_regular(path, RECORD, MAX_RECORD_BYTES))
    for name in sorted(certificate.files):
        with reading(path / name, "file"):
            found = file_sha256(_regular(path, name, MAX_FILE_BYTES))
        if found != certificate.files.get(name):
            raise InputError(f"{path / name} has changed: its SHA-256 is not the one in {RECORD}.")
    arrays = _arrays(path / MODEL) if MODEL in certificate.files else {}
    return Folder(path, certificate, arrays, base_model)


def refuse_added_files(folder: Folder, data: Iterable[Path]) -> None:
    """Such a file would pass for a part of what was confirmed. The `data` may lie in the folder.

    Format 1 did not list all of its files.
    """
    if folder.certificate.format_version == 1:
        return
    listed = {unicodedata.normalize("NFC", name) for name in (RECORD, *folder.certificate.files)}
    given = [path.resolve() for path in data]
    found = {
        unicodedata.normalize("NFC", path.relative_to(folder.path).as_posix())
        for path in folder.path.rglob("*")
        if path.is_symlink() or not path.is_dir()
        if not any(map(path.resolve().is_relative_to, given))
    }
    added = [one for one in found - listed if not any(map(CLUTTER.fullmatch, one.split("/")))]
    if added:
        more = f" and {len(added) - 1:,} more" * (len(added) > 1)
        raise InputError(
            f"{folder.path} holds {quoted(min(added))}{more}, which is no part of the certificate. "
            "Move what was added out of the folder, and check again."
        )


def inside(folder: Path, name: str) -> Path:
    """A name from the JSON as a path, unless it leads out of the folder, by itself or a link."""
    if not name.isprintable() or not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{folder}: {quoted(name)} leads out of the folder, so it is not read.")
    return (folder / name).resolve()


def array(arrays: Arrays, name: str, shape: tuple[int, ...], kind: str = "f") -> Array:
    """One of a folder's arrays, if it has this shape and this kind of number."""
    if name not in arrays or arrays[name].shape != shape or arrays[name].dtype.kind != kind:
        numbers = "floats" if kind == "f" else "whole numbers"
        raise InputError(f"{MODEL} must hold `{name}`, as {numbers} of shape {shape}.")
    return arrays[name]


def _regular(folder: Path, name: str, limit: int) -> Path:
    with reading(folder / name, "file"):
        if not (path := inside(folder, name)).is_file():
            raise InputError(f"{folder / name} is missing. Copy the whole folder again.")
    if (size := path.stat().st_size) > limit:
        raise InputError(f"{folder / name} has {size:,} bytes, and the limit is {limit:,}.")
    return path


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


def _record(path: Path) -> Certificate:
    with reading(path, "certificate", "Copy it again."):
        fields = json.loads(path.read_bytes())
        if (version := fields["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade slicebound."
            )
        if fields.pop("checksum") != _checksum(fields):
            raise InputError(f"{path} was edited after it was written: its checksum is wrong.")
        if fields["bound"] not in registry.PARTS["certificate"]:
            raise InputError(f"{path} is of an unknown kind, {quoted(fields['bound'])}.")
    record: type[Certificate] = registry.load("certificate", fields["bound"]).KIND.record
    try:
        certificate = record.model_validate_json(json.dumps(fields))
    except ValidationError as error:
        detail = error.errors()[0]
        key = ".".join(map(str, detail["loc"]))
        raise InputError(f"{path} has a bad field, {quoted(key)}: {detail['msg']}.") from None
    try:
        certificate = certificate.completed()
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    if not certificate.claims:
        raise InputError(f"{path} has no `claims`.")
    return certificate


def _arrays(path: Path) -> Arrays:
    """Nothing is compressed, and no header is believed, so memory is bounded by the file's size."""
    arrays = {}
    with reading(path, ".npz archive", "Copy it again."), ZipFile(path) as listing:
        members = listing.infolist()
        if sum(member.file_size for member in members) > path.stat().st_size or any(
            member.compress_type != ZIP_STORED for member in members
        ):
            raise ValueError("it is compressed")
        for member in members:
            with listing.open(member) as stream:
                npy.read_magic(stream)
                shape, by_column, dtype = npy.read_array_header_1_0(stream)
                if dtype.kind not in "fi" or by_column:
                    raise ValueError("it holds more than plain numbers")
                values = np.frombuffer(stream.read(), dtype, math.prod(shape)).reshape(shape)
            arrays[member.filename.removesuffix(".npy")] = values.astype(dtype.newbyteorder("="))
    return arrays
