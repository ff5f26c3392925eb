"""Load the pretrained model that is to be tuned, with the head that its task needs."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import torch
from torch import nn

from slicebound.errors import InputError
from slicebound.features import encoder_files
from slicebound.features.encoder_loading import (
    OWN_FILES_ONLY,
    PLAIN_WEIGHTS,
    own_files,
    settings,
    transformers,
)

TEXT, MASK = "{text}", "{mask}"


class Reading(Enum):
    """Where the model's answer is read."""

    MASK = "at the prompt's mask"
    NEXT = "after the prompt"
    EVERY_TOKEN = "before each token of the text"
    HEAD = "from a new last layer"


LOADERS = {
    Reading.MASK: "AutoModelForMaskedLM",
    Reading.NEXT: "AutoModelForCausalLM",
    Reading.EVERY_TOKEN: "AutoModelForCausalLM",
    Reading.HEAD: "AutoModelForSequenceClassification",
}


@dataclass(frozen=True)
class Base:
    """A frozen transformers model. `head` names a new last layer, and `added` all new modules."""

    network: Any
    head: str | None = None
    added: tuple[str, ...] = ()


def reading_of(config: Any, prompt: str | None, language: bool) -> Reading:
    """Raises InputError if the model is not of the family that the task or the prompt needs."""
    if getattr(config, "is_encoder_decoder", False):
        raise InputError("The model has an encoder and a decoder. Choose a masked or a causal one.")
    if not (language or prompt):
        return Reading.HEAD
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    is_masked &= not getattr(config, "is_decoder", False)
    if is_masked and language:
        raise InputError(
            "The model fills in masked words, and gives a text no probability. Choose a causal "
            "one, such as distilbert/distilgpt2, or name a column of classes with `target`."
        )
    if is_masked != (MASK in (prompt or "")):
        raise InputError(
            f"The model fills in a masked word, so its prompt needs {MASK} in that word's place."
            if is_masked
            else f"The model predicts the word that follows its prompt, so remove {MASK}."
        )
    return Reading.EVERY_TOKEN if language else Reading.MASK if is_masked else Reading.NEXT


def load(folder: Path, reading: Reading, classes: int) -> Base:
    config, is_new = settings(folder), reading is Reading.HEAD
    loader = getattr(transformers, LOADERS[reading])
    if is_new:
        config.num_labels = classes
    with own_files(folder) as files:
        with torch.device("meta"):
            empty = loader.from_config(config, trust_remote_code=False, attn_implementation="eager")
        encoder_files.check_memory(4 * empty.num_parameters())
        network, report = loader.from_pretrained(
            files,
            config=config,
            ignore_mismatched_sizes=is_new,
            output_loading_info=True,
            **PLAIN_WEIGHTS,
            **OWN_FILES_ONLY,
        )
    network.eval().requires_grad_(False)
    network.config.use_cache = False
    absent = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    base = _with_new_head(network, absent) if is_new else Base(network)
    if left := [key for key in absent if not key.startswith(base.added)]:
        fix = "Choose another model" + ", or leave out the prompt to train a new head" * (
            reading in (Reading.MASK, Reading.NEXT)
        )
        raise InputError(f"The model has no weights for {min(left)}, which its task needs. {fix}.")
    if reading is Reading.EVERY_TOKEN:
        _check_causal(network)
    return base


def _with_new_head(network: Any, absent: set[str]) -> Base:
    """Nothing in it is random: its inner layers pass their input on, and its last one is 0."""
    body = network.base_model_prefix
    added = [name for name, one in network.named_children() if name != body and [*one.parameters()]]
    head = [
        name
        for name, one in network.named_modules()
        if name.startswith(tuple(added)) and isinstance(one, nn.Linear)
    ][-1]
    added += [f"{body}.pooler"] * any(key.startswith(f"{body}.pooler.") for key in absent)
    for name, value in network.named_parameters():
        if name.startswith(f"{head}."):
            value.data = torch.zeros_like(value)
        elif name in absent and value.ndim == 2:
            nn.init.eye_(value)
        elif name in absent:
            value.fill_(name.endswith("weight"))
    return Base(network, head, tuple(added))


def _check_causal(network: Any) -> None:
    """A model that saw the token that it predicts would seem to need no bits at all."""
    first, second = network(input_ids=torch.tensor([[1, 2, 3], [1, 3, 2]])).logits[:, 0]
    if not torch.allclose(first, second, rtol=1e-6, atol=1e-6):
        raise InputError(
            "The model looks ahead in a text, so it gives the text no probability. Choose a "
            "causal one, such as distilbert/distilgpt2."
        )
