"""The readers of pictures."""
