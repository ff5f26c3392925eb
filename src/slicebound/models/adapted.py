"""What a model offers if its weights only adapt a large, frozen one. Asking loads no torch."""

import json
from typing import Protocol, runtime_checkable

from slicebound.claims.texts import Texts
from slicebound.records import Array, Arrays, Checkpoint, Progress

ADAPTER = "adapter/"
ADAPTER_SETTINGS, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"


@runtime_checkable
class Adapted(Protocol):
    """At weights of 0 it is the untuned model. A pass over a table may take it hours."""

    def follow(self, checkpoint: Checkpoint, progress: Progress, x: Array, passes: float) -> None:
        """Report on a job of so many forward passes at rows like x, and keep what is done."""

    def scores(self) -> Arrays:
        """The outputs that it has computed, for an artifact to keep."""

    def recall(self, scores: Arrays) -> None:
        """Take over those of another job."""

    def probe_inputs(self) -> Array:
        """Made-up rows that it takes."""

    def certified_outputs(self, weights: Array, x: Array) -> Array:
        """As `Model` has it. What was computed before is not computed again."""

    def texts(self, weights: Array, x: Array) -> Texts:
        """What these texts cost a language model with the weights (D,), and without any."""

    def adapter(self, weights: Array) -> dict[str, bytes]:
        """The files of a peft adapter with these weights (D,), by name."""


def naming_base(adapter: dict[str, bytes], model: str, revision: str | None) -> dict[str, bytes]:
    """Jobs know a base model by its content alone, so its name is put in afterwards."""
    settings = {"base_model_name_or_path": model, "revision": revision}
    settings |= json.loads(adapter[ADAPTER_SETTINGS])
    return adapter | {ADAPTER_SETTINGS: (json.dumps(settings, indent=1) + "\n").encode()}
