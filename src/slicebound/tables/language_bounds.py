"""Certificates for a language model: from its training rows, and from rows that it never saw."""

from collections.abc import Iterator

from slicebound.claims.families import Claim, claims_about
from slicebound.claims.flags import refutes_bits
from slicebound.claims.outcomes import Outcomes
from slicebound.claims.texts import Texts
from slicebound.data.source import PARTS
from slicebound.records import Array
from slicebound.store.layout import under
from slicebound.tables.bound import Bound, Evidence
from slicebound.tables.cell import Cell, Counted, Predictor
from slicebound.tables.family import Family
from slicebound.tables.intervals import Interval


def language_bounds(cell: Cell) -> Iterator[Bound]:
    """They have a classifier's names, since they count the same rows and pay for the same."""
    for predictor in cell.certifiable:
        stored = {part: under(f"{predictor.group}/{part}/", cell.certified) for part in PARTS}
        parts = {
            part: (Texts(own["base"], own["tuned"], own["tokens"], own["vocabulary"].item()), own)
            for part, own in stored.items()
            if own
        }
        unseen = [part for part in parts if part != "train"]
        names = dict(zip(unseen, ("holdout", "holdout_test"), strict=False))
        for part, (texts, own) in parts.items():
            if part in names or predictor.levels:
                # A test set's own certificate is about its own law.
                others = [parts[one][0] for one in unseen if part != "test"]
                name, originals = names.get(part, "occam"), own["originals"].astype(bool)
                yield _certified(cell, name, predictor, part, texts, originals, others)


def _certified(
    cell: Cell,
    name: str,
    predictor: Predictor,
    part: str,
    texts: Texts,
    originals: Array,
    others: list[Texts],
) -> Bound:
    terms, outcomes = cell.study.certificate, Outcomes.of_texts(texts)
    assert terms is not None
    nats, options = 0, terms.holdout_options
    if part == "train":
        nats, options = cell.runs[f"{predictor.group}/code_length"][0, 0], terms.options

    def about(counted: Outcomes) -> tuple[Claim, ...]:
        return claims_about(counted, terms.delta * terms.shares, options * terms.shares, nats=nats)

    claims = about(outcomes)
    evidence = Evidence(
        Counted(part, len(outcomes.losses), texts.guessing),
        float(outcomes.losses.sum()),
        lambda errors, n: about(outcomes.of(originals))[0].value,
        nats,
        claims=claims,
    )
    flags = ["refuted"] * any(refutes_bits(one, claims[0].value) for one in others)
    limit = Interval(claims[0].value)
    return Bound(
        name, predictor, limit, "certified", "risk", "upper", flags=flags, evidence=evidence
    )


FAMILY = Family(
    language_bounds, lambda study: bool(study.certificate) and study.loss == "bits_per_token"
)
