"""`slicebound transfer`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slicebound.cli import flags
from slicebound.errors import InputError

SUMMARY = "move a certificate to another model, with unlabeled rows"


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_certificate(parser)
    add = parser.add_argument
    add("--unlabeled", type=Path, required=True, metavar="FILE", help="a table of new rows")
    add("--prediction", required=True, metavar="COLUMN", help="the new model's predictions there")
    flags.add_out(parser)
    flags.add_delta(parser, 0.01, "what this step adds to the chance of being wrong")
    flags.add_options(parser)
    flags.add_table_layout(parser)


def main(options: Namespace) -> int:
    from slicebound.certificates import folder, transfer
    from slicebound.certificates.report.edition import files_with_report
    from slicebound.cli import output
    from slicebound.cli.messages import errors_in_flags, in_flags

    flags.check_terms(options)
    first = folder.read(options.folder)
    if options.out.resolve().is_relative_to(first.path.resolve()):
        raise InputError(f"{first.path} must stay as it is. Give --out a folder outside it.")
    output.check_replaceable(options.out, [options.unlabeled, first.path])
    request = transfer.Request(
        **{key: getattr(options, key) for key in transfer.Request.model_fields}
    )
    with errors_in_flags():
        made = transfer.from_file(
            first, options.unlabeled, request, options.options or 1, options.run_code
        )
    warnings = [*first.certificate.warnings, *map(in_flags, made.warnings)]
    carried = transfer.carried(first)
    files = files_with_report(made.certificate, {}, carried, warnings, [options.unlabeled])
    kept = output.write(options.out, files)
    check = ["check", options.out, "--data", "DATA", "--unlabeled", options.unlabeled]
    where = (
        f"The certificate is in {options.out}, with a copy of the first. To check it, put the file "
        "that the first was made from in place of DATA."
    )
    print(output.closing(made.certificate, warnings, [], kept, where, [check]))
    return 0
