"""The probe's trial of an encoder, on a few rows from all over the table."""

import time
from dataclasses import dataclass

import numpy as np

from slicebound.data.finite import Table
from slicebound.data.text import unpacked
from slicebound.execution import typed_json
from slicebound.execution.runner import peak_mb
from slicebound.features.encoder import Rows, features
from slicebound.plan.facts import FeatureFacts
from slicebound.plan.request import Request
from slicebound.records import Array
from slicebound.stages import extract_features, prepare_data


@dataclass(frozen=True)
class _Chosen:
    """Some of the rows. Pictures of different sizes cannot be joined beforehand."""

    inputs: Rows
    rows: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> Array:
        return np.concatenate([self.inputs[row : row + 1] for row in self.rows[part]])


def tried(request: Request, count: int) -> tuple[Table, FeatureFacts]:
    """A table of at most `count` rows as the model would see them, and what the trial showed."""
    assert request.data
    reading = typed_json.decode(prepare_data.Spec, typed_json.encode(request.data.part))
    table = prepare_data.stored(reading, prepare_data.read(reading))
    spec = extract_features.Spec.of("", request.part)
    rows = np.unique(np.linspace(0, len(table["y"]) - 1, count, dtype=int))
    inputs, texts = extract_features.inputs(table, "", spec.pictures), unpacked("text", table)
    chosen = [texts[row] for row in rows] if texts else None
    encoder = extract_features.encoder_for(spec, table)
    # The first call loads what the encoder puts off, and so is not timed.
    features(encoder, inputs[:1], chosen and chosen[:1])
    started = time.process_time()
    x = features(encoder, _Chosen(inputs, rows), chosen)
    seconds = (time.process_time() - started) / len(rows)
    every = len(table["y"]) + len(table.get("test_y", ()))
    facts = FeatureFacts([*x.shape[1:]], every, seconds, peak_mb())
    return Table({"x": x, "y": table["y"][rows], "class_names": table["class_names"]}), facts
