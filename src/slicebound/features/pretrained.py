"""A frozen text or image encoder from the transformers or the sentence-transformers library."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from slicebound.data.dataset import READING
from slicebound.data.sameness import digest
from slicebound.errors import InputError
from slicebound.features import encoder_files, encoder_loading
from slicebound.features.merging import Tokens
from slicebound.features.pictures import as_pictures, inference
from slicebound.records import Array
from slicebound.usercode.functions import describe

# Attention holds the square of a text's length, for every head and every text of a pass.
TOKENS_IN_A_PASS = 4096
PICTURES_IN_A_PASS = 16
TOKENIZED_AT_ONCE = 64
USUAL_MAX_TOKENS = 512


class Pretrained:
    """One vector for each row, scaled to a root mean square of 1.

    It is the model's own if it has one and `pooling` is None, and otherwise pools the last layer.
    """

    batch_rows = 1024
    rounds_pixels = True

    def __init__(
        self, folder: Path, device: str, pooling: str | None, max_tokens: int, reading: int
    ) -> None:
        self.folder, self.device, self.reading = folder, device, reading
        self.pooling, self.max_tokens = pooling, max_tokens
        self.takes_own_vector = pooling is None and reading > 1
        self.network = self._load().to(device).eval()

    def __call__(self, batch: Array | list[str]) -> Array:
        try:
            with inference(self.device):
                pooled = self._texts(batch) if isinstance(batch, list) else self._pictures(batch)
        except (RuntimeError, IndexError, TypeError, KeyError, AttributeError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"The encoder in {self.folder} failed: {describe(error)}") from error
        return (torch.nn.functional.normalize(pooled) * pooled.shape[1] ** 0.5).numpy()

    def tokens(self, texts: Sequence[str]) -> list[Tokens]:
        """What the network is shown of each text."""
        unknown, end = self._tokenizer.unk_token_id, self._tokenizer.eos_token_id
        return [
            # Some tokenizers have one token for both, and can read any text.
            Tokens(
                digest(np.array(ids)), len(ids) >= self._limit, unknown != end and unknown in ids
            )
            for start in range(0, len(texts), self.batch_rows)
            for ids in self._ids([*texts[start : start + self.batch_rows]])
        ]

    def _load(self) -> Any:
        return encoder_loading.network(self.folder)

    def _texts(self, texts: list[str]) -> torch.Tensor:
        """Only texts of one length share a pass, so none is padded to fit another."""
        tokens, by_length = self._ids(texts), defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        pooled: dict[int, torch.Tensor] = {}
        for length, rows in by_length.items():
            size = max(1, TOKENS_IN_A_PASS // max(1, length))
            for part in (rows[start : start + size] for start in range(0, len(rows), size)):
                vectors = self._pass([texts[row] for row in part], [tokens[row] for row in part])
                pooled.update(zip(part, vectors.cpu(), strict=True))
        return torch.stack([pooled[row] for row in range(len(texts))])

    def _ids(self, texts: list[str]) -> list[list[int]]:
        tokens = self._tokenizer(texts, truncation=True, max_length=self._limit)["input_ids"]
        # A tokenizer that adds no marks of its own turns an empty text into nothing.
        return [ids or [self._tokenizer.eos_token_id or 0] for ids in tokens]

    def _pass(self, texts: list[str], tokens: list[list[int]]) -> torch.Tensor:
        tower, ids = self._tower("text_model"), torch.tensor(tokens, device=self.device)
        if self.takes_own_vector and hasattr(self.network, "get_text_features"):
            # SigLIP reads its vector from the last of a fixed number of places.
            padding = "max_length" if "siglip" in tower.config.model_type else False
            given = self._tokenizer(
                texts, padding=padding, truncation=True, max_length=self._limit, return_tensors="pt"
            )
            return self.network.get_text_features(**given.to(self.device)).pooler_output
        if self.pooling == "first" and self.reading > 1 and self._is_causal:
            raise InputError(
                f"The encoder in {self.folder} reads from left to right, so its first token knows "
                "nothing of the rest of a text. Remove `pooling: first`."
            )
        return _pool(tower(input_ids=ids, attention_mask=torch.ones_like(ids))[0], self.pooling)

    def _pictures(self, batch: Array) -> torch.Tensor:
        tower, processor = self._tower("vision_model"), self._processor
        pictures = as_pictures(batch, "An image encoder")
        if pictures.min() < 0 or pictures.max() > 1:
            raise InputError(
                f"An image encoder takes pixels from 0 to 1, and these run from {pictures.min():g} "
                f"to {pictures.max():g}. Set data.scale to the brightest value, such as 255."
            )
        channels = getattr(tower.config, "num_channels", 3)
        if pictures.shape[1] > channels:
            pictures = pictures.mean(axis=1, keepdims=True)
        pooled = []
        for start in range(0, len(pictures), PICTURES_IN_A_PASS):
            part = np.rint(255 * pictures[start : start + PICTURES_IN_A_PASS]).astype(np.uint8)
            part = part.repeat(channels // part.shape[1], axis=1)
            given = processor([*part], return_tensors="pt", input_data_format="channels_first")
            pooled.append(self._vectors(tower, given.to(self.device)).cpu())
        return torch.cat(pooled)

    def _vectors(self, tower: Any, given: Any) -> torch.Tensor:
        if self.takes_own_vector and hasattr(self.network, "get_image_features"):
            return self.network.get_image_features(**given).pooler_output
        outputs = tower(pixel_values=given["pixel_values"])
        # A dense pooler, such as ViT's, is a head that the model's own classifier does not use.
        has_head = hasattr(getattr(tower, "pooler", None), "dense")
        if self.takes_own_vector and outputs.get("pooler_output") is not None and not has_head:
            return outputs.pooler_output.flatten(1).clone()
        # A convolutional network gives (rows, width, height, breadth), not one row a patch.
        states = outputs[0].flatten(2).mT if outputs[0].ndim == 4 else outputs[0]
        has_summary = hasattr(getattr(tower, "embeddings", None), "cls_token")
        return _pool(states, self.pooling or ("first" if has_summary else "mean"))

    def _tower(self, name: str) -> Any:
        """A model such as CLIP holds one encoder for text and one for pictures."""
        return getattr(self.network, name, self.network)

    @cached_property
    def _limit(self) -> int:
        """The most tokens of a text."""
        limit = min(self.max_tokens, self._tokenizer.model_max_length)
        tower = self._tower("text_model")
        # XLNet has no limit, and says so with −1.
        if (positions := getattr(tower.config, "max_position_embeddings", -1)) < 0:
            return limit
        # Some models number their positions from just past the padding token.
        padding = getattr(getattr(tower, "embeddings", None), "padding_idx", None)
        return min(limit, positions if padding is None else positions - padding - 1)

    @cached_property
    def _is_causal(self) -> bool:
        """By trial, since no setting says so for every model."""
        ids = torch.tensor([[5, 6], [5, 7]], device=self.device)
        states = self._tower("text_model")(input_ids=ids, attention_mask=torch.ones_like(ids))[0]
        return torch.allclose(states[0, 0], states[1, 0], rtol=1e-6, atol=1e-7)

    @cached_property
    def _tokenizer(self) -> Any:
        return encoder_loading.tokenizer(self.folder)

    @cached_property
    def _processor(self) -> Any:
        return encoder_loading.image_processor(self.folder)


class Sentences(Pretrained):
    """A sentence-transformers model, with its own limit, prompt, pooling and further layers."""

    def _load(self) -> Any:
        model = encoder_loading.sentence_model(self.folder, self.device)
        self._tokenizer = model.tokenizer
        model.max_seq_length = self._limit = min(self.max_tokens, model.max_seq_length)
        return model

    def _ids(self, texts: list[str]) -> list[list[int]]:
        prompt, tokens = self.network.prompts.get(self.network.default_prompt_name), []
        for start in range(0, len(texts), TOKENIZED_AT_ONCE):
            given = self.network.preprocess(texts[start : start + TOKENIZED_AT_ONCE], prompt=prompt)
            padded = zip(given["input_ids"].tolist(), given["attention_mask"].tolist(), strict=True)
            tokens += [[*compress(ids, mask)] for ids, mask in padded]
        return tokens

    def _pass(self, texts: list[str], tokens: list[list[int]]) -> torch.Tensor:
        texts = texts if tokens[0] else [self._tokenizer.eos_token or "."] * len(texts)
        return self.network.encode(
            texts, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False
        )

    def _pictures(self, batch: Array) -> torch.Tensor:
        raise InputError(
            f"The encoder in {self.folder} is a sentence-transformers model, and the data has no "
            "text. Name the column of text in data.text, or use an image encoder."
        )


class WithNames:
    """A text's features, after its cosine similarity to the name of each class."""

    def __init__(self, encoder: Pretrained, names: Sequence[str]) -> None:
        self.encoder, self.batch_rows, self.tokens = encoder, encoder.batch_rows, encoder.tokens
        self.names = encoder([name.replace("_", " ") for name in names])

    def __call__(self, batch: Array | list[str]) -> Array:
        encoded = self.encoder(batch)
        return np.hstack([encoded @ self.names.T / encoded.shape[1], encoded])


def _pool(states: torch.Tensor, pooling: str | None) -> torch.Tensor:
    """(rows, tokens, width) to (rows, width)."""
    return states[:, 0].clone() if pooling == "first" else states.mean(dim=1)


def build(
    device: str = "cpu",
    *,
    model: str,
    revision: str | None = None,
    pooling: str | None = None,
    max_tokens: int = USUAL_MAX_TOKENS,
    class_names: Sequence[str] = (),
    reading: int = READING,
) -> Pretrained | WithNames:
    """`reading` is the edition of the rules, which an older certificate gives."""
    folder = encoder_files.locate(model, revision)
    has_layers = pooling is None and encoder_files.matching(folder, encoder_files.MODULES)
    encoder = (Sentences if has_layers else Pretrained)(
        folder, device, pooling, max_tokens, reading
    )
    return WithNames(encoder, class_names) if class_names else encoder
