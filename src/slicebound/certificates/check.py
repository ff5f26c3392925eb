"""Recompute a certificate from its folder and its data, and believe none of its figures."""

from pathlib import Path

from slicebound.certificates import folder as folders
from slicebound.certificates.kind import Checked, Given, kind_named
from slicebound.certificates.report.edition import with_report
from slicebound.certificates.versions import named_on_failure
from slicebound.errors import InputError


def check(
    folder: str | Path,
    data: str | Path | None = None,
    test: str | Path | None = None,
    *,
    unlabeled: str | Path | None = None,
    run_code: bool = False,
) -> Checked:
    """Raises InputError unless the folder and the data give the certificate that is claimed.

    `data`, `test` and `unlabeled` are the files or folders that it was made from. Code in the
    folder is run only if `run_code` is true.
    """
    opened = folders.read(folder)
    kind = kind_named(opened.certificate.bound)
    named = {"data": data, "test": test, "unlabeled": unlabeled}
    paths = {flag: Path(path) for flag, path in named.items() if path}
    for flag in paths.keys() - kind.needs:
        raise InputError(f"The certificate used no such file. Remove --{flag}.")
    folders.refuse_added_files(opened, paths.values())
    with named_on_failure(opened.certificate):
        checked = kind.verify(opened.certificate, opened, Given(**paths, run_code=run_code))
    return with_report(opened, checked)
