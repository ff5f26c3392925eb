"""Find a pretrained encoder's files. The content hash and the loader both ask here.

Only settings, vocabularies and safetensors are ever downloaded or read: no pickle, and no code.
"""

import json
from contextlib import suppress
from pathlib import Path

from slicebound.data.validation import reading
from slicebound.errors import InputError

CONFIG, WEIGHTS, INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
SHARDS = "model*-of-*.safetensors"
VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
PREPROCESSORS = ("preprocessor_config.json", "processor_config.json")
TOKENIZER = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")
# A sentence-transformers model lists its layers, and keeps each further one in a numbered folder.
MODULES, SENTENCE_SETTINGS, LAYER = "modules.json", "sentence_*_config.json", "[0-9]*_*"
SENTENCES = (MODULES, SENTENCE_SETTINGS, "config_sentence_transformers.json", "chat_template.jinja")
PATTERNS = (CONFIG, WEIGHTS, INDEX, SHARDS, *VOCABULARIES, *PREPROCESSORS, *TOKENIZER, *SENTENCES)
LAYER_FILES = (f"{LAYER}/{CONFIG}", f"{LAYER}/{WEIGHTS}")
WEIGHTED_LAYERS = {"Dense", "LayerNorm", "WeightedLayerPooling"}
LAYERS = {"Transformer", "Pooling", "Normalize", "Dropout", *WEIGHTED_LAYERS}
# Others, such as the loaders' own arguments, can name files outside the folder, or code.
PLAIN_SETTINGS = {"max_seq_length", "do_lower_case", "query_length", "document_length"}
PLAIN_SETTINGS |= {"transformer_task", "modality_config", "module_output_name", "unpad_inputs"}
PLAIN_SETTINGS |= {"processing_kwargs"}
MISSING_EXTRA = (
    "Pretrained models need transformers, sentence-transformers and peft. Install them with "
    '`pip install "slicebound[transformers]"`, or in a checkout with '
    '`pip install -e ".[transformers]"`.'
)


def locate(model: str, revision: str | None = None) -> Path:
    """The folder `model`, or else that of the hub's model of this name.

    A copy in the hub's local cache is used as it is, so the network is needed only once.
    """
    folder = Path(model).expanduser()
    if folder.is_dir():
        if revision:
            raise InputError(f"{model} is a folder, which has no revisions. Remove `revision`.")
    elif folder.exists():
        raise InputError(f"{model} is a file. Name the folder that holds {CONFIG} and {WEIGHTS}.")
    else:
        folder = _from_hub(model, revision)
    if lack := _lack(folder):
        raise InputError(f"{model} has no {lack}")
    check_memory(sum(file.stat().st_size for file in matching(folder, WEIGHTS, SHARDS)))
    return folder


def check_memory(weight_bytes: int) -> None:
    """Before the weights are read, since the system would stop the process without a word."""
    import psutil

    limit = psutil.virtual_memory().total
    # A container or a cluster's job may be held to less.
    with suppress(OSError, ValueError):
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if weight_bytes > limit:
        raise InputError(
            f"The model is too large for the memory: its weights take {weight_bytes / 1e9:,.1f} "
            f"GB, and this machine has {limit / 1e9:,.1f} GB, so choose a smaller model."
        )


def files(folder: Path) -> list[Path]:
    """All that the encoder is built from."""
    layers = LAYER_FILES if matching(folder, MODULES) else ()
    return sorted(matching(folder, *PATTERNS, *layers))


def named(folder: Path) -> dict[str, Path]:
    """The `files`, by their names within the folder."""
    return {file.relative_to(folder).as_posix(): file for file in files(folder)}


def check_layers(folder: Path) -> None:
    """Refuse a sentence-transformers model that asks for more than its `files` and that library."""
    instead = "Set `pooling` to use its transformer alone."
    for layer in json.loads((folder / MODULES).read_bytes()):
        kind, place = layer["type"].rpartition(".")[2], layer["path"]
        if not layer["type"].startswith("sentence_transformers.") or kind not in LAYERS:
            raise InputError(f"it has a layer {layer['type']}, which is not run here. {instead}")
        if kind == "Transformer" and place:
            raise InputError(f"its transformer lies in {place}. Name that folder.")
        if kind in WEIGHTED_LAYERS and f"{place}/{WEIGHTS}" not in named(folder):
            raise InputError(
                f"it has no {place}/{WEIGHTS}, and pickles are never loaded. {instead}"
            )
    for file in matching(folder, SENTENCE_SETTINGS):
        settings = json.loads(file.read_bytes())
        asked = {key for key, value in settings.items() if value} - PLAIN_SETTINGS
        methods = {one["method"] for one in settings.get("modality_config", {}).values()}
        if asked := asked | methods - {"forward", "get_text_features", "get_image_features"}:
            raise InputError(f"{file.name} sets {min(asked)}, which is not followed. {instead}")


def matching(folder: Path, *patterns: str) -> set[Path]:
    return {file for pattern in patterns for file in folder.glob(pattern) if file.is_file()}


def _from_hub(model: str, revision: str | None) -> Path:
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise InputError(MISSING_EXTRA) from None

    def snapshot(commit: str | None, cached: bool) -> Path:
        wanted = [*PATTERNS, *LAYER_FILES]
        return Path(
            snapshot_download(
                model, revision=commit, allow_patterns=wanted, local_files_only=cached
            )
        )

    with suppress(OSError, ValueError):
        if not _lack(folder := snapshot(revision, cached=True)):
            # Without the hub's list of files, a copy that transformers made looks complete,
            # though it has none of a sentence-transformers model's layers.
            if (folder.parents[1] / "trees" / f"{folder.name}.json").exists():
                return folder
            revision = folder.name
    try:
        return snapshot(revision, cached=False)
    # The hub's client raises its own errors, and those of its HTTP library.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"{model} is not a folder in {Path.cwd()}, and cannot be downloaded from the Hugging "
            f"Face hub ({cause}). Check the name and the network, or name a folder."
        ) from error


def _lack(folder: Path) -> str:
    """What the folder lacks, as the end of a sentence, or ""."""
    if not matching(folder, CONFIG):
        return f"{CONFIG}. Name a folder that `save_pretrained` wrote."
    with reading(folder / CONFIG, "file of settings"):
        if "pretrained_cfg" in json.loads((folder / CONFIG).read_bytes()):
            return (
                "settings for the transformers library: it is a timm model. Use a model of that "
                "library, such as microsoft/resnet-50, or load this one in `features: custom`."
            )
    needed = {WEIGHTS}
    if not matching(folder, WEIGHTS) and matching(folder, INDEX):
        with reading(folder / INDEX, "index of weights"):
            needed = set(json.loads((folder / INDEX).read_bytes())["weight_map"].values())
    if absent := needed - {file.name for file in matching(folder, WEIGHTS, SHARDS)}:
        return (
            f"weights in safetensors ({min(absent)} is wanted). Files such as pytorch_model.bin "
            "are pickles, which can run code, and are never loaded. If you trust them, load the "
            "model yourself and write it with `save_pretrained`."
        )
    if not matching(folder, *VOCABULARIES, *PREPROCESSORS):
        return "tokenizer or image processor. Write that to the folder with `save_pretrained` too."
    return ""
