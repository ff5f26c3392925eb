"""The certificate of a model that was trained elsewhere, from its predictions on labeled rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from slicebound.certificates.comparison import same_certificate, same_data, same_file
from slicebound.certificates.folder import HELD_OUT, Folder, row_list
from slicebound.certificates.kind import Answers, Checked, Given, Kind
from slicebound.certificates.record import Certificate, Fields, Seed
from slicebound.certificates.statement import counted
from slicebound.claims.baseline import constant_error, constant_loss
from slicebound.claims.families import claims_about
from slicebound.claims.flags import flags_of
from slicebound.claims.outcomes import Outcomes, Subsets, clipped_squared, confusion, wrong
from slicebound.data.dataset import READING, Unlabeled
from slicebound.data.division import Division
from slicebound.data.identity import file_sha256
from slicebound.data.spelling import matched
from slicebound.data.table.cells import Form, fold
from slicebound.data.table.numbers import is_number
from slicebound.data.table.scored import ScoredTable
from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.records import Array

CERTIFIED = "the certified model's predictions, which its folder cannot make"
NO_LABEL = "Every row needs its label. To leave rows out would change what is certified."
NO_RIVAL = "Fill it in. Where that model gave no answer, write a wrong one."


class Request(Fields):
    """What was asked for: the flags of `certify` of these names, and the edition of `reading`."""

    target: str
    prediction: str
    versus: str | None = None
    per_class: bool = False
    by: tuple[str, ...] = ()
    group: str | None = None
    seed: Seed = 0
    categorical: tuple[str, ...] = ()
    header: bool | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    reading: Annotated[int, Field(ge=1, le=READING)] = READING

    def is_literal(self, *names: str) -> bool:
        return bool({*map(fold, names)} & {*map(fold, self.categorical)})


class PredictionsCertificate(Certificate):
    request: Request


@dataclass(frozen=True)
class Terms:
    delta: float
    options: int
    error_scale: float | None = None


@dataclass(frozen=True)
class Made:
    """`counted_rows` is the content of `HELD_OUT`, if only one row of each group counts."""

    certificate: PredictionsCertificate
    counted_rows: bytes | None
    warnings: list[str]


def from_file(path: Path, request: Request, terms: Terms) -> Made:
    # No header need be guessed at if it has the target's name, unless that could be a value.
    header = request.header if is_number(request.target) else request.header is not False
    layout = header, request.sheet, request.separator, request.decimal
    named = request.target, request.prediction, request.versus, request.group, *request.by
    form = Form(request.target, "the target", *layout, reading=request.reading)
    table = ScoredTable.read(str(path), replace(form, only=(*filter(None, named),)))
    if table.column(request.target, "the target") is table.column(request.prediction, "predicted"):
        raise InputError("--target and --prediction name the same column.")
    groups = table.groups(request.group)
    if scale := terms.error_scale:
        targets = table.numbers(request.target, "the target", NO_LABEL)
        outcomes, notes = _regressed(table, request, targets, scale)
    else:
        outcomes, notes = _classified(table, request)
    by = {
        one.column: one for one in (table.subgroups(c, request.is_literal(c)) for c in request.by)
    }
    outcomes, listed = replace(outcomes, by=(*by.values(),)), None
    if groups is not None:
        outcomes = outcomes.of(rows := Division(request.seed).test_rows(len(table), groups))
        listed = row_list(rows, table.sheet.filled)
    if outcomes.labels:
        baseline = constant_error(outcomes.labels.codes)
    else:
        baseline = constant_loss(targets if groups is None else targets[rows], scale or 1)
    certificate = certificate_of(outcomes, baseline, request, terms, file_sha256(path))
    return Made(certificate, listed, table.notes + notes)


def compared(
    labels: Subsets, predictions: Subsets, versus: Subsets | None
) -> tuple[Outcomes, list[str]]:
    """A classifier's outcomes, and warnings about predictions that are no label."""
    own = matched(labels, predictions)
    outcomes = Outcomes(wrong(labels.codes, own.predictions), own.labels, own.predictions)
    if versus is None:
        return outcomes, own.notes
    other = matched(labels, versus)
    return replace(outcomes, versus=wrong(labels.codes, other.predictions)), own.notes + other.notes


def certificate_of(
    outcomes: Outcomes, baseline: float, request: Request, terms: Terms, sha256: str | None = None
) -> PredictionsCertificate:
    claims = claims_about(outcomes, terms.delta, terms.options, request.per_class)
    return PredictionsCertificate(
        bound="predictions",
        value=claims[0].value,
        delta=terms.delta,
        options=terms.options,
        n=claims[0].n,
        errors=outcomes.losses.sum().item(),
        nats=0,
        flags=flags_of(claims[0].value, baseline),  # type: ignore[arg-type]
        claims=claims,
        baseline=baseline,
        confusion=confusion(outcomes),
        error_scale=terms.error_scale,
        data_sha256=sha256,
        request=request,
    )


def _classified(table: ScoredTable, request: Request) -> tuple[Outcomes, list[str]]:
    literal, rival = request.is_literal(request.target, request.prediction), request.versus
    return compared(
        table.classes(request.target, "the target", literal, NO_LABEL),
        table.classes(request.prediction, "predicted", literal),
        table.classes(rival, "named in --versus", literal, NO_RIVAL) if rival else None,
    )


def _regressed(
    table: ScoredTable, request: Request, targets: Array, scale: float
) -> tuple[Outcomes, list[str]]:
    predictions, versus = table.numbers(request.prediction, "predicted"), None
    if request.versus:
        other = table.numbers(request.versus, "named in --versus", NO_RIVAL)
        versus = clipped_squared(targets, other, scale)
    missing = int(np.isnan(predictions).sum())
    note = (
        f"{missing:,} of the {len(targets):,} values in {quoted(request.prediction)} are missing. "
        "They count as wholly wrong, since leaving those rows out would flatter the model."
    )
    outcomes = Outcomes(clipped_squared(targets, predictions, scale), versus=versus)
    return outcomes, [note] * bool(missing)


class Predictions(Kind[PredictionsCertificate]):
    record = PredictionsCertificate

    def verify(self, certificate: PredictionsCertificate, folder: Folder, given: Given) -> Checked:
        if given.data is None:
            raise InputError("Name the table of labels and predictions with --data.")
        same_data(given.data, certificate.data_sha256)
        terms = Terms(certificate.delta, certificate.options, certificate.error_scale)
        made = from_file(given.data, certificate.request, terms)
        same_certificate(certificate, made.certificate)
        same_file(certificate, HELD_OUT, made.counted_rows)
        return Checked(certificate, [*certificate.flags], [], made.warnings)

    def basis(self, certificate: PredictionsCertificate) -> str:
        return counted(certificate, "groups" if certificate.request.group else "rows")

    def recomputed(self, certificate: PredictionsCertificate) -> str:
        return "the errors, the baseline and every limit"

    def trusted(self, certificate: PredictionsCertificate) -> Iterator[str]:
        group, options = certificate.request.group, certificate.options
        yield (
            f"It is about the population that the {'groups' if group else 'rows'} come from, if "
            "they are independent draws from it, and their number was fixed beforehand."
        )
        if group:
            yield (
                f"It counts one random row of each group in {quoted(group)}, and is about a random "
                "row of a new group."
            )
        fixed = "the error scale" if certificate.error_scale else "any threshold"
        yield f"The model and {fixed} must have been fixed without these rows."
        yield (
            f"It pays for {options:,} {'try' if options == 1 else 'tries'}, which must cover every "
            "model that might have been scored on them."
        )
        if certificate.request.versus:
            yield "The other model must have been fixed without them too, or be among those tries."
        if not certificate.error_scale:
            yield "If the rows were balanced by class, only the claims about recall hold."

    def unverified(self, certificate: PredictionsCertificate) -> Iterator[str]:
        yield "The predictions are the model's own, and no row was taken out, not even a copy."
        if certificate.request.group:
            yield f"The seed, {certificate.request.seed}, was not picked for the result."

    def subject(self, certificate: PredictionsCertificate) -> str:
        request = certificate.request
        other = f" The other model's are in {quoted(request.versus)}." * bool(request.versus)
        return (
            f"It is about the model whose predictions of {quoted(request.target)} are in the "
            f"column {quoted(request.prediction)}.{other}"
        )

    def answers(
        self, certificate: PredictionsCertificate, folder: Folder, rows: Unlabeled, run_code: bool
    ) -> Answers:
        request = certificate.request
        literal = request.is_literal(request.target, request.prediction)
        found = ScoredTable.of_new_rows(rows, request.prediction, CERTIFIED)
        return Answers(
            found.classes(request.prediction, CERTIFIED, literal), request.group, literal
        )


KIND = Predictions()
