"""The page, from a certificate's record alone. Its sentences about claims are the terminal's.

Every limit and flag stands in a <data> element, which `edition` relies on.
"""

import shlex
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from slicebound.certificates import statement
from slicebound.certificates.folder import ON_TEST
from slicebound.certificates.kind import kind_named
from slicebound.certificates.record import Certificate
from slicebound.certificates.report.markup import bullets, name, paragraph, prose, text
from slicebound.certificates.report.plots import Axis, confusion_matrix
from slicebound.claims.families import Claim
from slicebound.claims.flags import FLAGS
from slicebound.data.validation import quoted

MOST_CLAIMS, MOST_UNSORTED = 500, 20
"""Of one family, such as the recalls."""
SECOND = (
    f'<p>The same model has <a href="{ON_TEST}/report.html">a second certificate</a>, from the '
    "test file. The two hold together.</p>"
)


def page(certificate: Certificate, edition: int, runs_code: bool, has_second: bool = False) -> str:
    """`runs_code` says that the folder holds code, without which it cannot be checked.

    `has_second` says that it holds a certificate from a test file too.
    """
    title = "Certificate" + (" with warnings" * bool(certificate.warnings))
    title = "Do not quote this certificate" if certificate.flags else title
    style = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta name="edition" content="{edition}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        f"<title>{title}</title>\n<style>\n{style}</style>\n</head>",
        '<body class="flagged">' if certificate.flags else "<body>",
        f'<p class="maker">slicebound</p>\n<h1>{title}</h1>',
        *_doubts(certificate),
        paragraph(kind_named(certificate.bound).subject(certificate)),
        *_main_claim(certificate),
        *[SECOND] * has_second,
        "<h2>What it rests on</h2>",
        "<p>No program can verify these conditions. If one fails, the claims may be false.</p>",
        bullets(conditions(certificate)),
        *_checking(certificate, runs_code),
        *_further_claims(certificate),
    ]
    if certificate.confusion:
        lines += ["<h2>Confusion matrix</h2>", *confusion_matrix(certificate.confusion)]
    return "\n".join([*lines, "</body>\n</html>\n"])


def conditions(certificate: Certificate) -> list[str]:
    return [*statement.trusted(certificate), *statement.unverified(certificate)]


def _doubts(certificate: Certificate) -> Iterator[str]:
    for flag in certificate.flags:
        reason = prose(FLAGS[flag][0].upper() + FLAGS[flag][1:])
        yield f'<p class="flag"><b>Flagged <data value="flag">{flag}</data>.</b> {reason}.</p>'
    for warning in certificate.warnings:
        yield f'<p class="warning"><b>Warning.</b> {prose(warning)}</p>'


def _main_claim(certificate: Certificate) -> Iterator[str]:
    claim = certificate.claims[0]
    yield f'<p class="claim">{statement.confidence(certificate)}, {_said(certificate, claim)}.</p>'
    yield paragraph(kind_named(certificate.bound).basis(certificate))
    in_bits = claim.quantity in statement.IN_BITS
    guess = "uniform guess" if in_bits else "constant prediction"
    bars = {
        "measured": ("Measured", claim.measured),
        "limit": ("Flagged limit" if certificate.flags else "Guaranteed limit", claim.value),
        "baseline": (
            "Uniform guess" if in_bits else "Best constant prediction",
            certificate.baseline,
        ),
    }
    axis = _axis(certificate, claim, [0, *(value for _, value in bars.values())])
    yield f'<div class="plot bars" {axis.grid}><div><span></span>{axis.labels()}</div>'
    for role, (label, value) in bars.items():
        if value is not None:
            figure = statement.figure(certificate, claim, value)
            figure = _limit(certificate, claim) if role == "limit" else figure
            yield f"<div><span>{label}: <b>{figure}</b></span>{axis.bar(value, role)}</div>"
    yield "</div>"
    yield (
        '<p class="aside">Lower is better. The limit is about the whole population, so it allows '
        "for a lucky sample: the probability is that of drawing rows that give a true limit. A "
        f"{guess} ignores its input, and a useful limit lies below it."
    )
    if scale := certificate.error_scale:
        yield f"An error of {scale:.10g} or more counts as 1, and one of half that size as 0.25."
    yield "</p>"


def _further_claims(certificate: Certificate) -> Iterator[str]:
    if len(certificate.claims) == 1:
        return
    yield "<h2>Further claims</h2>"
    yield paragraph(statement.together(certificate, certificate.flags, "the first claim"))
    yield paragraph(" ".join(statement.meanings(certificate)))
    yield '<p class="aside">A dot is what was measured, and its line ends at the limit.</p>'
    for _, family in groupby(certificate.claims[1:], lambda one: (one.quantity, one.column)):
        yield from _family(certificate, [*family])


def _family(certificate: Certificate, claims: list[Claim]) -> Iterator[str]:
    first, count = claims[0], len(claims)
    of_classes = first.quantity in ("recall", "precision")
    among = (
        " of each class"
        if of_classes
        else f" by {quoted(first.column)}" * (first.member is not None)
    )
    subject = statement.SUBJECTS.get(first.quantity, first.quantity)
    yield f"<h3>{prose(subject.capitalize() + among)}</h3>"
    if count > MOST_UNSORTED:
        sign = -1 if first.side == "at_most" else 1
        claims = sorted(claims, key=lambda one: sign * one.value)[:MOST_CLAIMS]
        rest = f" The other {count - len(claims):,} are in certificate.json."
        yield f'<p class="aside">The weakest come first.{rest * (count > len(claims))}</p>'
    ends = [end for one in claims for end in (one.value, one.measured)]
    axis = _axis(certificate, first, [1 if of_classes else 0, *ends])
    yield f'<table class="plot" {axis.grid}><thead><tr><td></td><td>{axis.labels()}</td></tr>'
    yield "</thead>"
    for claim in claims:
        found = "No row was counted."
        if claim.measured is not None:
            measured = statement.figure(certificate, claim, claim.measured)
            found = f"Measured: {measured} on {claim.n:,} row{'s' * (claim.n != 1)}."
        # A sentence shortens a long name, and two may then read alike.
        if claim.member and quoted(claim.member) != repr(claim.member):
            found += f" In full: {name(claim.member)}"
        said = f"T{_said(certificate, claim)[1:]}. <small>{found}</small>"
        yield f"<tr><td>{said}</td><td>{axis.reach(claim)}</td></tr>"
    yield "</table>"


def _checking(certificate: Certificate, runs_code: bool) -> Iterator[str]:
    kind = kind_named(certificate.bound)
    words, hashes = ["slicebound", "check", "FOLDER"], []
    for file in kind.files(certificate):
        own = file.name if file.name and file.name.isprintable() else file.flag.upper()
        words += [f"--{file.flag}", "./" * own.startswith("-") + own]
        hashes.append(f"<dt>{name(own)}</dt><dd><code>{file.sha256}</code></dd>")
    yield "<section><h2>Check it yourself</h2>\n<p>FOLDER is the one that holds this page.</p>"
    yield f"<pre>{text(shlex.join(words + ['--run-code'] * runs_code))}</pre>"
    if runs_code:
        yield "<p>That runs the code in the folder, so read the code first.</p>"
    yield paragraph(
        f"It recomputes {kind.recomputed(certificate)}, and compares this page with the result. "
        "It looks afresh for reasons to warn, and does not verify the warnings on this page."
    )
    if hashes:
        yield f"<p>The data must have this SHA-256 hash:</p>\n<dl>{''.join(hashes)}</dl>"
    yield "</section>"


def _axis(certificate: Certificate, claim: Claim, values: list[float | None]) -> Axis:
    is_plain = certificate.error_scale or claim.quantity in statement.IN_BITS
    unit = None if is_plain else "%" * (claim.quantity != "improvement")
    return Axis.around([value for value in values if value is not None], unit)


def _limit(certificate: Certificate, claim: Claim) -> str:
    return statement.limit(certificate, claim).split(" ", 2)[2]


def _said(certificate: Certificate, claim: Claim) -> str:
    limit = _limit(certificate, claim)
    start = statement.wording(certificate, claim).removesuffix(limit)
    return f'{prose(start)}<data value="{claim.side}">{limit}</data>'
