"""An experiment's `features`: the part, its job, and what the summary says of it."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from slicebound.config.features import ENCODER_SIDE, Features, Transformers
from slicebound.config.models import Pretrained
from slicebound.config.schema import Experiment
from slicebound.errors import StoreError
from slicebound.execution.jobs import USER_FILE
from slicebound.features import encoder_files
from slicebound.plan.facts import FeatureFacts
from slicebound.plan.parts import Part, part
from slicebound.store import fingerprint
from slicebound.store.artifact import write_atomically

# A file that is younger could be written again without a change in its times.
SETTLED_NS = 2e9


def without_pictures(data: Part) -> Part:
    """Pictures of a given shape are left to the encoder's job, which reads them batch by batch."""
    reader = data.selection.options["reader"]
    fits_scaling = data.selection.options["standardize"]
    if reader.get("size") and reader.get("color") is not None and not fits_scaling:
        return data.with_options(reader=reader | {"decode": False})
    return data


def encoder_part(section: Features, data: Part, cache: Path) -> Part:
    """A pretrained encoder is named by the content of its files, wherever they came from."""
    encoder = part("features", section, {"threads", "revision"})
    files, reader, pictures = encoder.user_files, data.selection.options["reader"], None
    if isinstance(section, Transformers):
        folder = encoder_files.locate(section.model, section.revision)
        content = _remembered_hash(folder, cache)
        encoder = encoder.with_options(model={USER_FILE: content})
        files = {content: ["encoder", str(folder)]}
    if "decode" in reader:
        pictures = {key: reader[key] for key in ("path", "test_path")}
        pictures["own_size"] = own = reader["size"] == "own"
        size = [ENCODER_SIDE] * 2 if own else reader["size"]
        pictures["shape"] = [3 if reader["color"] else 1, *size]
        files = files | data.user_files
    return replace(encoder.with_options(pictures=pictures), user_files=files, reads=data)


def tuning_parts(
    section: Pretrained, data: Part, class_names: Sequence[str], cache: Path
) -> tuple[Part, Part]:
    """A pretrained model's tokenizer and the model, both named by the content of its files."""
    folder = encoder_files.locate(section.model, section.revision)
    content = _remembered_hash(folder, cache)
    named, files = {USER_FILE: content}, {content: ["encoder", str(folder.absolute())]}
    tokens = Part("features", section.tokens(named, not class_names), files, reads=data)
    model = Part("model", section.network(named, class_names), files)
    return tokens.with_options(pictures=None), model


def description(experiment: Experiment, facts: FeatureFacts) -> str:
    """With the condition that no program can check."""
    if model := experiment.pretrained:
        return (
            f"Model: {model.model} reads up to {facts.input_shape[0]:,} tokens of each text, and "
            "no other column. A bound says something of new data only if pretraining never saw "
            "these rows, which slicebound cannot check."
        )
    features = experiment.features
    assert features
    name = getattr(features, "model", None) or getattr(features, "factory", features.name)
    told = f"Features: {name} turns each row into {' × '.join(map(str, facts.input_shape))} values."
    if features.name == "gabor":
        return f"{told} Nothing in it is fitted."
    return (
        f"{told} A bound says something of new data only if this encoder was not trained or "
        "tuned on these rows, which slicebound cannot check."
    )


def _remembered_hash(folder: Path, cache: Path) -> str:
    """Weights are large, so they are read again only once a file's size, place or times differ.

    The job that uses them always reads them, and stops if they are not as planned.
    """
    states = {name: file.stat() for name, file in encoder_files.named(folder).items()}
    marks = {
        name: [state.st_dev, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns]
        for name, state in states.items()
    }
    note = cache / f"{fingerprint.digest(['encoder', marks])}.json"
    with suppress(OSError, ValueError):
        return json.loads(note.read_bytes())
    settled = all(time.time_ns() - state.st_ctime_ns > SETTLED_NS for state in states.values())
    content = fingerprint.user_file("encoder", str(folder))
    if settled:
        with suppress(StoreError):
            write_atomically(note, json.dumps(content).encode(), cache)
    return content
