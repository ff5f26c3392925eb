"""What the planner asks the probe, and what it is told."""

from dataclasses import dataclass, field

from slicebound.execution.loaded_code import Trace
from slicebound.records import Selection, Settings


@dataclass(frozen=True)
class Request:
    """A `part` of some `kind` to try. A model comes with its data's shape, and perhaps the data."""

    kind: str
    part: Selection
    data: "Request | None" = None
    input_shape: list[int] = field(default_factory=list)
    classes: int = 0


@dataclass(frozen=True)
class Answer:
    """The `facts` that were asked for, and what each factory touched meanwhile."""

    facts: Settings
    traces: dict[str, Trace]
