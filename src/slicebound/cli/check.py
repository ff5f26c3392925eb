"""`slicebound check`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slicebound.cli import flags
from slicebound.errors import InputError, SliceboundError
from slicebound.wording import hanging, wrapped

SUMMARY = "recompute a certificate from its data"
NOT_REDRAWN = (
    "These were drawn from the seed, and not made to fit the rows: {}. This machine draws them "
    "otherwise, so the folder's were used. If they were made to fit, the bound is void. To verify "
    "them, check with the libraries that made the certificate.{}"
)


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_certificate(parser)
    flags.add_base_model(parser)
    parser.add_argument("--data", type=Path, metavar="FILE", help="the data that it was made from")
    parser.add_argument("--test", type=Path, metavar="FILE", help="its test data, if it had any")
    parser.add_argument("--unlabeled", type=Path, metavar="FILE", help="the rows of a transfer")


def main(options: Namespace) -> int:
    from slicebound.certificates import statement
    from slicebound.certificates.check import check
    from slicebound.certificates.kind import kind_named
    from slicebound.certificates.versions import difference
    from slicebound.cli.messages import in_flags

    try:
        checked = check(
            options.folder,
            options.data,
            options.test,
            unlabeled=options.unlabeled,
            run_code=options.run_code,
            model=options.model,
        )
    except InputError as error:
        raise SliceboundError(f"The certificate is NOT confirmed. {error}") from error
    certificate = checked.certificate
    trusted = [*statement.trusted(certificate), *statement.unverified(certificate)]
    verdict = "The certificate is confirmed."
    if checked.not_redrawn:
        verdict = "The certificate is confirmed only if its random numbers are taken on trust."
        trusted.insert(
            0, NOT_REDRAWN.format("; ".join(checked.not_redrawn), difference(certificate))
        )
    print(statement.claimed(certificate, checked.flags, checked.notes, verdict))
    if second := checked.on_test:
        opening = "The test file's certificate is confirmed too, and the two hold together."
        said = statement.claimed(second.certificate, second.flags, second.notes, opening, False)
        print(f"\n{said}")
        trusted += [one for one in statement.trusted(second.certificate) if one not in trusted]
    for warning in checked.warnings:
        print("\n" + wrapped(f"Warning: {in_flags(warning)}"))
    print(f"\nRecomputed: {kind_named(certificate.bound).recomputed(certificate)}.")
    print("Taken on trust:")
    for sentence in trusted:
        print(hanging(f"  - {sentence}"))
    return 0
