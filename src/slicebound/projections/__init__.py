"""Random D×d matrices Θ with orthonormal columns."""
