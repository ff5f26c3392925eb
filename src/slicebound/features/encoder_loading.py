"""Load a pretrained encoder from its hashed files alone, and without running code of its own."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from slicebound.errors import InputError
from slicebound.features import encoder_files

try:
    import transformers

    # Some releases hide the top-level name unless torchvision is installed.
    from transformers.models.auto.image_processing_auto import AutoImageProcessor
except ImportError:
    raise InputError(encoder_files.MISSING_EXTRA) from None

OWN_FILES_ONLY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
PLAIN_WEIGHTS = {
    "use_safetensors": True,
    "dtype": torch.float32,
    # A model's settings could otherwise name kernels, which are code from the hub.
    "attn_implementation": "eager",
    "experts_implementation": "eager",
}


def settings(folder: Path) -> Any:
    with own_files(folder) as files:
        config = transformers.AutoConfig.from_pretrained(files, **OWN_FILES_ONLY)
        if getattr(config, "quantization_config", None):
            raise InputError("it is quantized, which takes further code. Use its plain weights.")
    return config


def network(folder: Path) -> Any:
    """A pooler that has no weights is taken out."""
    settings(folder)
    with own_files(folder) as files:
        model, report = transformers.AutoModel.from_pretrained(
            files, output_loading_info=True, **PLAIN_WEIGHTS, **OWN_FILES_ONLY
        )
        has_both = hasattr(model, "encoder") and hasattr(model, "decoder")
        unused, missing = ["pooler", "mask_token"] + ["decoder"] * has_both, report["missing_keys"]
        if absent := [key for key in missing if not any(part in key for part in unused)]:
            raise InputError(f"it has no weights for {min(absent)}, which would be left random.")
    if any(key.startswith("pooler.") for key in missing):
        model.pooler = None
    return model.encoder if has_both else model


def tokenizer(folder: Path) -> Any:
    if not encoder_files.matching(folder, *encoder_files.VOCABULARIES):
        raise InputError(
            f"The data has text, and the encoder in {folder} has no tokenizer. Use a text encoder."
        )
    with own_files(folder) as files:
        return transformers.AutoTokenizer.from_pretrained(files, **OWN_FILES_ONLY)


def image_processor(folder: Path) -> Any:
    if not encoder_files.matching(folder, *encoder_files.PREPROCESSORS):
        raise InputError(
            f"The encoder in {folder} has no image processor, and the data has no text. "
            "Name the column of text in data.text, or use an image encoder."
        )
    with own_files(folder) as files:
        # The other backend needs torchvision, and resizes a little differently.
        return AutoImageProcessor.from_pretrained(files, backend="pil", **OWN_FILES_ONLY)


def sentence_model(folder: Path, device: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError(encoder_files.MISSING_EXTRA) from None
    # That library would leave missing weights random, and say so only in its log.
    network(folder)
    with own_files(folder) as files:
        encoder_files.check_layers(folder)
        return SentenceTransformer(
            files, device=device, model_kwargs=dict(PLAIN_WEIGHTS), **OWN_FILES_ONLY
        )


@contextmanager
def own_files(folder: Path) -> Iterator[str]:
    """A folder of links to the hashed files, so that the library can read no others."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as links:
        for name, file in encoder_files.named(folder).items():
            Path(links, name).parent.mkdir(exist_ok=True)
            Path(links, name).symlink_to(file.resolve())
        try:
            yield links
        except Exception as error:
            cause = " ".join(str(error).replace(links, os.fspath(folder)).split())[:400]
            raise InputError(f"{folder} cannot be loaded: {cause}") from error
