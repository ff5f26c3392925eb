"""A certificate that is moved to another model, by how often the two differ on unlabeled rows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from slicebound.certificates import folder as folders
from slicebound.certificates.comparison import same_certificate, same_data
from slicebound.certificates.folder import Folder
from slicebound.certificates.kind import Answers, Checked, Given, Kind, Needed, kind_named
from slicebound.certificates.record import Certificate, Fields, Sha256, Share
from slicebound.certificates.report.edition import with_report
from slicebound.certificates.statement import figure, limit, trusted, unverified
from slicebound.claims.families import Claim
from slicebound.claims.flags import FLAGS, flags_of
from slicebound.claims.outcomes import wrong
from slicebound.claims.transfer import disagreement, transferred
from slicebound.data.dataset import Unlabeled
from slicebound.data.division import Division
from slicebound.data.identity import file_sha256
from slicebound.data.spelling import matched
from slicebound.data.table.cells import fold
from slicebound.data.table.overlap import rows_in_both
from slicebound.data.table.scored import ScoredTable
from slicebound.data.table.subsets import are_literal
from slicebound.data.validation import quoted, reading
from slicebound.errors import InputError

FIRST = "first"
"""The folder, within a transfer's, that holds the certificate which was moved."""

SEEN_BY_CHANCE = 0.5


class Request(Fields):
    """The flags of `transfer` of these names."""

    prediction: str
    delta: Annotated[float, Field(gt=0, lt=1)]
    sheet: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None


class TransferCertificate(Certificate):
    """`n` counts the unlabeled rows, and `errors` those on which the two models differ.

    Attributes:
        first_value: the first model's limit.
        first_trusted, first_unverified: its conditions, which this one inherits.
        first_needs: the files that checking it takes.
    """

    request: Request
    disagreement: Claim
    first_value: Share
    first_trusted: tuple[str, ...]
    first_unverified: tuple[str, ...]
    first_needs: tuple[Needed, ...]
    unlabeled_sha256: Sha256


@dataclass(frozen=True)
class Made:
    certificate: TransferCertificate
    warnings: list[str]
    table: ScoredTable


def from_file(
    first: Folder, path: Path, request: Request, options: int = 1, run_code: bool = False
) -> Made:
    old, rows = (
        first.certificate,
        Unlabeled(path, request.sheet, request.separator, request.decimal),
    )
    if old.error_scale:
        raise InputError("Only an error rate can be moved, and this model predicts a number.")
    with reading(path, "file"):
        sha256 = file_sha256(path)
    if sha256 in old.data_files:
        raise InputError(
            f"{path} is the data that the first certificate was made from. The unlabeled rows must "
            "be new ones, which had no part in making or choosing either model."
        )
    answers = kind_named(old.bound).answers(old, first, rows, run_code)
    table = ScoredTable.of_new_rows(rows, request.prediction, "predicted")
    own = replace(answers.predictions, column=answers.predictions.column or "the certified model")
    if fold(own.column) == fold(request.prediction):
        raise InputError(f"{quoted(own.column)} names the certified model. Name the new model's.")
    new = table.classes(
        request.prediction, "predicted", answers.literal or are_literal(own.members)
    )
    if len(own.codes) != len(new.codes):
        raise InputError(f"{path} can be read in two ways. Save it as CSV, with a header.")
    paired = matched(own, new)
    counted = Division().test_rows(len(table), table.groups(answers.group))
    count = int(wrong(own.codes, paired.predictions)[counted].sum())
    differing = disagreement(count, len(counted), request.delta, options)
    claim = transferred(old.value, old.delta, differing)
    raised = {*old.flags, *flags_of(claim.value, 1 if old.baseline is None else old.baseline)}
    certificate = TransferCertificate(
        bound="transfer",
        value=claim.value,
        delta=claim.delta,
        options=options,
        n=claim.n,
        errors=count,
        nats=0,
        flags=[flag for flag in FLAGS if flag in raised],  # type: ignore[misc]
        claims=(claim,),
        baseline=old.baseline,
        data_sha256=old.data_sha256,
        request=request,
        disagreement=differing,
        first_value=old.value,
        first_trusted=(*trusted(old),),
        first_unverified=(*unverified(old),),
        first_needs=(*kind_named(old.bound).files(old),),
        unlabeled_sha256=sha256,
    )
    silent = int((own.codes < 0).sum())
    note = f"The certified model has no answer for {silent:,} rows, which count as disagreements."
    return Made(certificate, table.notes + paired.notes + [note] * bool(silent), table)


def _seen_before(unlabeled: ScoredTable, data: Path) -> list[str]:
    """Only a check has both files, and so can tell that labels were merely taken off."""
    # The data's header is found by a name that both files have, which is among the first few.
    for column in unlabeled.sheet.columns[:4]:
        with suppress(InputError):
            labeled = ScoredTable.of_new_rows(Unlabeled(data), column.name, "shared")
            count = rows_in_both(labeled.sheet, unlabeled.sheet)
            warning = (
                f"{count:,} rows of {unlabeled.sheet.path} are also in {data}. If they are the "
                "same cases, the transfer is void: make it again, with new rows."
            )
            return [warning] * (count > SEEN_BY_CHANCE * min(len(labeled), len(unlabeled)))
    return []


def carried(first: Folder) -> folders.Files:
    names = (folders.RECORD, *first.certificate.files)
    return {f"{FIRST}/{name}": folders.inside(first.path, name) for name in names}


class Transfer(Kind[TransferCertificate]):
    record = TransferCertificate
    needs = ("data", "test", "unlabeled")

    def verify(self, certificate: TransferCertificate, folder: Folder, given: Given) -> Checked:
        if given.unlabeled is None:
            raise InputError("Name the unlabeled rows with --unlabeled.")
        same_data(given.unlabeled, certificate.unlabeled_sha256)
        first = folders.read(folder.file(f"{FIRST}/{folders.RECORD}"))
        kind = kind_named(first.certificate.bound)
        checked = with_report(first, kind.verify(first.certificate, first, given))
        request, options = certificate.request, certificate.options
        made = from_file(first, given.unlabeled, request, options, given.run_code)
        # Another release may word the first certificate's conditions otherwise.
        same_certificate(certificate, made.certificate, ("first_trusted", "first_unverified"))
        flags = [flag for flag in FLAGS if flag in {*checked.flags, *certificate.flags}]
        warnings = checked.warnings + made.warnings
        for data in (data for data in (given.data, given.test) if data):
            warnings += _seen_before(made.table, data)
        return Checked(made.certificate, flags, checked.notes, warnings, checked.not_redrawn)

    def basis(self, certificate: TransferCertificate) -> str:
        differing = certificate.disagreement
        first = limit(certificate, replace(differing, value=certificate.first_value))
        return (
            f"This is the transfer certificate. The first model's error rate is {first}. The two "
            f"differ on {certificate.errors:,} of {certificate.n:,} unlabeled rows, which is "
            f"{figure(certificate, differing, certificate.errors / certificate.n)}, so their true "
            f"disagreement is {limit(certificate, differing)}."
        )

    def recomputed(self, certificate: TransferCertificate) -> str:
        return "the first certificate, the disagreements and the sum"

    def trusted(self, certificate: TransferCertificate) -> Iterator[str]:
        options = certificate.options
        yield (
            "The unlabeled rows must be independent draws from the first certificate's population, "
            "with no part in making or choosing either model. Training rows without their labels "
            "do not qualify."
        )
        yield (
            f"It pays for {options:,} new {'model' if options == 1 else 'models'}, which must "
            "cover every one that might have been compared on them."
        )
        yield "The first certificate's conditions must hold too, for the first model."
        yield from certificate.first_trusted

    def unverified(self, certificate: TransferCertificate) -> Iterator[str]:
        yield f"The values in {quoted(certificate.request.prediction)} are the new model's own."
        yield from certificate.first_unverified

    def subject(self, certificate: TransferCertificate) -> str:
        return (
            f"It is about the model whose predictions are in the column "
            f"{quoted(certificate.request.prediction)}, and builds on the certificate in {FIRST}/."
        )

    def files(self, certificate: TransferCertificate) -> Iterator[Needed]:
        yield from certificate.first_needs
        yield Needed("unlabeled", certificate.unlabeled_sha256)

    def answers(
        self, certificate: TransferCertificate, folder: Folder, rows: Unlabeled, run_code: bool
    ) -> Answers:
        raise InputError(
            f"This certificate was moved once already. Move {folder.path / FIRST} instead, which "
            "gives a lower bound than two steps would."
        )


KIND = Transfer()
