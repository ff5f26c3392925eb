"""Certificates for a language model: from its training rows, and from rows that it never saw."""

from collections.abc import Iterator
from dataclasses import replace

from slicebound.claims.flags import refutes_bits
from slicebound.claims.outcomes import Outcomes
from slicebound.claims.texts import Texts
from slicebound.data.source import PARTS
from slicebound.store.layout import under
from slicebound.tables.bound import Bound, row_by_row
from slicebound.tables.cell import Cell, Counted
from slicebound.tables.family import Family
from slicebound.tables.intervals import Interval


def language_bounds(cell: Cell) -> Iterator[Bound]:
    """They have a classifier's names, since they count the same rows and pay for the same."""
    for predictor in cell.certifiable:
        stored = {part: under(f"{predictor.group}/{part}/", cell.certified) for part in PARTS}
        parts = {
            part: Texts(own["base"], own["tuned"], own["tokens"], own["vocabulary"].item())
            for part, own in stored.items()
            if own
        }
        unseen = [part for part in parts if part != "train"]
        names = dict(zip(unseen, ("holdout", "holdout_test"), strict=False))
        for part in parts if predictor.levels else unseen:
            nats = 0 if part in unseen else cell.runs[f"{predictor.group}/code_length"][0, 0]
            outcomes, originals = Outcomes.of_texts(parts[part]), stored[part]["originals"]
            rows = Counted(part, len(outcomes.losses), parts[part].guessing)
            evidence = row_by_row(cell, rows, outcomes, originals.astype(bool), nats)
            value = evidence.claims[0].value
            # A test set's own certificate is about its own law.
            refuted = part != "test" and any(refutes_bits(parts[one], value) for one in unseen)
            name = names.get(part, "occam")
            bound = Bound(name, predictor, Interval(value), "certified", "risk", "upper")
            yield replace(bound, flags=["refuted"] * refuted, evidence=evidence)


FAMILY = Family(
    language_bounds, lambda study: bool(study.certificate) and study.loss == "bits_per_token"
)
