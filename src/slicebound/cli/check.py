"""`slicebound check`."""

import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path

from slicebound.cli import flags
from slicebound.errors import InputError, SliceboundError

SUMMARY = "recompute a certificate from its data"


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_certificate(parser)
    parser.add_argument("--data", type=Path, metavar="FILE", help="the data that it was made from")
    parser.add_argument("--test", type=Path, metavar="FILE", help="its test data, if it had any")
    parser.add_argument("--unlabeled", type=Path, metavar="FILE", help="the rows of a transfer")


def main(options: Namespace) -> int:
    from slicebound.certificates import statement
    from slicebound.certificates.check import check
    from slicebound.certificates.kind import kind_named
    from slicebound.cli.messages import in_flags

    try:
        checked = check(
            options.folder,
            options.data,
            options.test,
            unlabeled=options.unlabeled,
            run_code=options.run_code,
        )
    except InputError as error:
        raise SliceboundError(f"The certificate is NOT confirmed. {error}") from error
    certificate = checked.certificate
    trusted = [*statement.trusted(certificate), *statement.unverified(certificate)]
    print(
        statement.claimed(
            certificate, checked.flags, checked.notes, "The certificate is confirmed."
        )
    )
    for warning in checked.warnings:
        print("\n" + textwrap.fill(f"Warning: {in_flags(warning)}", 100, break_on_hyphens=False))
    print(f"\nRecomputed: {kind_named(certificate.bound).recomputed(certificate)}.")
    print("Taken on trust:")
    for sentence in trusted:
        print(textwrap.fill(sentence, 100, initial_indent="  - ", subsequent_indent="    "))
    return 0
