"""What every kind of projection offers."""

from typing import Any, Protocol


class Projection(Protocol):
    """Θ as a linear map on the last axis, for NumPy arrays or torch tensors."""

    def expand(self, coordinates: Any) -> Any:
        """Θw′: (..., d) to (..., D)."""

    def reduce(self, weights: Any) -> Any:
        """Θᵀw: (..., D) to (..., d)."""
