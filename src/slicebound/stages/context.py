"""What a running stage is given besides its settings."""

from collections.abc import Callable
from dataclasses import dataclass, field

from slicebound.records import Arrays, Checkpoint, Progress


@dataclass(frozen=True)
class Context:
    """What a stage may use besides its settings. `read` gives an input artifact's arrays."""

    read: Callable[[str], Arrays]
    device: str = "cpu"
    progress: Progress = lambda share: None
    checkpoint: Checkpoint = field(default_factory=Checkpoint)

    def part(self, index: int, count: int) -> Progress:
        """Progress through one of `count` equal parts of the job."""
        return lambda share: self.progress((index + share) / count)
