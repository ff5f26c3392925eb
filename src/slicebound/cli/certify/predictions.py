"""`slicebound certify --prediction`, which trains nothing, and starts no workflow."""

import math
from argparse import Namespace

from slicebound.certificates import folder, predictions
from slicebound.certificates.report.edition import files_with_report
from slicebound.cli import output
from slicebound.cli.messages import errors_in_flags, few_groups, in_flags
from slicebound.errors import InputError

FOR_TRAINING = ("text", "test", "encoder", "drop", "keep", "work")


def certify(options: Namespace) -> str:
    """Write the folder, and return the sentences that end the command."""
    _check_flags(options)
    output.check_replaceable(options.out, [options.data])
    given = {key: getattr(options, key, None) for key in predictions.Request.model_fields}
    given |= {key: tuple(given[key] or ()) for key in ("by", "categorical")}
    given["header"] = options.header and options.header == "yes"
    request = predictions.Request(**{key: one for key, one in given.items() if one is not None})
    terms = predictions.Terms(options.delta, options.options or 1, options.error_scale)
    with errors_in_flags():
        made = predictions.from_file(options.data, request, terms)
    certificate, listed = made.certificate, made.counted_rows
    warnings = [*made.warnings, *few_groups(options.group, certificate.n)]
    carried = {folder.HELD_OUT: listed} if listed else {}
    files = files_with_report(certificate, {}, carried, [*map(in_flags, warnings)], [options.data])
    kept = output.write(options.out, files)
    where = f"The certificate is in {options.out}."
    check = ["check", options.out, "--data", options.data]
    return output.closing(certificate, warnings, [], kept, where, [check])


def _check_flags(options: Namespace) -> None:
    if options.target is None:
        raise InputError("Name the column of true labels, with --target COLUMN.")
    if options.data.is_dir() or options.data.suffix.lower() == ".npz":
        raise InputError("--prediction needs a table, with a column of labels and of predictions.")
    for flag in (flag for flag in FOR_TRAINING if getattr(options, flag)):
        raise InputError(f"--prediction trains nothing, and counts all of DATA. Remove --{flag}.")
    if options.missing not in (None, "refuse"):
        raise InputError(
            "--prediction leaves no row out. A missing prediction counts as wrong, and other "
            "columns may hold anything. Remove --missing."
        )
    if options.error_scale is not None and not 0 < options.error_scale < math.inf:
        raise InputError("--error-scale must be a number above 0.")
