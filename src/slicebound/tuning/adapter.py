"""The tuned weights as the files of a peft adapter, which loads without slicebound.

It is a LoRA of rank 1 whose matrices are 0, and whose own bias is the shift. A new head is among
its `modules_to_save`.
"""

import copy
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from warnings import catch_warnings

import numpy as np
from safetensors.numpy import save

from slicebound.errors import InputError
from slicebound.features.encoder_files import MISSING_EXTRA
from slicebound.models.adapted import ADAPTER_SETTINGS, ADAPTER_WEIGHTS
from slicebound.records import Array, Arrays
from slicebound.tuning.base import Base, Reading
from slicebound.tuning.shifts import Piece

TASKS = {Reading.NEXT: "CAUSAL_LM", Reading.EVERY_TOKEN: "CAUSAL_LM", Reading.HEAD: "SEQ_CLS"}


def files(base: Base, reading: Reading, pieces: list[Piece], weights: Array) -> dict[str, bytes]:
    """For weights (D,). The settings do not yet name the base model."""
    tensors: Arrays = {
        name: value.cpu().numpy()
        for name, value in base.network.state_dict().items()
        if name.startswith(base.added)
    }
    parts = np.split(weights.astype(np.float32), np.cumsum([one.size for one in pieces])[:-1])
    for piece, values in zip(pieces, parts, strict=True):
        if piece.layer == base.head:
            kind = "bias" if len(piece.shape) == 1 else "weight"
            tensors[f"{piece.layer}.{kind}"] = values.reshape(piece.shape)
        else:
            tensors[f"{piece.layer}.lora_A.weight"] = np.zeros((1, piece.inputs), np.float32)
            tensors[f"{piece.layer}.lora_B.weight"] = np.zeros((piece.size, 1), np.float32)
            tensors[f"{piece.layer}.lora_B.bias"] = values
    first = base.network.get_submodule(pieces[0].layer)
    settings = {
        "peft_type": "LORA",
        "task_type": TASKS.get(reading),
        "r": 1,
        "lora_alpha": 1,
        "lora_bias": True,
        "fan_in_fan_out": type(first).__name__ == "Conv1D",
        "inference_mode": True,
        "target_modules": [one.layer for one in pieces if one.layer != base.head],
        "modules_to_save": [*base.added] or None,
    }
    named = {f"base_model.model.{name}": one for name, one in tensors.items()}
    return {
        ADAPTER_SETTINGS: json.dumps(settings).encode(),
        ADAPTER_WEIGHTS: save(named, metadata={"format": "pt"}),
    }


def loaded(base: Base, adapter: dict[str, bytes]) -> Any:
    """What peft makes of these files, on a twin of the base that shares its frozen weights."""
    try:
        from peft import PeftModel
    except ImportError:
        raise InputError(MISSING_EXTRA) from None
    body = base.network.named_parameters()
    shared = {id(one): one for name, one in body if not name.startswith(base.added)}
    # It warns that a bias could not be merged into a layer that has none.
    with TemporaryDirectory() as folder, catch_warnings(action="ignore"):
        for name, content in adapter.items():
            Path(folder, name).write_bytes(content)
        twin = copy.deepcopy(base.network, shared)
        return PeftModel.from_pretrained(twin, folder, torch_device="cpu").eval()
