"""Networks that are a plain list of known layers, and their fast paths."""
