"""A certificate in plain sentences, which are built from its figures and rounded outward."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

from slicebound.certificates.kind import kind_named
from slicebound.certificates.record import Certificate
from slicebound.claims.families import Claim
from slicebound.claims.flags import FLAGS
from slicebound.data.validation import quoted
from slicebound.wording import aligned, wrapped

MEANINGS = {
    "recall": "Recall is the share of a class's cases that the model finds, and precision the "
    "share of its calls of that class that are right.",
    "improvement": "The improvement is the other model's {measure} minus this one's. A limit "
    "of 0 or less does not show that this model is the better one.",
    "bits_saved": "A text's cost is how many bits it takes the model to predict it, for each of "
    "its tokens, and a claim is about the mean over texts. The saving is the untuned cost minus "
    "the tuned one.",
}
IN_BITS = {
    "bits_per_token": "cost with fallbacks",
    "base_bits_per_token": "cost before tuning",
    "bits_saved": "saving",
}
SUBJECTS = IN_BITS | {"texts_improved": "share of texts improved"}


def claimed(
    certificate: Certificate,
    flags: Sequence[str],
    remarks: Sequence[str] = (),
    opening: str = "",
    explains: bool = True,
) -> str:
    """Every claim, for a terminal. `remarks` follow the main one."""
    text = wrapped(" ".join([opening, *guarantee(certificate, flags), *remarks]).strip())
    if not (table := further_claims(certificate)):
        return text
    heading = together(certificate, flags)
    explained = wrapped(" ".join(meanings(certificate) * explains))
    parts = [text, wrapped(heading), "\n".join(table), explained]
    return "\n\n".join(filter(None, parts))


def together(certificate: Certificate, flags: Sequence[str], main: str = "that") -> str:
    """What leads from the `main` claim to the others."""
    # A high overall error says nothing against a rare class's recall, as other flags do.
    doubt = "" if {*flags} <= {"vacuous"} else " The warning above is about them as well."
    return f"{confidence(certificate)}, {main} and all of these hold together.{doubt}"


def guarantee(certificate: Certificate, flags: Sequence[str]) -> Iterator[str]:
    """The main claim, and what it was computed from."""
    yield f"{confidence(certificate)}, {wording(certificate, certificate.claims[0])}."
    yield kind_named(certificate.bound).basis(certificate)
    if certificate.baseline is not None:
        baseline = figure(certificate, certificate.claims[0], certificate.baseline)
        measure = "a mean" if certificate.error_scale else "an error rate"
        subject = f"The best constant prediction has {measure}"
        if certificate.claims[0].quantity in IN_BITS:
            subject = "A uniform guess has a cost"
        yield f"{subject} of {baseline}."
    for flag in flags:
        yield f"Do not quote it: {FLAGS[flag]}."


def trusted(certificate: Certificate) -> Iterator[str]:
    """What no computation on the folder and the data can show."""
    yield from kind_named(certificate.bound).trusted(certificate)
    if any(claim.quantity not in SUBJECTS for claim in certificate.claims[1:]):
        yield "The claims, with any subgroups and bins, were chosen before the errors were seen."


def unverified(certificate: Certificate) -> Iterator[str]:
    """What a stranger must believe of whoever made the folder."""
    return kind_named(certificate.bound).unverified(certificate)


def confidence(certificate: Certificate) -> str:
    chance = 100 - 100 * Decimal(f"{certificate.delta:.12g}").quantize(
        Decimal("1e-12"), ROUND_CEILING
    )
    return f"With probability at least {chance.normalize():f}%"


def counted(certificate: Certificate, rows: str) -> str:
    """The usual `Kind.basis`."""
    errors, n = certificate.errors, certificate.n
    found = f"{errors:,.0f} error{'s' * (errors != 1)}"
    found = f"a mean of {errors / n:.4f}" if certificate.error_scale else found
    if (main := certificate.claims[0]).quantity in IN_BITS:
        found = f"a mean of {figure(certificate, main, errors / n)}"
    return f"This is the {certificate.bound} certificate, from {found} on {n:,} {rows}."


def wording(certificate: Certificate, claim: Claim) -> str:
    """One claim, as the end of a sentence."""
    measure = "error rate"
    if certificate.error_scale:
        measure = f"mean of min(1, (error / {certificate.error_scale:.10g})^2)"
    subject = ({"error": measure, "loss": measure} | SUBJECTS).get(claim.quantity, claim.quantity)
    return f"the model's {subject}{_among(claim)} is {limit(certificate, claim)}"


def limit(certificate: Certificate, claim: Claim) -> str:
    rounding = ROUND_CEILING if claim.side == "at_most" else ROUND_FLOOR
    return f"{claim.side.replace('_', ' ')} {figure(certificate, claim, claim.value, rounding)}"


def figure(
    certificate: Certificate, claim: Claim, value: float, rounding: str = ROUND_HALF_EVEN
) -> str:
    """A loss has four decimals, a rate is in percent, and a difference of rates in points."""
    rounded = Decimal(value).quantize(Decimal("0.0001"), rounding) + 0
    if claim.quantity in IN_BITS:
        return f"{Decimal(value).quantize(Decimal('0.001'), rounding) + 0} bits a token"
    if certificate.error_scale:
        return f"{rounded:.4f}"
    return f"{100 * rounded:.2f}{' points' if claim.quantity == 'improvement' else '%'}"


def further_claims(certificate: Certificate) -> list[str]:
    """The lines of a table of all claims but the main one."""
    rows = [("", "guaranteed", "measured", "rows")]
    for claim in certificate.claims[1:]:
        measured = "" if claim.measured is None else figure(certificate, claim, claim.measured)
        subject = SUBJECTS.get(claim.quantity, claim.quantity) + _among(claim)
        rows.append((subject, limit(certificate, claim), measured, f"{claim.n:,}"))
    return [f"  {line}" for line in aligned(rows, 3)] * (len(rows) > 1)


def meanings(certificate: Certificate) -> list[str]:
    """A sentence for each quantity that needs one."""
    measure = "mean loss" if certificate.error_scale else "error rate"
    quantities = dict.fromkeys(claim.quantity for claim in certificate.claims)
    return [MEANINGS[one].format(measure=measure) for one in quantities if one in MEANINGS]


def _among(claim: Claim) -> str:
    if claim.member is None:
        return ""
    if claim.quantity in ("recall", "precision"):
        return f" of {quoted(claim.member)}"
    return f" where {quoted(claim.column)} is {quoted(claim.member)}"
