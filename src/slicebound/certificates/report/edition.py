"""Put the page in a folder, and hold a folder's page against its confirmed certificate.

A hash proves nothing, since whoever edits the page can mend it. So the page is written again and
compared. Only a release of the same `EDITION` can do that. Of an earlier one the limits and flags
are compared, and the reader is told that the rest was not.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from slicebound.certificates import folder as folders
from slicebound.certificates.comparison import MismatchError, same
from slicebound.certificates.folder import Files, Folder
from slicebound.certificates.kind import Checked
from slicebound.certificates.record import Certificate
from slicebound.certificates.report.page import conditions, page
from slicebound.data.validation import reading
from slicebound.records import Arrays

REPORT = "report.html"
EDITION = 1
"""Raise it when a release changes any byte of a page, and keep the <data> elements as they are."""
MOST_BYTES = 50_000_000


def files_with_report(
    certificate: Certificate,
    arrays: Arrays,
    carried: Files,
    warnings: Sequence[str],
    paths: Iterable[Path],
) -> Files:
    """All of a folder. Its record keeps the `warnings`, in which `paths` lose their folders."""
    for path in (path for path in paths if path.name):
        warnings = [one.replace(str(path), path.name) for one in warnings]
    certificate = certificate.model_copy(update={"warnings": (*dict.fromkeys(warnings),)})
    report = _page(certificate, carried).encode()
    return folders.files_of(certificate, arrays, {**carried, REPORT: report})


def with_report(folder: Folder, checked: Checked) -> Checked:
    """Extend a check to the folder's page, which counts even if the record does not list it.

    The figures are the record's, since recomputed ones may differ in their last digits.
    """
    path, certificate = folder.path / REPORT, folder.certificate
    if not path.is_file():
        return checked
    if certificate.format_version == 1:
        raise MismatchError(f"{path} is no part of this older certificate. Take it out.")
    with reading(path, "page", "Copy it again."), path.open("rb") as stream:
        found = stream.read(MOST_BYTES).decode()
    own = _page(certificate, certificate.files)
    named = re.search(r'<meta name="edition" content="([1-9]\d{0,5})">', found)
    edition = int(named[1]) if named else EDITION
    if edition > EDITION:
        raise MismatchError(f"{path} is from a later release. Upgrade slicebound.")
    compared = _spelled if edition == EDITION else _limits_and_flags
    if compared(found) != compared(own):
        raise MismatchError(f"{path} does not say what the certificate says: it was edited.")
    if edition == EDITION:
        same("conditions", conditions(certificate), conditions(checked.certificate))
        return checked
    earlier = (
        f"{path} was worded by an earlier release. Its marked limits and flags are right, but the "
        "rest of it could not be compared. Rely on what is printed here."
    )
    return replace(checked, warnings=[*checked.warnings, earlier])


def _page(certificate: Certificate, names: Collection[str]) -> str:
    runs_code = any(re.match("(first/)?code/", one) for one in names)
    return page(certificate, EDITION, runs_code, f"{folders.ON_TEST}/{REPORT}" in names)


def _spelled(html: str) -> bytes:
    """An older Python spells out the characters that are too new for it, such as some emoji."""
    return html.encode("ascii", "backslashreplace")


def _limits_and_flags(html: str) -> list[str]:
    return re.findall("<data .*?</data>", html)
