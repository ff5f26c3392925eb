"""Hold what a certificate claims against what was recomputed."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path

from slicebound.certificates.record import Certificate
from slicebound.claims.families import Claim
from slicebound.data.identity import file_sha256
from slicebound.data.validation import quoted, reading
from slicebound.errors import InputError

# Relative differences that another processor's rounding explains, in float32 and in float64.
SINGLE, DOUBLE = 1e-5, 1e-9


class MismatchError(InputError):
    """The folder and the data do not give the certificate that is claimed."""


def same(name: str, claimed: object, found: object, tolerance: float = 0) -> None:
    if isinstance(claimed, int | float) and isinstance(found, int | float):
        if not abs(claimed - found) <= tolerance:
            raise MismatchError(f"It claims {name} = {claimed:,}, and recomputing gives {found:,}.")
    elif claimed != found:
        raise MismatchError(f"It does not have the {name} that recomputing gives.")


def same_claims(claimed: Sequence[Claim], found: Sequence[Claim], tolerance: float) -> None:
    same("the number of `claims`", len(claimed), len(found))
    for one, other in zip(claimed, found, strict=True):
        among = f" for {quoted(other.member)}" if other.member is not None else ""
        margins = {"value": tolerance, "measured": tolerance, "delta": DOUBLE * other.delta}
        for field, value in asdict(other).items():
            name = f"`{field}` of the {other.quantity}{among}"
            same(name, getattr(one, field), value, margins.get(field, 0))


def same_certificate(claimed: Certificate, found: Certificate, apart: Collection[str] = ()) -> None:
    """For a kind that runs no model, and so can make its whole certificate again."""
    for name, value in found:
        own = getattr(claimed, name)
        if name == "claims":
            same_claims(own, value, DOUBLE)
        elif isinstance(value, Claim):
            same_claims([own], [value], DOUBLE)
        elif name not in ("files", "warnings", "versions", *apart):
            same(f"`{name}`", own, value, DOUBLE * abs(value) if isinstance(value, float) else 0)


def same_file(certificate: Certificate, name: str, content: bytes | None) -> None:
    """`content` is None if the folder should have no such file."""
    found = None if content is None else hashlib.sha256(content).hexdigest()
    same(f"`{name}`", certificate.files.get(name), found)


def same_data(path: Path, expected: str | None, found: str | None = None) -> None:
    """`found` is the hash of a folder. That of a file is taken here."""
    with reading(path, "file"):
        found = found or file_sha256(path)
    if found != expected:
        raise MismatchError(
            f"{path} is not the data that was certified: its SHA-256 is not {expected}. Any "
            "changed byte does that, even from saving the file again."
        )
