"""Recompute a certificate from its folder and its data, and believe none of its figures."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from slicebound.certificates import folder as folders
from slicebound.certificates.comparison import MismatchError, same
from slicebound.certificates.folder import ON_TEST, RECORD, Folder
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
    model: str | Path | None = None,
) -> Checked:
    """Raises InputError unless the folder and the data give the certificate that is claimed.

    `data`, `test` and `unlabeled` are the files or folders that it was made from. Code in the
    folder is run only if `run_code` is true. `model` names a copy of a tuned model's base.
    """
    opened = folders.read(folder, model)
    kind = kind_named(opened.certificate.bound)
    named = {"data": data, "test": test, "unlabeled": unlabeled}
    paths = {flag: Path(path) for flag, path in named.items() if path}
    for flag in paths.keys() - kind.needs:
        raise InputError(f"The certificate used no such file. Remove --{flag}.")
    folders.refuse_added_files(opened, paths.values())
    with named_on_failure(opened.certificate):
        checked = kind.verify(opened.certificate, opened, Given(**paths, run_code=run_code))
    checked = with_report(opened, checked)
    if f"{ON_TEST}/{RECORD}" not in opened.certificate.files:
        return checked
    inner = folders.read(opened.file(ON_TEST), model)
    if (opened.certificate.bound, inner.certificate.bound) != ("occam", "holdout"):
        raise MismatchError(f"{inner.path} is not the test file's certificate beside an occam one.")
    # Their claims hold together only if they are two of one experiment's, and of one model.
    first, second = (_identity(one) for one in (opened, inner))
    for name in first:
        same(f"`{name}`", second[name], first[name])
    on_test = check(inner.path, data, test, run_code=run_code, model=model)
    return replace(
        checked,
        warnings=[*dict.fromkeys([*checked.warnings, *on_test.warnings])],
        not_redrawn=[*dict.fromkeys([*checked.not_redrawn, *on_test.not_redrawn])],
        on_test=on_test,
    )


def _identity(folder: Folder) -> dict[str, object]:
    names = ("experiment", "seed", "d", "levels", "base_files")
    weights = folder.arrays.get("weights", np.empty(0)).tobytes()
    return {name: getattr(folder.certificate, name, None) for name in names} | {"weights": weights}
