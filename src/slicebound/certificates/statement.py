"""A certificate in a few plain sentences, which are built from its figures."""

import math
from collections.abc import Iterator, Sequence

from slicebound.certificates.conditions import FLAGS, conditions, counted_rows, scope
from slicebound.certificates.record import Certificate
from slicebound.data.validation import quoted


def guarantee(certificate: Certificate, flags: Sequence[str]) -> Iterator[str]:
    """The value, rounded up, and what it was computed from."""
    settings = certificate.config.model_dump()
    unit = "groups" if settings["data"].get("group") else "rows"
    rows = f"{certificate.n:,} {counted_rows(certificate.bound, settings)} {unit}"
    confidence = f"With probability at least {100 * (1 - certificate.delta):.12g}%"
    basis = f"This is the {certificate.bound} certificate"
    rounded = math.ceil(certificate.value * 1e4)
    if certificate.class_names:
        yield f"{confidence}, the model's error rate is at most {rounded / 100:.2f}%."
        yield f"{basis}, from {certificate.errors:,.0f} errors on {rows}."
    else:
        loss = f"min(1, (error / {settings['data']['error_scale']:.10g})^2)"
        yield f"{confidence}, the model's mean of {loss} is at most {rounded / 1e4:.4f}."
        yield f"{basis}, from a mean of {certificate.errors / certificate.n:.4f} on {rows}."
    for flag in flags:
        yield f"Do not quote it: {FLAGS[flag]}."


def trusted(certificate: Certificate) -> Iterator[str]:
    """What no computation on the folder and the data can show."""
    settings = certificate.config.model_dump()
    yield f"It bounds {scope(certificate.bound, settings, bool(certificate.class_names))}."
    yield from conditions(certificate.bound, settings)


def unverified(certificate: Certificate) -> Iterator[str]:
    """What a stranger must believe of whoever made the folder."""
    yield f"The seed, {certificate.seed}, and the order of the rows were not picked for the result."
    if certificate.encoder:
        yield f"The folder's encoder is an unchanged copy of {quoted(certificate.encoder)}."
    if certificate.config.model.name == "custom":
        yield "The model's own code and files were made without the rows that it is scored on."
