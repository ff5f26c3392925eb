"""Data sources: where the training samples come from."""
