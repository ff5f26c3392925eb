"""The base model and the adapter of a certificate whose model was pretrained elsewhere."""

import json
from pathlib import Path

import numpy as np

from slicebound.certificates.comparison import DOUBLE, MismatchError
from slicebound.certificates.experiment import TrainedCertificate
from slicebound.certificates.folder import Folder
from slicebound.data.identity import file_sha256
from slicebound.data.validation import quoted, reading
from slicebound.errors import InputError
from slicebound.features import encoder_files
from slicebound.models.adapted import ADAPTER, ADAPTER_SETTINGS, ADAPTER_WEIGHTS, naming_base

# Of a float32. Each number is held to its own size, so that a huge one can hide no other.
LAST_DIGIT = 2.0**-22


def base_hashes(folder: Path) -> dict[str, str]:
    return {name: file_sha256(file) for name, file in encoder_files.named(folder).items()}


def base_of(folder: Folder, certificate: TrainedCertificate) -> Path:
    """Where the base model's files are, if they are those that were certified."""
    section = certificate.config.pretrained
    assert section
    name = str(folder.base_model or section.model)
    if Path(name).is_absolute() and not Path(name).exists():
        raise InputError(f"The base model {name} is missing, so name a copy of it with --model.")
    try:
        place = encoder_files.locate(name, None if Path(name).is_dir() else section.revision)
    except InputError as error:
        raise InputError(f"The base model cannot be used: {error}") from None
    with reading(place, "model's folder"):
        changed = base_hashes(place).items() ^ certificate.base_files.items()
    if changed:
        raise MismatchError(
            f"The base model {name} has changed since it was certified, in "
            f"{quoted(min(changed)[0])}, so name an unchanged copy of it with --model."
        )
    return place


def confirm_adapter(
    folder: Folder, certificate: TrainedCertificate, rebuilt: dict[str, bytes]
) -> None:
    """The folder's adapter must be the `rebuilt` one, but for the rounding of its numbers."""
    from safetensors.numpy import load

    section = certificate.config.pretrained
    assert section
    own = naming_base(rebuilt, section.model, section.revision)
    listed = {name.removeprefix(ADAPTER) for name in certificate.files if name.startswith(ADAPTER)}
    with reading(folder.path / ADAPTER, "adapter", "Copy it again."):
        found = {name: folder.file(ADAPTER + name).read_bytes() for name in own}
        first, second = (json.loads(one[ADAPTER_SETTINGS]) for one in (own, found))
        wanted, given = (load(one[ADAPTER_WEIGHTS]) for one in (own, found))
    if (listed, first, wanted.keys()) != (own.keys(), second, given.keys()) or not all(
        (one.shape, one.dtype) == (given[name].shape, given[name].dtype)
        and np.allclose(one, given[name], LAST_DIGIT, DOUBLE * one.any(), equal_nan=True)
        for name, one in wanted.items()
    ):
        raise MismatchError(f"{folder.path / ADAPTER} is not the adapter that was certified.")
