"""Say when different texts or pictures come out of a front end the same, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Protocol, runtime_checkable

from slicebound.data.sameness import LOST_IN_READING, PAY_FOR_TRIES, digest, merged, numbered
from slicebound.features.encoder import Encoder, Rows
from slicebound.records import Array

# Pixels up to this keep at most 4 of the 8 bits that a pretrained encoder reads.
DARK = 1 / 16
ANOTHER = "with --encoder, or in a config under features"


@dataclass(frozen=True)
class Tokens:
    """What a tokenizer made of a text: a digest of the tokens, and what was lost on the way."""

    digest: bytes
    is_cut: bool
    has_unknown: bool


@runtime_checkable
class Remarking(Protocol):
    def remarks(self, texts: Sequence[str]) -> str:
        """The encoder's own warning about what it loses of these texts, or ""."""


def of_texts(encoder: Encoder, texts: Sequence[str], features: Array) -> str:
    """A warning, or "". The features of equal tokens may differ by rounding, so tokens decide."""
    if isinstance(encoder, Remarking):
        return encoder.remarks(texts)
    before = numbered(texts)
    tokens: list[Tokens] = getattr(encoder, "tokens", lambda texts: [])(texts)
    keys = [one.digest for one in tokens] or map(digest, features)
    lost = merged(before, numbered(keys))
    if not tokens:
        return _told(lost, "texts", [_by_the_encoder(int(lost.sum()))])
    cut = sum(one.is_cut for one in compress(tokens, lost))
    unknown = sum(one.has_unknown and not one.is_cut for one in compress(tokens, lost))
    reasons = {
        "have words or a script that the encoder cannot read. Choose one for their language "
        f"{ANOTHER}, such as sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2.": unknown,
        "are too long, and are cut off before they differ. Remove the opening that they share, or "
        f"choose an encoder that reads more tokens {ANOTHER}.": cut,
        "differ only in what the tokenizer ignores, such as case, accents or spaces. If that "
        f"matters, choose an encoder that keeps it {ANOTHER}.": lost.sum() - unknown - cut,
    }
    return _told(lost, "texts", [f"{count:,} {why}" for why, count in reasons.items() if count])


def of_arrays(own: Array, given: Array, features: Array, is_dark: bool = False) -> str:
    """A warning, or "". `own` numbers the raw rows, and `given` what the encoder got of them."""
    lost, by_reader = merged(own, numbered(map(digest, features))), merged(own, given)
    reasons = []
    if count := by_reader.sum():
        reasons.append(f"{count:,} are pictures that {LOST_IN_READING}")
    if is_dark:
        reasons.append(
            f"Every picture is nearly black, with no pixel above {DARK:.0%} of white, as when 16 "
            "bits hold small values. The encoder rounds pixels to 8 bits, and loses most of them. "
            "Multiply all pictures by one factor that suits the camera's range, or in a config "
            "set data.scale to that range's share of white."
        )
    elif count := (lost & ~by_reader).sum():
        reasons.append(_by_the_encoder(count))
    return _told(lost | by_reader, "rows", reasons) or " ".join(reasons + [PAY_FOR_TRIES] * is_dark)


def are_dark(parts: Sequence[Rows]) -> bool:
    """It stops at the first picture that is not."""
    return all(part[at : at + 1].max() <= DARK for part in parts for at in range(len(part)))


def _by_the_encoder(count: int) -> str:
    return (
        f"{count:,} differ only in what the encoder leaves out or rounds away. If that matters, "
        f"choose another {ANOTHER}."
    )


def _told(lost: Array, things: str, reasons: list[str]) -> str:
    opening = (
        f"{lost.sum():,} of {len(lost):,} {things} come out of the front end the same as a "
        "different one, so no model can tell them apart."
    )
    return " ".join([opening, *reasons, PAY_FOR_TRIES]) if lost.any() else ""
