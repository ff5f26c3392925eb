"""An experiment's plan: that of each combination of its sweep, and what is said of them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slicebound.config.sweep import during
from slicebound.plan.variant import PlannedVariant
from slicebound.tables.cell import CellFiles


@dataclass(frozen=True)
class PlannedExperiment:
    """`figures` names an artifact, and `warnings` and `notes` are sentences for the summary.

    `doubts` are the warnings that belong in a certificate's report too.
    """

    variants: list[PlannedVariant]
    figures: str
    warnings: list[str]
    notes: list[str]
    doubts: list[str]

    @property
    def only(self) -> PlannedVariant:
        """The one variant of an experiment without a sweep."""
        (variant,) = self.variants
        return variant

    @property
    def cells(self) -> list[CellFiles]:
        return [cell for variant in self.variants for cell in variant.cells]

    @property
    def tables(self) -> str:
        return self.only.tables

    @property
    def size(self) -> int:
        return self.only.size


def gathered(said: Sequence[tuple[Mapping[str, str], Sequence[str]]]) -> list[str]:
    """Each sentence once, with the swept values that its variants share, unless all say it.

    `said` holds each variant's values and its sentences.
    """
    speakers: dict[str, list[Mapping[str, str]]] = {}
    for values, sentences in said:
        for sentence in dict.fromkeys(sentences):
            speakers.setdefault(sentence, []).append(values)
    lines = []
    for sentence, (first, *others) in speakers.items():
        shared = {
            key: text
            for key, text in first.items()
            if all(one[key] == text for one in others) and any(one[key] != text for one, _ in said)
        }
        lines.append(f"{during(sentence, shared)}." if shared else sentence)
    return lines
