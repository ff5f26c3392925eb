"""Turn a text into the tokens that a pretrained model reads, with its prompt around it.

A row of x holds the ids and then `PADDING`. They are floats, like any encoder's features.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from slicebound.data.validation import quoted
from slicebound.errors import InputError
from slicebound.features import encoder_loading
from slicebound.records import Array
from slicebound.tuning import base
from slicebound.tuning.base import MASK, TEXT, Reading

PADDING = -1
USUAL_LENGTH = 256


class Tokenizer:
    """An encoder whose features are token ids. A long text is cut, and the prompt never is.

    Attributes:
        reading: where the model's answer is read.
        length: the most tokens in a row.
    """

    batch_rows = 1024

    def __init__(
        self, folder: Path, prompt: str | None, max_length: int | None, language: bool
    ) -> None:
        settings = encoder_loading.settings(folder)
        self.reading = base.reading_of(settings, prompt, language)
        self.own = own = encoder_loading.tokenizer(folder)
        positions = getattr(settings, "max_position_embeddings", None) or own.model_max_length
        # RoBERTa and its kin count positions from their padding token on, and so have two fewer.
        limit = min(own.model_max_length, positions - 2 * ("roberta" in settings.model_type))
        self.length = max_length or min(USUAL_LENGTH, limit)
        if self.length > limit:
            raise InputError(f"The model reads at most {limit:,} tokens. Lower `max_length`.")
        self.start = own.eos_token_id if own.bos_token_id is None else own.bos_token_id
        if language and own.eos_token_id is None:
            raise InputError("The model has no token that ends a text. Choose another model.")
        if self.reading is Reading.MASK and own.mask_token is None:
            raise InputError(f"The model's tokenizer has no token for {MASK}. Choose another.")
        self.prompt = (prompt or TEXT).rstrip(" ").replace(MASK, own.mask_token or "")
        self._divide_prompt()
        if len(self.before + self.after) + len(self._plain(self.left + self.right)) >= self.length:
            raise InputError(
                f"The prompt leaves no room for a text within {self.length:,} tokens. Shorten "
                "it, or raise `max_length`."
            )

    def _divide_prompt(self) -> None:
        """Special tokens count in the prompt alone, so it is parted at those around the text."""
        own = self.own
        added = {one.content: one for one in own.added_tokens_decoder.values() if one.special}
        pattern = "|".join(map(re.escape, sorted(added, key=len, reverse=True))) or "(?!)"
        *before, self.left = re.split(f"({pattern})", self.prompt.partition(TEXT)[0])
        self.right, *after = re.split(f"({pattern})", self.prompt.partition(TEXT)[2])
        self.strips = bool(after) and added[after[0]].lstrip
        marked = own("a", return_special_tokens_mask=True)
        ids, inner = marked["input_ids"], np.flatnonzero(np.equal(marked["special_tokens_mask"], 0))
        opening, closing = ids[: inner[0]], ids[inner[-1] + 1 :]
        if self.reading is Reading.EVERY_TOKEN:
            opening, closing = [self.start], []
        self.before = opening + self._plain("".join(before))
        self.after = self._plain("".join(after)) + closing * (self.reading is not Reading.NEXT)
        if self.reading is Reading.MASK and (self.before + self.after).count(own.mask_token_id) > 1:
            raise InputError(f"The prompt spells out {own.mask_token}. Write {MASK}, once.")

    def __call__(self, batch: Array | list[str]) -> Array:
        x = np.full((len(batch), self.length), PADDING, np.float32)
        room, kept = self.length - len(self.before + self.after), self._plain(self.right)
        for row, ids in zip(x, self._uncut([*batch]), strict=True):
            ids = ids[: room - len(kept)] + kept if len(ids) > room else ids
            ids = self.before + ids + self.after or [self.start]
            row[: len(ids)] = ids
        return x

    def _uncut(self, texts: Sequence[str]) -> list[list[int]]:
        own, filled = self.own, (self.left + text + self.right for text in texts)
        filled = (one.rstrip() if self.strips else one for one in filled)
        found = own([*filled], add_special_tokens=False, split_special_tokens=True)["input_ids"]
        # Some vocabularies match a special token's spelling even so.
        unknown = dict.fromkeys(own.all_special_ids if own.unk_token else (), own.unk_token_id)
        end = [own.eos_token_id] * (self.reading is Reading.EVERY_TOKEN)
        return [[unknown.get(one, one) for one in ids] + end for ids in found]

    def _plain(self, text: str) -> list[int]:
        return self.own(text, add_special_tokens=False)["input_ids"]

    def of_words(self, words: Sequence[str]) -> list[int]:
        """Each word's token, as the word would be encoded in its place in the prompt."""
        context = self.prompt
        if self.reading is Reading.MASK:
            context = context.partition(self.own.mask_token)[0]
        is_spaced = context.endswith(" ") or (self.reading is Reading.NEXT and context[-1] != "\n")
        context = context.replace(TEXT, "a").rstrip(" ")
        start = self._plain(context)
        tokens: dict[int, str] = {}
        for word in words:
            *rest, token = self._plain(context + " " * is_spaced + word.strip()) or [PADDING]
            if rest != start or token in (PADDING, *self.own.all_special_ids):
                raise InputError(
                    f"The word {quoted(word)} is no single token of this model. Choose a shorter "
                    "or commoner word."
                )
            if token in tokens:
                raise InputError(
                    f"The words {quoted(tokens[token])} and {quoted(word)} are the same token, so "
                    "the model cannot tell their classes apart. Change one."
                )
            tokens[token] = word
        return [*tokens]

    def remarks(self, texts: Sequence[str]) -> str:
        """A warning about what the model will not see of these texts, or ""."""
        room, cut, unread = self.length - len(self.before + self.after), 0, 0
        for start in range(0, len(texts), self.batch_rows):
            for ids in self._uncut(texts[start : start + self.batch_rows]):
                cut += len(ids) > room
                unread += 2 * (ids.count(self.own.unk_token_id) - self._ends_unknown) > len(ids)
        said = {
            f"are cut off at {self.length:,} tokens, and every figure is about texts that are cut "
            "in that way. To keep more, raise `max_length`, and count that as a try.": cut,
            "consist mostly of words or a script that the model cannot read. Choose a model for "
            "their language, and count that as a try.": unread,
        }
        return " ".join(f"{n:,} of {len(texts):,} texts {what}" for what, n in said.items() if n)

    @property
    def _ends_unknown(self) -> bool:
        return self.reading is Reading.EVERY_TOKEN and self.own.unk_token == self.own.eos_token


def lengths(x: Array) -> Array:
    return (x != PADDING).sum(axis=-1)


def build(
    device: str, model: str, prompt: str | None, max_length: int | None, language: bool
) -> Tokenizer:
    return Tokenizer(Path(model), prompt, max_length, language)
